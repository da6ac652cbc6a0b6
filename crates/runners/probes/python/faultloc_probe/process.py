"""How this process was started. It is noted at once, since tests may change any of it."""

from __future__ import annotations

import os
import sys

#: The job's folder.
JOB = os.environ["FAULTLOC_JOB"]
#: The process whose tests have started this one, if any has.
OWNER = os.environ.get("FAULTLOC_OWNER")
#: The variable that hands a trial's mutant to the processes that its tests start.
MUTANT = "FAULTLOC_MUTANT"

VARIABLES = dict(os.environ)
ARGUMENTS = list(sys.argv)

try:
    FOLDER = os.getcwd()
except OSError:
    FOLDER = ""

STANDARD_ERROR: os.stat_result | None
try:
    STANDARD_ERROR = os.fstat(2)
except OSError:
    STANDARD_ERROR = None


def words() -> list[str]:
    """The command that starts it again, without the wrappers that came before."""
    if sys.version_info >= (3, 10):
        return [sys.executable, *sys.orig_argv[1:]]
    import subprocess

    flags: list[str] = vars(subprocess)["_args_from_interpreter_flags"]()
    program = ARGUMENTS[:1]
    spec = sys.modules["__main__"].__spec__
    if program == ["-m"] and spec:
        program.append(spec.name.removesuffix(".__main__"))
    return [sys.executable, *flags, *program, *ARGUMENTS[1:]]
