"""The programs and the environment that a case runs with."""

from __future__ import annotations

import fnmatch
import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from bugs import pypi

from .case import Case

SUITE = Path(__file__).resolve().parents[1]
CACHE = SUITE.parent / "target/tools/conformance"
# What the cases of a family need, by the first word of their names.
PROGRAMS = {
    "cargo": ["cargo"],
    "ctest": ["cmake", "cc", "c++"],
    "doctest": ["cmake", "c++"],
    "git": ["git"],
    "go": ["go"],
    "gtest": ["cmake", "c++"],
    "jest": ["npm"],
    "make": ["make", "cc"],
    "maven": ["mvn"],
    "meson": ["cc", "ninja"],
    "mocha": ["npm"],
    "nextest": ["cargo"],
    "node": ["npm"],
    "pnpm": ["npm"],
    "testng": ["mvn"],
    "vitest": ["npm"],
}
PROGRAMS_IN_SETUP = re.compile(r"\b(?:cmake|gcc|git|npm)(?= )")
CONDA_LOCK = threading.Lock()


def missing_for(case: Case) -> str | None:
    """The name of something that the case needs and this machine lacks."""
    if case.both_ways and sys.platform != "linux":
        return "Linux"
    family = case.name.partition("-")[0]
    programs = [*PROGRAMS.get(family, []), *PROGRAMS_IN_SETUP.findall(case.setup), *case.needs]
    if case.conda:
        programs.append("micromamba")
    elif family == "pnpm":
        programs.append("pnpm")
    for program in programs:
        if not shutil.which(program):
            return program
    if case.pip and not importlib.util.find_spec("ensurepip"):
        return "Python's venv module"
    if any("gtest/gtest.h" in text for text in case.files.values()) and not _has_header("gtest/gtest.h"):
        return "GoogleTest"
    return None


def environment_for(case: Case, scratch: Path, tool: Path) -> dict[str, str]:
    """A clean environment, with the case's packages first on the path. They are installed on first use."""
    folders = []
    if case.pip:
        folders.append(pypi.venv(case.pip, CACHE / "pypi").parent)
    if case.conda:
        folders.append(_conda_environment(case.conda) / "bin")
    return {
        **_allowed_variables(),
        "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
        "FAULTLOC": str(tool),
        "FAULTLOC_CACHE": str(scratch / "cache"),
        "SCRATCH": str(scratch),
        **{name: value.replace("$SCRATCH", str(scratch)) for name, value in case.env.items()},
    }


def _allowed_variables() -> dict[str, str]:
    lines = (SUITE / "environment.txt").read_text(encoding="utf-8").splitlines()
    allowed: dict[str, str] = {}
    for pattern in lines:
        if pattern and not pattern.startswith("#"):
            allowed |= {name: os.environ[name] for name in fnmatch.filter(os.environ, pattern)}
    return allowed


def _conda_environment(packages: list[str]) -> Path:
    home = CACHE / "conda" / hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    with CONDA_LOCK:
        if not (home / "ready").exists():
            shutil.rmtree(home, ignore_errors=True)
            command = ["micromamba", "create", "-qy", "-p", str(home), "-c", "conda-forge", *packages]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            if done.returncode != 0:
                raise RuntimeError(f"micromamba failed:\n{done.stderr[-2000:]}")
            (home / "ready").touch()
    return home


def _has_header(name: str) -> bool:
    command = ["c++", "-E", "-x", "c++", "-include", name, os.devnull]
    return subprocess.run(command, capture_output=True).returncode == 0
