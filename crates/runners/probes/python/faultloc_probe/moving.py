"""In a copy of the project, leads imports to the copy. An editable install holds the path of the user's own tree."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType


def install(root: str, copy: str) -> None:
    finder = Finder(root, copy)
    sys.path[:] = [finder.moved(path) for path in sys.path]
    sys.meta_path.insert(0, finder)


class Finder:
    """Asks the other finders, and moves what they find."""

    def __init__(self, root: str, copy: str) -> None:
        self.root = root
        self.copy = copy

    def moved(self, path: str) -> str:
        is_users = f"{path}/".startswith(f"{self.root}/") and not path.startswith(self.copy)
        moved = self.copy + path[len(self.root) :]
        return moved if is_users and "site-packages" not in path and os.path.exists(moved) else path

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if type(spec.loader) is SourceFileLoader and spec.origin and self.moved(spec.origin) != spec.origin:
                return spec_from_file_location(name, self.moved(spec.origin))
            return spec
        return None
