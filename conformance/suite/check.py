"""Running one case, and saying what is wrong with faultloc's answer."""

from __future__ import annotations

import json
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scoring.ranks import rank_of

from .case import Case
from .toolchains import environment_for

LIMIT_SECONDS = 600
# The folders that the test tools themselves rewrite on every run.
CACHES = {".faultloc", ".git", ".pytest_cache", "__pycache__", ".cache", ".vite", ".vite-temp", "Testing"}


@dataclass(frozen=True)
class Finished:
    status: int | None  # None if it ran out of time.
    stdout: str
    stderr: str

    def __str__(self) -> str:
        if self.status is None:
            return "ran out of time"
        return f"exits {self.status}: {self.stderr.strip()[-300:]!r}"


def check(case: Case, tool: Path) -> list[str]:
    """The complaints about a case. There are none if it holds."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        root = scratch / "project"
        case.write_files(root)
        try:
            environment = environment_for(case, scratch, tool)
        except RuntimeError as error:
            return [f"its packages could not be installed: {error}"]
        setup = _run(["bash", "-ec", case.setup], root, environment)
        if setup.status != 0:
            return [f"its set-up {setup}"]
        if not case.script:
            return list(_compare(case, root, environment))
        script = _run(["bash", "-ec", case.script], root, environment)
        if script.status == 0:
            return []
        return [script.stdout.strip().rpartition("\n")[2][:300] or f"its script {script}"]


def _compare(case: Case, root: Path, environment: dict[str, str]) -> Iterator[str]:
    folder = root / case.folder
    command = shlex.split(case.command)
    colour = "red" if case.is_red else "green"
    plain = _run(["env", *command], folder, environment)
    if plain.status is None or (plain.status != 0) != case.is_red:
        yield f"the plain command should be {colour}, but it {plain}"
        return

    words = [environment["FAULTLOC"], "run", "--exit-like-tests", "--format", "json", *case.options]
    if not case.bare:
        words += ["--", *command]
    before = _stamps(root)
    ours = _run(words, folder, environment)
    after = _stamps(root)
    if changed := sorted(path for path, stamp in before.items() if after.get(path) != stamp):
        yield f"faultloc changed {changed[0]} ({len(changed)} in all)"
    if ours.status != int(case.is_red) or not ours.stdout:
        yield f"the plain command is {colour}, but faultloc {ours}"
    elif case.is_red:
        yield from _judge(case, json.loads(ours.stdout))


def _judge(case: Case, answer: dict[str, Any]) -> Iterator[str]:
    failed = answer.get("tests", {}).get("failed", 0)
    if failed == 0 or case.failing not in (None, failed):
        yield f"{failed} tests fail, not {case.failing or 'one or more'}"
    faults = case.faults()
    if not faults:
        return
    rank = rank_of(answer.get("lines", []), faults)
    if rank > case.within:
        yield f"the fault's rank is {rank:g} (status {answer.get('status')})"
    for warning in answer.get("warnings", []):
        if warning["kind"] == "evidence-missing":
            yield f"evidence is missing: {warning['text'][:200]!r}"


def _run(command: list[str], folder: Path, environment: dict[str, str]) -> Finished:
    # Output goes to files, since a daemon that the command leaves behind would hold a pipe open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        child = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
        )
        status = None
        try:
            status = child.wait(LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            _stop(child)
        stdout.seek(0)
        stderr.seek(0)
        return Finished(status, stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace"))


def _stop(child: subprocess.Popen[bytes]) -> None:
    """Asks first, so that the child can end its own children."""
    child.terminate()
    try:
        child.wait(15)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def _stamps(root: Path) -> dict[Path, tuple[int, int, int]]:
    """The time, size and mode of each of the project's files."""
    stamps = {}
    for path in root.rglob("*"):
        inside = path.relative_to(root)
        if not path.is_dir() and not CACHES.intersection(inside.parts):
            status = path.lstat()
            stamps[inside] = (status.st_mtime_ns, status.st_size, status.st_mode)
    return stamps
