"""Runs the shards of a plan as Ray tasks. Ray places them, and runs one again if its node is lost."""

from __future__ import annotations

import ctypes
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import ray

_PR_SET_PDEATHSIG = 1
_RETRIES = 5


def end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def carry_out(plan: bytes, shard: str, jobs: int, folder: str, program: str, arguments: list[str]) -> bytes:
    found = program if os.path.exists(program) else shutil.which("faultloc")
    if found is None or not os.path.isdir(folder):
        raise OSError(f"{socket.gethostname()} needs faultloc on its PATH and the project in {folder}")
    with tempfile.TemporaryDirectory() as scratch:
        given, made = Path(scratch, "plan.db"), Path(scratch, "shard.db")
        given.write_bytes(plan)
        words = [found, "run", f"--plan={given}", f"--shard={shard}", f"--save={made}", f"--jobs={jobs}", *arguments]
        done = subprocess.run(words, cwd=folder, capture_output=True, preexec_fn=end_with_parent)
        if done.returncode != 0:
            why = done.stderr.decode(errors="replace").strip()
            error = InterruptedError if done.returncode < 0 or done.returncode > 128 else OSError
            raise error(f"shard {shard} failed on {socket.gethostname()}: {why}")
        return made.read_bytes()


def main(address: str, plan: str, parts: str, folder: str, program: str, *arguments: str) -> None:
    if address != "auto" and "://" not in address:
        # Ray would keep trying a wrong address for minutes.
        host, _, port = address.rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        except (OSError, ValueError) as error:
            sys.exit(f"no Ray cluster answers at {address} ({error}); give the HOST:PORT that `ray start` printed")
    ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    cores = [int(node["Resources"].get("CPU", 0)) for node in nodes if node["Alive"]]
    cores = [count for count in cores if count > 0] or [1]
    # A shard takes a whole node, since two runs of one suite may not be able to share a machine.
    jobs, shards = min(cores), len(cores)
    task = ray.remote(carry_out).options(
        num_cpus=jobs, max_retries=_RETRIES, retry_exceptions=[InterruptedError], scheduling_strategy="SPREAD"
    )
    shared = ray.put(Path(plan).read_bytes())
    started = [task.remote(shared, f"{k + 1}/{shards}", jobs, folder, program, list(arguments)) for k in range(shards)]
    try:
        for number, result in enumerate(started, 1):
            Path(parts, f"{number}.db").write_bytes(ray.get(result))
    except ray.exceptions.RayTaskError as error:
        sys.exit(str(error.cause))


if __name__ == "__main__":
    main(*sys.argv[1:])
