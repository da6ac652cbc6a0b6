"""Which files a job collects, and which of their tests it runs in which order."""

from __future__ import annotations

import os
import re
from typing import Any

from .job import Job, Wanted

_SEARCHED_ENDINGS = (".py", ".txt", ".rst", ".md")
#: They follow the file's part of an id. So does the name of a group of pytest-xdist, which only its workers add.
_PARAMETERS = re.compile(r"(::[^\[@]*)[\[@].*", re.DOTALL)


class Test:
    """A collected test. `item` is the framework's own object, and `file` starts from the project's root."""

    def __init__(self, id_: str, file: str, item: Any) -> None:
        self.id = id_
        self.file = file
        self.item = item
        #: An id that holds a random value differs in each process. So a test is also known by its id without
        #: parameters, and its index among the tests that share that.
        self.family = _PARAMETERS.sub(r"\1", id_)
        self.index = 0
        #: In the order in which the user's command runs the tests.
        self.position = 0

    def locator(self) -> dict[str, Any]:
        return {"file": self.file, "family": self.family, "index": self.index, "position": self.position}


class Catalog:
    """The tests that a process has collected."""

    def __init__(self) -> None:
        self.by_id: dict[str, Test] = {}
        self.families: dict[str, list[Test]] = {}

    def add(self, id_: str, file: str, item: Any) -> Test:
        test = Test(id_, file, item)
        family = self.families.setdefault(test.family, [])
        test.index = len(family)
        family.append(test)
        if id_ in self.by_id:
            test.id = f"{id_} #{test.index}"
        self.by_id[test.id] = test
        return test

    def find(self, wanted: Wanted) -> list[Test]:
        """A group has tests only if its set-up or tear-down needs them to run."""
        if wanted.is_group:
            start = wanted.locator.get("inside")
            return [test for test in self.by_id.values() if start and test.id.startswith(start)]
        if wanted.id in self.by_id:
            return [self.by_id[wanted.id]]
        index = wanted.locator.get("index", 0)
        found = self.families.get(wanted.locator.get("family", ""), [])[index : index + 1]
        for test in found:
            test.id = wanted.id
        return found

    def find_all(self, job: Job) -> list[Test]:
        return list(dict.fromkeys(test for wanted in job.only for test in self.find(wanted)))


def choose(job: Job, catalog: Catalog, suite: list[Test]) -> list[Test]:
    """The job's tests, also those that are done. `suite` has those that the user's command would run."""
    for position, test in enumerate(suite):
        test.position = position
    if job.only:
        return catalog.find_all(job)
    if job.matching and job.extent == "repeat":
        return [test for test in suite if any(mark in test.id for mark in job.matching)]
    if job.matching:
        pattern = re.compile("|".join(map(_name_pattern, job.matching)))
        return [test for test in suite if pattern.search(test.id)]
    if job.near:
        # Whole files move, so that each keeps its order and its fixtures.
        nearness = {file: _nearness(file, job.near) for file in {test.file for test in suite}}
        return sorted(suite, key=lambda test: -nearness[test.file])
    return suite


def is_done(job: Job, test: Test) -> bool:
    return test.id in job.skip or (test.family, test.index) in job.done


def is_collected(job: Job, name: str, path: str) -> bool:
    """Whether a file or a folder may hold a test of the job. `name` starts from the project's root."""
    if os.path.basename(name) == "__init__.py":
        name = os.path.dirname(name)
    if job.extent == "repeat" and any(mark in os.path.basename(name) for mark in job.matching):
        return True  # A version has added this whole file.
    if job.files:
        return any(_holds(name, file) or _holds(file, name) for file in job.files)
    if job.extent == "search" and path.endswith(_SEARCHED_ENDINGS) and os.path.isfile(path):
        return any(_may_define(path, test_name) for test_name in job.matching)
    return True


def _name_pattern(name: str) -> str:
    """A name is an id, which may lack its first parts, its last parts or its parameters."""
    return rf"(?:^|::|\.){re.escape(name)}(?:$|::|\[|/)"


def _nearness(file: str, others: list[str]) -> int:
    return max(len(os.path.commonprefix([file, other])) for other in others)


def _holds(folder: str, name: str) -> bool:
    return folder in ("", ".", name) or name.startswith(f"{folder}/")


def _may_define(path: str, test_name: str) -> bool:
    """Tells by the path that a name starts with, or else by the file's text, which is cheaper than an import."""
    parts = test_name.partition("[")[0].split("::")
    if parts[0].endswith(_SEARCHED_ENDINGS) or "/" in parts[0]:
        return path.endswith((f"/{parts[0]}", "/__init__.py")) or f"/{parts[0]}/" in path
    try:
        with open(path, "rb") as stream:
            return parts[-1].rpartition(".")[2].encode() in stream.read() or f"/{parts[0]}/" in path
    except OSError:
        return True
