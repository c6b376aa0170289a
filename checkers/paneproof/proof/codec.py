"""Evidence as JSON and back, for archives and fixtures."""

import binascii
from enum import Enum
from types import UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from paneproof.proof.evidence import ABSENT, Absent, Json, Look, Unknown, Vacancy

T = TypeVar("T")


def encode(value: Any) -> Any:
    if isinstance(value, tuple):
        items = map(encode, value)
        fields = getattr(value, "_fields", None)
        return dict(zip(fields, items, strict=True)) if fields else list(items)
    if isinstance(value, bytes):
        return binascii.b2a_base64(value, newline=False).decode()
    return value.value if isinstance(value, Enum) else value


def decode(kind: type[T], data: Json) -> T:
    """Rebuild a value of `kind`. Data of another shape gives KeyError, TypeError or ValueError."""
    return cast(T, _decode(kind, data))


def decode_look(data: Json) -> Look | Vacancy:
    return decode(Look, data) if "pane" in data else decode(Vacancy, data)


def _decode(kind: Any, data: Any) -> Any:
    if get_origin(kind) in (Union, UnionType):
        options = get_args(kind)
        if data is None and type(None) in options:
            return None
        if data == ABSENT.value and Absent in options:
            return ABSENT
        unknown = Unknown in options and isinstance(data, dict) and "unknown" in data
        return _decode(Unknown if unknown else options[0], data)
    if get_origin(kind) is tuple:
        return tuple(_decode(get_args(kind)[0], item) for item in data)
    if hasattr(kind, "_fields"):
        hints = get_type_hints(kind).items()
        return kind(**{name: _decode(hint, data[name]) for name, hint in hints if name in data})
    return binascii.a2b_base64(data, strict_mode=True) if kind is bytes else data
