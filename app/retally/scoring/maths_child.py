"""The process in which Math-Verify runs: a JSON pair on each line in, true or false out."""

import faulthandler
import json
import sys
from functools import lru_cache
from typing import Any

from math_verify import LatexExtractionConfig, parse, verify


@lru_cache(maxsize=4096)
def _parse(expression: str) -> Any:
    # Only the LaTeX route, and only the box: the other route evaluates Python, and a second
    # attempt would pick some number out of an expression that failed to parse.
    return parse(
        f"\\boxed{{{expression}}}",
        [LatexExtractionConfig(boxed_match_priority=0)],
        extraction_mode="first_match",
        parsing_timeout=None,
    )


def _equivalent(answer: str, expected: str) -> bool:
    return bool(verify(_parse(expected), _parse(answer), timeout_seconds=None))


def main(seconds: float) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    # The first comparison loads the parser, which is not the first answer's fault.
    _equivalent("\\frac{x}{2}+1", "1+0.5x")
    for line in sys.stdin:
        # This watchdog needs no interpreter lock, and also works if the parent has died.
        faulthandler.dump_traceback_later(seconds, exit=True)
        result = _equivalent(*json.loads(line))
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(result), file=replies, flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]))
