"""Describes a value without running any of the project's code: no `repr`, no `len`, no attribute of its own."""

from __future__ import annotations

import datetime
import math
from itertools import islice
from typing import Any

MAX_TEXT = 2000
_MAX_ITEMS = 40
_BRACKETS: tuple[tuple[Any, str], ...] = ((list, "[]"), (tuple, "()"), (dict, "{}"), (set, "{}"), (frozenset, "{}"))
_SIZED: tuple[Any, ...] = (str, bytes, *(base for base, _ in _BRACKETS))
_name = vars(type)["__name__"].__get__
# Taken now, as tests that freeze time replace them.
_CLOCKS = (datetime.datetime, datetime.time)
_DATES = (datetime.date, datetime.timedelta)
_ZONES = (type(None), datetime.timezone)

Description = tuple[str, "str | None", "float | None", "int | None"]


def describe(value: Any) -> Description:
    """Its kind, text, number and length."""
    kind = type(value)
    if kind is str:
        return "str", _encodable(value[:MAX_TEXT]), None, len(value)
    if value is None:
        return "None", "None", None, None
    number = float(value) if (kind is int and value.bit_length() < 1000) or kind is float else math.nan
    length = next((base.__len__(value) for base in _SIZED if issubclass(kind, base)), None)
    return _name(kind), text(value), number if math.isfinite(number) else None, length


def text(value: Any) -> str | None:
    shown = str.__getitem__(value, slice(MAX_TEXT)) if issubclass(type(value), str) else _shown(value, [200])
    return shown and _encodable(shown[:MAX_TEXT])


def _shown(value: Any, room: list[int]) -> str | None:
    """`room` counts down the items left to show, which also ends cycles."""
    kind = type(value)
    if value is None or kind is bool or kind is float or (kind is int and value.bit_length() < 1000):
        return repr(value)
    if kind is str or kind is bytes:
        return repr(value[:MAX_TEXT])
    if any(kind is date for date in _DATES) or (any(kind is own for own in _CLOCKS) and type(value.tzinfo) in _ZONES):
        return repr(value)
    for base, brackets in _BRACKETS:
        if issubclass(kind, base):
            count = max(min(_MAX_ITEMS, room[0]), 0)
            items = list(islice(dict.items(value) if base is dict else base.__iter__(value), count))
            room[0] -= len(items) + 1
            parts = [item if base is dict else (item,) for item in items]
            shown = [": ".join(_shown(part, room) or f"<{_name(type(part))}>" for part in item) for item in parts]
            return brackets[0] + ", ".join(shown + ["..."] * (base.__len__(value) > len(items))) + brackets[1]
    return None


def _encodable(text: str) -> str:
    """Lone surrogates have no place in UTF-8."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def shape(value: Any) -> tuple[int, object]:
    """What tells a value's kind, sign and emptiness from another's."""
    kind = type(value)
    if kind is int or kind is float or kind is bool:
        return id(kind), (value > 0, value < 0, value == 0)
    return id(kind), next((not base.__len__(value) for base in _SIZED if issubclass(kind, base)), None)
