"""Retally's own values as JSON bytes, for the database, the API and exports."""

import json
from functools import cache
from typing import Any, TypeVar, cast

import msgspec

T = TypeVar("T")

_encoder = msgspec.json.Encoder()


def encode(value: object) -> bytes:
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:
        # A lone surrogate has no UTF-8 form. JSON can escape one, but msgspec will not.
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def decode(data: bytes, shape: type[T]) -> T:
    try:
        return cast(T, _decoder(cast(Any, shape)).decode(data))
    except msgspec.DecodeError:
        return msgspec.convert(json.loads(data), shape, str_keys=True)


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)
