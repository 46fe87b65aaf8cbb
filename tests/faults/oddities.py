"""Seeded damage, to values and to bytes, and a watchdog for input that never ends."""

import copy
import signal
from contextlib import contextmanager

from tests.formats.harnesses.test_odd_logs import ODD_VALUES, places_in

ODD_TEXTS = (
    *("", " ", "\0", "a\0b", "\ud800", "\n", "x" * 5000, "²", "٣", "İ", "%", "{", "{}", "{item}"),
    *("{0}", "(", "*", "**", "[", "\\", ".", "..", "a..b", "../x", "-1", "0", "1.5", "1e999"),
    *("nan", "-inf", "9" * 5000, str(2**31), str(2**63), "1-1", f"{2**40}-1", f"3-{2**40}", "[[1"),
)
ODD = (*ODD_VALUES, *ODD_TEXTS, 0, 2**31, 2**63, 2**64, -(2**63) - 1, 1e308, float("inf"))
_SPLINTERS = (*(bytes([b]) for b in b"\0\xff\"'[]{},;=.\n\r\\<>&9-"), b"\xed\xa0\x80", b"[" * 3000)
_CPU_SECONDS = 60


def with_odd_value(dice, whole, values=ODD):
    """A copy in which one place is empty, or holds something odd or what another place holds."""
    changed = copy.deepcopy(whole)
    places = list(places_in(changed))
    (holder, step), (other, at), roll = dice.choice(places), dice.choice(places), dice.random()
    if roll < 0.15:
        del holder[step]
    else:
        holder[step] = copy.deepcopy(other[at] if roll < 0.3 else dice.choice(values))
    return changed


def with_odd_bytes(dice, whole):
    """A copy with a stretch dropped, doubled or replaced, or with its end cut off."""
    start = dice.randrange(len(whole))
    stop = start + dice.choice((0, 1, 1, 2, 8, 64))
    if dice.random() < 0.1:
        return whole[:start]
    fillings = b"", whole[start:stop] * 2, dice.randbytes(stop - start), dice.choice(_SPLINTERS)
    return whole[:start] + dice.choice(fillings) + whole[stop:]


class Hang(BaseException):
    """No `except Exception` may take it for bad input."""


@contextmanager
def trying(case):
    """Names the case in any failure. The watchdog counts CPU time, so load does not set it off."""

    def give_up(*_):
        raise Hang

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
    try:
        yield
    except BaseException as error:
        error.add_note(f"The case: {case!a:.2000}")
        raise
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
