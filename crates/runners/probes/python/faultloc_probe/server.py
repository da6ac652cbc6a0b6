"""The fork server: a process that has collected the tests, and forks for each job.

It first forks once for each job that may run at a time, and each of those connects to faultloc. They receive a job's
folder as a line of JSON, and answer with the id of the process that runs it and then with how that ended. The tests'
events go to the job's own file.

Where forking would be unsound, because a thread was started while the tests were collected, the server says so, runs
one job itself and ends.
"""

from __future__ import annotations

import faulthandler
import gc
import json
import os
import signal
import socket
import threading
from contextlib import suppress
from typing import NoReturn

from . import isolation, trial
from .job import Job
from .session import Session
from .swap import Swapper, Swaps


def serve(session: Session, suite: trial.Suite) -> NoReturn:
    settings = session.job.server or {}
    server = Server(session, suite)
    faulthandler.disable()
    isolation.discard_errors()
    if server.forks and settings["connections"] > 1:
        isolation.take_turns_at_ports(os.path.join(session.job.folder, "ports"))
    # A collection in a fork would copy every page that it looks at.
    gc.freeze()
    for _ in range(settings["connections"] - 1 if server.forks else 0):
        if os.fork() == 0:
            break
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(settings["socket"])
            server.serve(connection.detach())
    finally:
        os._exit(0)


class Server:
    def __init__(self, session: Session, suite: trial.Suite) -> None:
        self.session = session
        self.suite = suite
        self.forks = threading.active_count() == 1
        self.swapper = Swapper()
        self.descriptors = isolation.open_files()

    def serve(self, channel: int) -> None:
        def send(message: object) -> None:
            os.write(channel, json.dumps(message).encode() + b"\n")

        send({"ready": {"forks": self.forks}})
        with open(channel, "rb", closefd=False) as requests:
            for line in requests:
                job = Job(json.loads(line))
                probes = trial.prepare(job, self.swapper)
                if not self.forks:
                    send({"started": os.getpid()})
                    self.run(job, probes)
                child = os.fork()
                if child == 0:
                    os.close(channel)
                    self.run(job, probes)
                send({"started": child})
                status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
                with suppress(OSError):
                    os.killpg(child, signal.SIGKILL)
                send({"ended": status})

    def run(self, job: Job, probes: Swaps | None) -> NoReturn:
        status = 1
        try:
            os.setpgid(0, 0)
            folder = os.path.join(job.folder, "tmp")
            os.mkdir(folder)
            isolation.isolate(folder, self.descriptors)
            self.suite.use_folder(folder)
            trial.run(self.session, self.suite, job, self.swapper, probes)
            status = 0
        finally:
            os._exit(status)
