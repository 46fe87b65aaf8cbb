"""Mathematical equivalence, decided by Math-Verify in a process that can be stopped."""

import atexit
import json
import re
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from typing import Any

from retally.contracts import NumberMetric
from retally.errors import UnavailableError
from retally.reading import canonical_number, read
from retally.scoring.numbers import close
from retally.scoring.references import alternatives, plain, sole
from retally.scoring.terms import Accepted, Choices, Terms

SECONDS = 5.0
"""How long one comparison may take."""
LONGEST = 2_000
"""Expressions of more characters are compared as text only."""

_DELIMITED = re.compile(r"\$\$?([^$]+)\$\$?|\\\((.+)\\\)|\\\[(.+)\\\]", re.DOTALL)
_LAYOUT = re.compile(r"(\\\\)|\\(?:left|right)(?![a-zA-Z])|\\[,;! ]|(?<=\\)[dt](?=frac)")
# The space in the mixed number "1 1/2" matters, and so does the one in "\sin h".
_SPACE = re.compile(r"(?<![\w\s])\s++|\s++(?!\w)")
_NEAR = NumberMetric(relative_tolerance=0.01)
_PHRASE = re.compile(r"[^\W\d_]++(?: [^\W\d_]++){0,4}\.?")
_WHOLE = re.compile(r"0|-?[1-9][0-9]*")
_TEXT_COMMAND = re.compile(r"\\(?:text|mathrm|mbox)\w*\{[^{}]*\}")
_PROSE = re.compile(r"(?<![\\\w])(?:[^\W\d_]{2,}+[,.:]?\s++){2}[^\W\d_]{2}")


class Verifier:
    """Math-Verify's own time limit is a signal, which fails in a thread and cannot stop one long
    computation in C. So it runs in a child process that exits when its time is up."""

    def __init__(self, seconds: float = SECONDS) -> None:
        self._seconds = seconds
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None

    def verify(self, answer: str, expected: str) -> bool:
        """False also where the time ran out."""
        with self._lock:
            if self._child is None or self._child.poll() is not None:
                self._start()
            reply = self._ask([answer, expected])
            if not reply:
                self.stop()
            return reply == b"true"

    def stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            with suppress(OSError), child:
                child.kill()

    def _start(self) -> None:
        self.stop()
        # -P keeps the working folder, which may hold someone's files, off the import path.
        command = [sys.executable, "-P", "-m", "retally.scoring.maths_child", str(self._seconds)]
        self._child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        if self._ask(["1", "1"]) != b"true":
            self.stop()
            raise UnavailableError(
                "Math-Verify did not start, so maths answers cannot be scored. "
                "Run `pip install --force-reinstall math-verify`, then count again."
            )

    def _ask(self, pair: list[str]) -> bytes:
        assert self._child and self._child.stdin and self._child.stdout
        try:
            self._child.stdin.write(json.dumps(pair).encode() + b"\n")
            self._child.stdin.flush()
        except OSError:
            return b""
        return self._child.stdout.readline().strip()


_verifier = Verifier()
atexit.register(_verifier.stop)
_verify = lru_cache(maxsize=65_536)(_verifier.verify)


def equivalent(answer: str, expected: str) -> bool:
    if answer == expected:
        return True
    answer, expected = _tidy(answer), _tidy(expected)
    if answer == expected:
        return True
    if _WHOLE.fullmatch(answer) and _WHOLE.fullmatch(expected):
        return False
    if max(len(answer), len(expected)) > LONGEST or _far_apart(answer, expected):
        return False
    return _verify(answer, expected)


def _far_apart(answer: str, expected: str) -> bool:
    """Math-Verify rounds to 6 places, and so would take any two tiny numbers for equal."""
    # To it, a comma may part a list, and 50% is also 0.5.
    if any(mark in answer or mark in expected for mark in ",%"):
        return False
    one, other = canonical_number(answer), canonical_number(expected)
    return one is not None and other is not None and not close(one, other, _NEAR)


def _tidy(expression: str) -> str:
    return _SPACE.sub("", _LAYOUT.sub(r"\1", _undelimited(expression)))


def _undelimited(text: str) -> str:
    found = _DELIMITED.fullmatch(text.strip().removesuffix("."))
    return (found[1] or found[2] or found[3] if found else text).strip()


def _is_prose(text: str) -> bool:
    """A sentence, but not an answer in words such as "no real roots"."""
    if " " not in text or _PHRASE.fullmatch(text):
        return False
    return bool(_PROSE.search(_TEXT_COMMAND.sub("", text)))


class MathTerms(Terms):
    """A reference may be a worked solution with a boxed result. Prose is no harness's answer."""

    def answer(self, saved: Any, choices: Choices) -> Any:
        saved = sole(saved)
        if not isinstance(saved, str | int | float):
            return None
        text = plain(saved)
        return None if _is_prose(text) else _expression(text)

    def accepted(self, reference: Any, choices: Choices) -> Accepted:
        return tuple(filter(None, (_expression(plain(one)) for one in alternatives(reference))))

    def same(self, ours: Any, theirs: Any) -> bool:
        return equivalent(ours, theirs)


def _expression(text: str) -> str | None:
    if "\\boxed" in text or "\\fbox" in text or _is_prose(text):
        answer: str | None = read(text, kind="math", finish_reason="stop").answer
        return answer
    return _undelimited(text) or None
