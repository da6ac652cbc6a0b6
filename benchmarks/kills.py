#!/usr/bin/env python3
"""Kill faultloc at random moments, and look for what it leaves behind.

    kills.py                      20 kills of each kind of run, on the projects in samples/
    kills.py 'go|reduce' -n 5     fewer

It needs Linux, and the tools that scripts/provision installs. Every second kill is of a run without namespaces.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
TOOLS = REPOSITORY / "target/tools"
PYTEST = f"{TOOLS}/python/bin/python -m pytest -p no:cacheprovider"
COMMIT = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm Good"
# How long the watchdog may take to tidy up.
PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Kind:
    name: str
    sample: str
    words: str
    setup: str = ""
    # The files that it is meant to write.
    results: tuple[str, ...] = ()


KINDS = [
    Kind("pytest", "pytest", f"run -- {PYTEST}"),
    Kind("unittest", "unittest", f"run -- {TOOLS}/python/bin/python -m unittest"),
    Kind("cargo", "cargo", "run -- cargo test", "cargo generate-lockfile -q"),
    Kind("go", "go", "run -- go test ./..."),
    Kind("ctest", "ctest", "run -- ctest --test-dir build", "cmake -B build"),
    Kind("node", "node", "run -- npm test"),
    Kind("jest", "jest", "run -- npm test", f"ln -s {TOOLS}/node/node_modules"),
    Kind("vitest", "vitest", "run -- npm test", f"ln -s {TOOLS}/node/node_modules"),
    Kind("maven", "junit", "run -- mvn test"),
    Kind(
        "isolate",
        "pytest",
        f"isolate --good HEAD -- {PYTEST}",
        f"cp sums.py ../bad && sed -zi 's/\\(.*\\)return low/\\1return high/' sums.py && {COMMIT} && cp ../bad sums.py",
    ),
    Kind(
        "reduce",
        "debloat",
        "reduce --max-calls 60 tool.c -- sh -c 'touch litter; setsid sleep 60 & grep -q main {} && exit 3'",
        "cp tool.c ../original",
        ("tool.c", "tool.c.orig", "litter"),
    ),
]


class Trial:
    """One project, on which faultloc is started again and again."""

    def __init__(self, kind: Kind, tool: Path, home: Path) -> None:
        self.kind = kind
        self.tool = tool
        self.home = home
        self.root = home / "project"
        shutil.copytree(REPOSITORY / "samples" / kind.sample, self.root)
        (home / "tmp").mkdir()
        subprocess.run(["sh", "-ec", kind.setup], cwd=self.root, check=True, stdout=subprocess.DEVNULL)

    def start(self, workspace: str) -> subprocess.Popen[bytes]:
        variables = {
            "SCENARIO": "wrong",
            "TMPDIR": str(self.home / "tmp"),
            "FAULTLOC_CACHE": str(self.home / "cache"),
            "FAULTLOC_WORKSPACE": workspace,
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        if self.kind.results:
            (self.root / "tool.c.orig").unlink(missing_ok=True)
            shutil.copy(self.home / "original", self.root / "tool.c")
        return subprocess.Popen(
            ["sh", "-c", f'exec "$0" {self.kind.words}', self.tool],
            cwd=self.root,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def files(self) -> dict[Path, tuple[int, int, int]]:
        stamps = {}
        for path in self.root.rglob("*"):
            inside = path.relative_to(self.root)
            if not path.is_dir() and inside.parts[0] not in (".faultloc", *self.kind.results):
                status = path.lstat()
                stamps[inside] = (status.st_mtime_ns, status.st_size, status.st_mode)
        return stamps

    def leftovers(self) -> list[str]:
        left = [f"the scratch folder {path.name}" for path in (self.home / "tmp").glob("faultloc-*")]
        left += [f"the half-written {path.name}" for path in self.root.rglob(".faultloc-*")]
        # A mount lasts only as long as a process in its namespace, or else shows in ours.
        if str(self.home) in Path("/proc/self/mountinfo").read_text():
            left.append("a mount")
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if str(self.home).encode() in (process / "environ").read_bytes():
                    left.append(f"the process {(process / 'cmdline').read_bytes()[:80]!r}")
        return left

    def kill_after(self, seconds: float, workspace: str) -> list[str] | None:
        """What is wrong afterwards. Nothing at all, if faultloc ended before it could be killed."""
        before = self.files()
        process = self.start(workspace)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
            return None
        process.kill()
        process.wait()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.leftovers() and time.monotonic() < deadline:
            time.sleep(0.05)
        after = self.files()
        changed = [path for path in before.keys() | after.keys() if before.get(path) != after.get(path)]
        return self.leftovers() + [f"a change to {path}" for path in changed]


def faults_of(kind: Kind, tool: Path, count: int, generator: random.Random) -> int:
    with tempfile.TemporaryDirectory() as home:
        trial = Trial(kind, tool, Path(home).resolve())
        started = time.monotonic()
        if status := trial.start("").wait():
            sys.exit(f"{kind.name}: a whole run exits {status}")
        longest = time.monotonic() - started
        kills = 0
        faults = 0
        while kills < count:
            seconds = generator.uniform(0, longest)
            wrong = trial.kill_after(seconds, "copy" if kills % 2 else "")
            if wrong is None:
                longest = seconds
                continue
            kills += 1
            if wrong:
                faults += 1
                print(f"{kind.name}, killed after {seconds:.2f} s: {', '.join(wrong)}", flush=True)
        print(f"{kind.name}: {faults} of {kills} kills within {longest:.1f} s left something", flush=True)
        return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the kinds of run")
    parser.add_argument("-n", type=int, default=20, help="kills of each kind (default: %(default)s)")
    parser.add_argument("--tool", type=Path, default=REPOSITORY / "target/release/faultloc")
    arguments = parser.parse_args()
    generator = random.Random(1)
    kinds = [kind for kind in KINDS if re.search(arguments.pattern, kind.name)]
    faults = sum(faults_of(kind, arguments.tool.resolve(), arguments.n, generator) for kind in kinds)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
