"""What a failing test was given, as source, so that tests like it can be written."""

from __future__ import annotations

import builtins
import datetime
import decimal
import enum
import math
import os
import traceback
from collections.abc import Iterable
from types import TracebackType
from typing import Any

from . import files

_PLAIN = (type(None), bool, int, str, bytes, datetime.date, datetime.timedelta, decimal.Decimal)
_CLOCKS = (datetime.datetime, datetime.time)
_LONGEST = 4000


def of_test(item: object) -> list[tuple[str, str]]:
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    scope = getattr(getattr(item, "module", None), "__dict__", {})
    return [(name, text) for name, value in parameters.items() if (text := _source(value, scope))]


def of_helper(trace: TracebackType) -> str | None:
    """The call of the innermost function of test code."""
    for frame, _ in reversed(list(traceback.walk_tb(trace))):
        code = frame.f_code
        path = files.relative(code.co_filename)
        if not os.path.isabs(path) and "site-packages" not in path and not files.measured(code.co_filename):
            names = code.co_varnames[: code.co_argcount]
            arguments = [_source(frame.f_locals.get(name), frame.f_globals) or "" for name in names if name != "self"]
            call = f"{'self.' * ('self' in names)}{code.co_name}({', '.join(arguments)})"
            return call if arguments and all(arguments) else None
    return None


def _source(value: Any, scope: dict[str, Any]) -> str | None:
    """`scope` holds the globals that the source will have."""
    try:
        text = _write(value, {**vars(builtins), **scope}, [200])
    except ValueError:
        return None
    return text if len(text) <= _LONGEST else None


def _write(value: Any, names: dict[str, Any], room: list[int]) -> str:
    """Runs none of the project's code. `room` counts down the items, which also ends cycles."""

    def each(items: Iterable[Any]) -> str:
        return ", ".join(_write(item, names, room) for item in items)

    kind, room[0] = type(value), room[0] - 1
    if room[0] <= 0:
        raise ValueError("too many items")
    if any(kind is own for own in _PLAIN):
        return ascii(value)
    if any(kind is own for own in _CLOCKS) and (value.tzinfo is None or type(value.tzinfo) is datetime.timezone):
        return ascii(value)
    if kind is float:
        return ascii(value) if math.isfinite(value) else f'float("{value}")'
    if kind is list:
        return f"[{each(value)}]"
    if kind is tuple:
        return f"({each(value)}{',' * (len(value) == 1)})"
    if kind is set or kind is frozenset:
        return f"{kind.__name__}([{each(value)}])"
    if kind is dict:
        return "{" + ", ".join(f"{each([key])}: {each([item])}" for key, item in value.items()) + "}"
    if kind is slice or kind is range:
        return f"{kind.__name__}({each([value.start, value.stop, value.step])})"
    for name, named in names.items():
        if named is value and name.isidentifier():
            return name
    if issubclass(kind, enum.Enum) and str(value._name_).isidentifier():
        return f"{each([kind])}.{value._name_}"
    raise ValueError("it has no source")
