"""How often Python looks for garbage in the processes that Retally starts."""

import gc


def collect_less_often() -> None:
    """A batch makes thousands of objects and no cycles. Looking every 700 takes a tenth longer."""
    gc.set_threshold(10_000)
