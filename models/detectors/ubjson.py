"""Reading the Universal Binary JSON (ubjson.org) that XGBoost saves its trees in.

XGBoost would read it too, but importing it imports scikit-learn, which takes as long as PyTorch.
"""

import struct
from typing import Any

import numpy as np

_CODES = {"i": "b", "U": "B", "I": "h", "l": "i", "L": "q", "d": "f", "D": "d"}
_NUMBERS = {ord(mark): struct.Struct(f">{code}") for mark, code in _CODES.items()}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_TEXT, _OBJECT, _OBJECT_END, _LIST, _TYPE, _COUNT = b"S{}[$#"


def read_ubjson(content: bytes) -> Any:
    """As `json.loads`, but a list of numbers of one type is an array. Raises ValueError."""
    try:
        value, end = _value(content, 0)
    except (LookupError, TypeError, RecursionError, OverflowError, struct.error) as error:
        raise ValueError("This is not UBJSON as XGBoost writes it.") from error
    if end != len(content):
        raise ValueError("The UBJSON does not end where its file does.")
    return value


def _value(content: bytes, at: int) -> tuple[Any, int]:
    """The value that begins at `at`, and where it ends."""
    mark, at = content[at], at + 1
    if mark == _LIST:
        return _list(content, at)
    if mark == _TEXT:
        return _text(content, at)
    if mark == _OBJECT:
        members = {}
        while content[at] != _OBJECT_END:
            name, at = _text(content, at)
            members[name], at = _value(content, at)
        return members, at + 1
    if number := _NUMBERS.get(mark):
        return number.unpack_from(content, at)[0], at + number.size
    return _CONSTANTS[mark], at


def _length(content: bytes, at: int) -> tuple[int, int]:
    number = _NUMBERS[content[at]]
    (length,), at = number.unpack_from(content, at + 1), at + 1 + number.size
    if not 0 <= length <= len(content) - at:
        raise ValueError("A length in the UBJSON does not fit its file.")
    return length, at


def _text(content: bytes, at: int) -> tuple[str, int]:
    length, at = _length(content, at)
    return content[at : at + length].decode(), at + length


def _list(content: bytes, at: int) -> tuple[Any, int]:
    number = None
    if content[at] == _TYPE:
        number, at = _NUMBERS[content[at + 1]], at + 2
    if content[at] != _COUNT:
        raise ValueError("XGBoost gives every list its length.")
    count, at = _length(content, at + 1)
    if number:
        return np.frombuffer(content, number.format, count, at), at + count * number.size
    items = []
    for _ in range(count):
        item, at = _value(content, at)
        items.append(item)
    return items, at
