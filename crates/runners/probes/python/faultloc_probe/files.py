"""Which of the project's files a path is, and the sites of its statements."""

from __future__ import annotations

import os

#: Where the tests find the project's root, if that is in a copy.
COPY = os.environ.get("FAULTLOC_COPY")
#: A folder of the files that differ in this job: in `new` as they are to be loaded, and in `old` as the user has them.
_CHANGED = os.environ.get("FAULTLOC_CHANGED")
# Taken now, since tests replace it with a fake.
_open = open


class File:
    """One measured file. A statement's site is `first` plus its position in the file."""

    def __init__(self, name: str, row: str) -> None:
        self.name = name
        self.row = row
        self.first = int(row.partition(" ")[0])

    def statements(self) -> list[tuple[int, int, int, bool]]:
        """Each statement's site, first line and last line, and whether it is a function's signature."""
        fields = [int(field) for field in self.row.split()[1:]]
        triples = zip(fields[::3], fields[1::3], fields[2::3])
        return [(site, line, end, bool(head)) for site, (line, end, head) in enumerate(triples, self.first)]

    def sites_by_line(self) -> dict[int, list[int]]:
        lines: dict[int, list[int]] = {}
        for site, line, _, _ in self.statements():
            lines.setdefault(line, []).append(site)
        return lines

    def is_changed(self) -> bool:
        return _CHANGED is not None and os.path.exists(os.path.join(_CHANGED, "new", self.name))

    def source(self, path: str) -> bytes:
        """What is to be loaded for `path`, which may be an installed copy of this file."""
        return read(os.path.join(_CHANGED, "new", self.name) if _CHANGED and self.is_changed() else path)


def read(path: str) -> bytes:
    with _open(path, "rb") as file:
        return file.read()


ROOT, _count, *_rest = read(os.environ["FAULTLOC_SITES"]).decode().split("\0")
SITE_COUNT = int(_count)
_rows = dict(zip(_rest[::2], _rest[1::2]))
_roots = [os.path.join(root, "") for root in (COPY, ROOT) if root]
_known: dict[str, File | None] = {}

#: Installed copies of the project's files that the tests imported, and that differ from them.
stale: list[str] = []


def relative(path: str) -> str:
    """The path from the project's root, or as it is if it lies elsewhere."""
    file = measured(path)
    return file.name if file else _inside(path) or path


def measured(path: str) -> File | None:
    if path not in _known:
        name = _inside(path)
        if name not in _rows and "site-packages/" in path:
            name = _original(path)
        _known[path] = File(name, _rows[name]) if name is not None and name in _rows else None
    return _known[path]


def _inside(path: str) -> str | None:
    real = os.path.realpath(path) if not path.startswith("<") else path
    return next((real[len(root) :] or "." for root in _roots if f"{real}/".startswith(root)), None)


def _original(installed: str) -> str | None:
    """The file that a wheel's copy was made from."""
    tail = installed.rpartition("site-packages/")[2]
    name = next((name for name in (tail, f"src/{tail}", f"lib/{tail}", f"python/{tail}") if name in _rows), None)
    if name is None:
        return None
    is_changed = _CHANGED and os.path.exists(os.path.join(_CHANGED, "old", name))
    users = os.path.join(_CHANGED, "old", name) if _CHANGED and is_changed else os.path.join(ROOT, name)
    try:
        if read(installed) == read(users):
            return name
    except OSError:
        return None
    stale.append(installed)
    return None
