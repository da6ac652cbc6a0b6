"""A case file: a few lines of TOML, and then a project's files. README.md gives the keys."""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

FILE_START = re.compile(r"^--- (\S.*)\n", re.MULTILINE)
FAULT = re.compile(r"\bFAULT\b")


@dataclass(frozen=True)
class Case:
    name: str
    files: dict[str, str]
    about: str
    command: str = ""
    folder: str = "."
    bare: bool = False
    both_ways: bool = False
    options: list[str] = field(default_factory=list)
    failing: int | None = None
    within: int = 3
    pip: list[str] = field(default_factory=list)
    conda: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    setup: str = ""
    script: str = ""

    @classmethod
    def read(cls, path: Path) -> Case:
        head, *parts = FILE_START.split(path.read_text(encoding="utf-8"))
        files = dict(zip(parts[::2], parts[1::2], strict=True))
        try:
            return cls(name=path.stem, files=files, **tomllib.loads(head))
        except (TypeError, tomllib.TOMLDecodeError) as error:
            raise SystemExit(f"{path}: {error}") from error

    def variants(self) -> list[Case]:
        """Itself, and where it asks for that, itself as on a machine without namespaces."""
        if not self.both_ways:
            return [self]
        variables = {**self.env, "FAULTLOC_WORKSPACE": "copy"}
        return [self, replace(self, name=f"{self.name}-without-namespaces", env=variables)]

    @property
    def is_red(self) -> bool:
        return self.failing != 0

    def write_files(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        for name, text in self.files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            if text.startswith("#!"):
                path.chmod(0o755)

    def faults(self) -> list[tuple[str, int]]:
        """The marked lines, by every path that faultloc may give them.

        Its paths start from the project's root, which is the command's folder or one above it.
        """
        roots = [Path(self.folder), *Path(self.folder).parents]
        faults = []
        for name, text in self.files.items():
            paths = [str(Path(name).relative_to(root)) for root in roots if Path(name).is_relative_to(root)]
            for number, line in enumerate(text.split("\n"), 1):
                if FAULT.search(line):
                    faults += [(path, number) for path in paths]
        return faults
