"""The record of coverage: one byte for each statement, in a mapped file, so that it survives a crash.

A test's child processes map the same file. They only ever store ones, so they need no lock.
"""

from __future__ import annotations

import builtins
import mmap
import os
import sys

from . import files, loading, process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_SIZE = max(files.SITE_COUNT, 1)
_CO_OPTIMIZED = 1
_monitoring: Any = getattr(sys, "monitoring", None)
# Debuggers, coverage tools and profilers have the first three.
_tool = _monitoring and next((tool for tool in (4, 3) if _monitoring.get_tool(tool) is None), None)
_tables: dict[str, tuple[dict[int, list[int]], list[tuple[int, int]]] | None] = {}


def _map() -> mmap.mmap:
    path = os.path.join(process.JOB, f"hits-{process.OWNER or os.getpid()}")
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT)
    try:
        os.ftruncate(descriptor, _SIZE)
        return mmap.mmap(descriptor, _SIZE)
    finally:
        os.close(descriptor)


hits = _map()


def start() -> None:
    if _tool:
        events = _monitoring.events
        _monitoring.use_tool_id(_tool, "faultloc")
        _monitoring.register_callback(_tool, events.PY_START, _monitor_start)
        _monitoring.register_callback(_tool, events.LINE, _monitor_line)
        _monitoring.set_events(_tool, events.PY_START)
        return
    vars(builtins)["_faultloc_hits"] = hits
    loading.provider = loading.probed
    # A script is not imported, so it has no probes.
    if process.OWNER and sys.argv and os.path.isfile(sys.argv[0]) and files.measured(sys.argv[0]):
        sys.settrace(_trace_script)


def take() -> list[tuple[int, int]]:
    """Clears the record, and returns the start and the end of each stretch of hits."""
    stretches = []
    start = hits.find(b"\1", 0)
    while start >= 0:
        end = hits.find(b"\0", start)
        end = _SIZE if end < 0 else end
        hits[start:end] = bytes(end - start)
        stretches.append((start, end))
        start = hits.find(b"\1", end)
    if _tool and stretches:
        _monitoring.restart_events()
    return stretches


def put_back(stretches: list[tuple[int, int]]) -> None:
    for start, end in stretches:
        hits[start:end] = b"\1" * (end - start)


def _table(filename: str) -> tuple[dict[int, list[int]], list[tuple[int, int]]] | None:
    """A file's sites by each line that their statements span, and its functions' heads."""
    if filename not in _tables:
        file = files.measured(filename)
        lines: dict[int, list[int]] = {}
        heads = []
        for site, line, end, is_head in file.statements() if file else ():
            if is_head:
                heads.append((line, site))
            else:
                for number in range(line, end + 1):
                    lines.setdefault(number, []).append(site)
        _tables[filename] = (lines, heads) if file else None
    return _tables[filename]


def _enter(code: CodeType) -> bool:
    table = _table(code.co_filename)
    if table and code.co_flags & _CO_OPTIMIZED and code.co_name.isidentifier():
        # The code starts at its first decorator.
        site = next((site for line, site in table[1] if line >= code.co_firstlineno), None)
        if site is not None:
            hits[site] = 1
    return table is not None


def _run(code: CodeType, line: int) -> None:
    table = _table(code.co_filename)
    for site in table[0].get(line, ()) if table else ():
        hits[site] = 1


def _monitor_start(code: CodeType, _offset: int) -> object:
    if _enter(code):
        _monitoring.set_local_events(_tool, code, _monitoring.events.LINE)
    return _monitoring.DISABLE


def _monitor_line(code: CodeType, line: int) -> object:
    _run(code, line)
    return _monitoring.DISABLE


def _trace_script(frame: FrameType, event: str, _argument: object) -> Any:
    if event == "line":
        _run(frame.f_code, frame.f_lineno)
    elif event == "call" and not (frame.f_globals.get("__name__") == "__main__" and _enter(frame.f_code)):
        return None
    return _trace_script
