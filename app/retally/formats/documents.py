"""The one place where bytes become JSON: whole documents, JSON Lines and large arrays.

Pass a msgspec type to skip the fields that are not needed. Bare NaN and Infinity come through as
floats, and lone surrogates as they are; such text takes a slower path on which `msgspec.Raw` has
no meaning, so keep it out of those types.
"""

import codecs
import io
import json
import re
from array import array
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import accumulate
from typing import Any, TypeVar, overload

import msgspec

from retally.errors import InputError, LimitError
from retally.formats.archives import Member
from retally.limits import Limits

T = TypeVar("T")

RECORD_FACTOR = 10
"""A line, row or array entry may be this many times max_output_bytes: it holds more than text."""
DOCUMENT_FACTOR = 50
"""Likewise a file that has to be read whole."""

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_SPACE = re.compile(r"[ \t\r\n]*")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class BrokenJsonError(InputError):
    """The text is not JSON, as opposed to JSON of the wrong shape."""


def too_long(where: str, limits: Limits, factor: int = RECORD_FACTOR) -> LimitError:
    return limits.refusal("max_output_bytes", f"{where}, at over {factor} times an output's size,")


def not_utf8(where: str) -> InputError:
    return InputError(f"{where} is not UTF-8 text. Save the file again with the encoding UTF-8.")


def opening(member: Member) -> bytes:
    """The head, without a byte-order mark or white space before it."""
    head = member.head
    if head.startswith(_WIDE_MARKS):
        head = head.decode("utf-16", "ignore").encode()
    return head.removeprefix(codecs.BOM_UTF8).lstrip()


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)


def _place(path: str, line: int | None) -> str:
    return f"{path}, line {line}" if line else path


def _broken(path: str, line: int, column: int, cause: str) -> BrokenJsonError:
    return BrokenJsonError(
        f"{path}, line {line}: this is not valid JSON ({cause.removesuffix(' at')} at column "
        f"{column}). Mend or remove that line; if the file was cut short, copy it again."
    )


def _check_depth(data: bytes, limits: Limits, path: str, line: int | None) -> None:
    if data.count(b"{") + data.count(b"[") <= limits.max_json_depth:
        return
    marks = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_STEPS, _NOT_STRUCTURE)
    steps = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    if any(map(limits.max_json_depth.__lt__, accumulate(array("b", steps)))):
        raise limits.refusal("max_json_depth", f"{_place(path, line)}: the JSON's nesting")


def decode(
    data: bytes, path: str, limits: Limits, shape: Any = Any, line: int | None = None
) -> Any:
    """One JSON value. `path` and `line` say where the bytes begin, for errors."""
    _check_depth(data, limits, path, line)
    try:
        return _decoder(shape).decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        pass
    try:
        value = json.loads(data, strict=False)
        return value if shape is Any else msgspec.convert(value, shape, str_keys=True)
    except json.JSONDecodeError as error:
        at = (line or 1) + error.doc.count("\n", 0, min(error.pos, len(error.doc.rstrip())))
        raise _broken(path, at, error.colno, error.msg) from error
    except UnicodeDecodeError as error:
        raise not_utf8(_place(path, line)) from error
    except RecursionError as error:
        raise InputError(f"{_place(path, line)}: the JSON is nested too deeply to read.") from error
    except (msgspec.ValidationError, ValueError) as error:
        raise InputError(
            f"{_place(path, line)}: the JSON is not as this format has it ({error}). "
            "Mend it, or leave the file out."
        ) from error


@overload
def load(member: Member) -> Any: ...
@overload
def load(member: Member, shape: type[T]) -> T: ...
def load(member: Member, shape: Any = Any) -> Any:
    """A whole file as one value. Use `items` for files that grow with the number of outputs."""
    if member.size > member.limits.max_output_bytes * DOCUMENT_FACTOR:
        raise too_long(member.path, member.limits, DOCUMENT_FACTOR)
    return decode(member.read(), member.path, member.limits, shape)


@overload
def lines(member: Member) -> Iterator[tuple[int, Any]]: ...
@overload
def lines(member: Member, shape: type[T]) -> Iterator[tuple[int, T]]: ...
def lines(member: Member, shape: Any = Any) -> Iterator[tuple[int, Any]]:
    """The line number and value of each line of JSON Lines. Blank lines are skipped."""
    path, limits = member.path, member.limits
    longest = limits.max_output_bytes * RECORD_FACTOR
    if member.head.startswith(_WIDE_MARKS):
        raise not_utf8(path)
    with member.open() as stream:
        for number, line in enumerate(iter(partial(stream.readline, longest + 1), b""), 1):
            if len(line) > longest:
                raise too_long(_place(path, number), limits)
            if not line.isspace() and (len(line) > 5 or line.strip() != codecs.BOM_UTF8):
                yield number, decode(line, path, limits, shape, number)


def first_line(member: Member) -> dict[str, Any] | None:
    """The object on a file's first line, to recognise it by. None if there is no such object."""
    if not opening(member).startswith(b"{"):
        return None
    try:
        return next((value for _, value in lines(member)), None)
    except LimitError:
        raise
    except InputError:
        return None


@overload
def items(member: Member, at: Sequence[str] = ()) -> Iterator[tuple[int, Any]]: ...
@overload
def items(member: Member, at: Sequence[str], shape: type[T]) -> Iterator[tuple[int, T]]: ...
def items(member: Member, at: Sequence[str] = (), shape: Any = Any) -> Iterator[tuple[int, Any]]:
    """The line number and value of each entry of the array under the keys `at`, streamed.

    Yields nothing if those keys are absent or null.
    """
    with Cursor(member) as cursor:
        if cursor.descend(at):
            for _ in cursor.entries("["):
                yield cursor.line, cursor.value(shape)
            cursor.finish(len(at))


def outline(member: Member, without: Sequence[str]) -> Any:
    """A whole document but for the large value under the keys `without`, at flat memory."""

    def rest(keys: Sequence[str]) -> Any:
        if not keys:
            return cursor.skip()
        if cursor.peek() != "{":
            return cursor.value()
        return {k: rest(keys[1:]) if k == keys[0] else cursor.value() for k in cursor.entries("{")}

    with Cursor(member) as cursor:
        return rest(without)


class Cursor:
    """Walks a JSON file a value at a time.

    Built on the standard library's scanner because streaming parsers refuse bare NaN and replace
    lone surrogates, and raw text must come through unchanged.
    """

    _scan = json.JSONDecoder(strict=False).raw_decode

    def __init__(self, member: Member) -> None:
        self._path, self._limits = member.path, member.limits
        encoding = json.detect_encoding(member.head)
        self._stream = io.TextIOWrapper(member.open(), encoding, "surrogatepass", newline="")
        self._text, self._at = "", 0
        self._line, self._counted = 1, 0

    def __enter__(self) -> "Cursor":
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    @property
    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def _fill(self) -> bool:
        held = len(self._text) - self._at
        room = self._limits.max_output_bytes * RECORD_FACTOR - held
        if room < 0:
            raise too_long(_place(self._path, self.line), self._limits)
        try:
            more = self._stream.read(min(max(3 * held, 1 << 16), room + 1))
        except UnicodeDecodeError as error:
            raise not_utf8(self._path) from error
        if more:
            self._line = self.line
            self._text, self._at, self._counted = self._text[self._at :] + more, 0, 0
        return bool(more)

    def _fault(self, cause: str, at: int) -> BrokenJsonError:
        line = self.line + self._text.count("\n", self._at, at)
        return _broken(self._path, line, at - self._text.rfind("\n", 0, at), cause)

    def peek(self) -> str:
        """The next character that is not white space. Empty at the end."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._fill():
                return self._text[self._at : self._at + 1]

    def _take(self, expected: str) -> str:
        found = self.peek()
        if not found or found not in expected:
            raise self._fault(f"Expecting {' or '.join(map(repr, expected))}", self._at)
        self._at += 1
        return found

    def value(self, shape: Any = Any) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._scan(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if not (cut and self._fill()):
                    raise self._fault(error.msg, error.pos) from error
            except RecursionError as error:
                where = f"{_place(self._path, self.line)}: the JSON's nesting"
                raise self._limits.refusal("max_json_depth", where) from error
            except ValueError as error:
                raise self._fault("A number is too long", self._at) from error
            else:
                # A number at the buffer's end may go on in the next stretch.
                if end < len(self._text) - 2 or not self._fill():
                    break
        data = self._text[self._at : end].encode("utf-8", "surrogatepass")
        if shape is Any:
            _check_depth(data, self._limits, self._path, self.line)
        else:
            value = decode(data, self._path, self._limits, shape, self.line)
        self._at = end
        return value

    def entries(self, bracket: str) -> Iterator[str]:
        """Step through an array or object, yielding each key. The caller takes each value."""
        closer = "]" if self._take(bracket) == "[" else "}"
        if self.peek() == closer:
            self._at += 1
            return
        while True:
            key = ""
            if closer == "}":
                if self.peek() != '"':
                    raise self._fault("Expecting a key in double quotes", self._at)
                key = self.value()
                self._take(":")
            self.peek()
            yield key
            if self._take("," + closer) == closer:
                return

    def skip(self, levels: int = 2) -> None:
        """Pass a value without holding it whole."""
        if levels and (bracket := self.peek()) in ("[", "{"):
            for _ in self.entries(bracket):
                self.skip(levels - 1 if bracket == "{" else 0)
        else:
            self.value()

    def descend(self, keys: Sequence[str]) -> bool:
        """Move to the value under `keys`, and say whether there is one."""
        for wanted in keys:
            if self.peek() != "{":
                return False
            for key in self.entries("{"):
                if key == wanted:
                    break
                self.skip()
            else:
                return False
        return self.peek() != "n"

    def finish(self, depth: int) -> None:
        """Check the rest of the file, from inside `depth` objects."""
        for _ in range(depth):
            while self._take(",}") == ",":
                self.value()
                self._take(":")
                self.skip()
        if self.peek():
            raise self._fault("Extra data", self._at)
