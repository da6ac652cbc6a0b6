"""Runs one job of a server, in a process that ends with it."""

from __future__ import annotations

import builtins
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from . import loading, rewrite, swap
from .job import Job
from .meters import Meter
from .protocol import Event
from .reporter import Reporter
from .selection import Test
from .session import Session
from .watch import Watch

_STEPS_PER_TURN = 10


class Suite(Protocol):
    """A framework's part of a server, which has collected the tests and run none."""

    def run(self, tests: list[Test]) -> None:
        """Runs and reports these in order, and then tears down what they have set up."""

    def use_folder(self, folder: str) -> None:
        """Keeps the framework's temporary files there."""


class Runaway(BaseException):
    """Not an `Exception`, which the project might catch."""


class TrialMeter(Meter):
    """Keeps each test within its limits, and reports whether it reached the mutant and what the probes saw."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.positions = {wanted.id: position for position, wanted in enumerate(job.only)}
        self.watch: Watch | None = None
        #: The mutant's probe adds to it.
        self.reached: dict[int, int] = {}
        self.turns = 0
        self.most_turns = 0
        vars(builtins)[rewrite.TURN] = self.turn

    def turn(self) -> None:
        """Counts the turns of a mutated function's loops, so that most endless ones stop early and at a fixed point."""
        self.turns += 1
        if self.turns > self.most_turns:
            raise Runaway

    def start(self, test_id: str | None) -> None:
        position = self.positions.get(test_id or "") if self.job.steps else None
        steps = max(self.job.steps, default=0) if position is None else self.job.steps[position]
        self.turns = 0
        self.most_turns = steps // _STEPS_PER_TURN
        # It is processor time that counts, so that a busy machine changes no verdict. The signal ends the process.
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, 0 if position is None else self.job.seconds[position])

    def take(self) -> list[Event]:
        if self.watch:
            return self.watch.take()
        events: list[Event] = [("reached",)] if self.reached else []
        self.reached.clear()
        return events

    def finish(self) -> list[Event]:
        # Writing a long trace is no part of the test's time.
        signal.setitimer(signal.ITIMER_PROF, 0)
        if self.turns > self.most_turns:
            return [("runaway",), ("steps", self.most_turns)]
        if self.watch is None:
            return []
        steps = self.watch.executed
        self.watch.reset()
        return [("steps", steps)]

    @contextmanager
    def paused(self) -> Iterator[None]:
        if self.watch:
            with self.watch.paused():
                yield
        else:
            yield


def prepare(job: Job, swapper: swap.Swapper) -> swap.Swaps | None:
    """Does what is slow before the fork, so that later trials find it done. Gives the probes that the job needs."""
    swapper.use(job.plan)
    for position in [job.mutant, *job.screened]:
        if position is not None:
            swapper.outline(swapper.plan["mutants"][position]["file"])
    if job.mode in ("sample", "trace") or job.flip:
        return swapper.probes(job.mode == "trace")
    return None


def run(session: Session, suite: Suite, job: Job, swapper: swap.Swapper, probes: swap.Swaps | None) -> None:
    broken = session.reporter.failures
    meter = TrialMeter(job)
    session.job = job
    session.reporter = Reporter(job.folder, meter, keeps_stacks=job.mode == "verdicts")
    session.reporter.say(("process", os.getpid(), "runner"))
    os.environ.update(FAULTLOC_JOB=job.folder, FAULTLOC_OWNER=str(os.getpid()))
    if probes is not None:
        meter.watch = Watch(job.mode, job.flip, swapper.plan)
        loading.provider = swapper.probed
        swap.apply(probes)
        if job.mode == "trace":
            meter.watch.follow_steps()

    tests = session.catalog.find_all(job)
    if job.skip:
        tests = [test for test in tests if test.id not in job.skip]
    if job.screened:
        _screen(session, suite, tests, swapper, meter)
        return
    if job.mutant is not None:
        try:
            swapper.mutate(job.mutant, meter.reached)
        except SyntaxError:
            return
    for wanted in job.only:
        if wanted.id in job.skip or wanted.id in session.catalog.by_id or session.catalog.find(wanted):
            continue
        if wanted.is_group and wanted.id in session.reloads:
            session.reloads[wanted.id]()
            continue
        # What could not be loaded fails as its file did, or as the start-up did.
        failure = broken.get(session.start_up) or broken.get(wanted.id.partition("::")[0])
        if wanted.is_group and (failure or wanted.id == session.start_up):
            session.reporter.open_group(wanted.id, wanted.locator)
            session.reporter.close_group(failure)
        elif failure:
            session.reporter.open_test(Test(wanted.id, "", None))
            session.reporter.close_test("failed", failure)
    suite.run(tests)


def _screen(session: Session, suite: Suite, tests: list[Test], swapper: swap.Swapper, meter: TrialMeter) -> None:
    """Runs the one wanted test under each mutant in turn."""
    if session.job.only[0].is_group or not tests:
        return
    for position in session.job.screened:
        swapper.restore()
        try:
            if position is not None:
                swapper.mutate(position, meter.reached)
        except SyntaxError:
            session.reporter.open_test(tests[0])
            session.reporter.close_test("skipped", None)
            continue
        suite.run(tests)
        if swapper.is_tainted:
            return
