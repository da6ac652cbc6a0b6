"""What a job is asked to do: the harness's `config`, and the `request` that the Python back end adds to it."""

from __future__ import annotations

import json
import os
import re
from typing import Any

_ESCAPED = re.compile(r"\\(.)")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}


class Wanted:
    """A test or a group that is asked for by its id. A trial asks for hundreds, so each costs little until it runs."""

    __slots__ = ("_locator", "id", "is_group")

    def __init__(self, id_: str, escaped_locator: str, is_group: bool) -> None:
        self.id = id_
        self.is_group = is_group
        self._locator = escaped_locator

    @property
    def locator(self) -> dict[str, Any]:
        locator: dict[str, Any] = json.loads(_unescape(self._locator) or "{}")
        return locator


class Job:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.mode = "verdicts"
        self.only: list[Wanted] = []
        self.matching: list[str] = []
        self.skip: set[str] = set()
        self.mutant: int | None = None
        #: The mutants to run the one wanted test under, where None is no mutant.
        self.screened: list[int | None] = []
        self.flip: tuple[int, int] | None = None
        self.stops_at_failure = False
        with open(os.path.join(folder, "config"), encoding="utf-8", newline="\n") as config:
            lines = config.read().split("\n")
        for line in lines:
            fields = line.split("\t")
            if fields[0] in ("only", "only-group"):
                self.only.append(Wanted(_unescape(fields[1]), fields[2], fields[0] == "only-group"))
            else:
                self._set(fields[0], [_unescape(field) for field in fields[1:]])

        # `request.rs` says what these mean.
        with open(os.path.join(folder, "request"), "rb") as stream:
            request = json.load(stream)
        self.extent: str = request["extent"]
        self.files: list[str] = request["files"]
        self.near: list[str] = request["near"]
        self.done: set[tuple[str, int]] = {(locator["family"], locator["index"]) for locator in request["done"]}
        self.seconds: list[float] = request["seconds"]
        self.steps: list[int] = request["steps"]
        self.plan: str | None = request["plan"]
        self.server: dict[str, Any] | None = request["server"]

    def _set(self, name: str, fields: list[str]) -> None:
        if name == "mode":
            self.mode = fields[0]
        elif name == "matching":
            self.matching.append(fields[0])
        elif name == "skip":
            self.skip.add(fields[0])
        elif name == "mutant":
            self.mutant = int(fields[0])
        elif name == "screen":
            self.screened = [None if field == "-1" else int(field) for field in fields]
        elif name == "flip":
            self.flip = (int(fields[0]), int(fields[1]))
        elif name == "stop-at-failure":
            self.stops_at_failure = True


def _unescape(field: str) -> str:
    if "\\" not in field:
        return field
    return _ESCAPED.sub(lambda found: _ESCAPES.get(found[1], found[1]), field)
