"""What is measured of the code while tests run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .protocol import Event


class Meter:
    """This one measures nothing."""

    def start(self, test_id: str | None) -> None:
        """A test begins, or with no id a group."""

    def take(self) -> list[Event]:
        """What has happened since the last call."""
        return []

    def finish(self) -> list[Event]:
        """What there is to say of a test that has ended."""
        return []

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Surrounds all that describes a failure, since the code that this runs is not the test's."""
        yield


class Coverage(Meter):
    """The statements that have run."""

    def __init__(self) -> None:
        from . import recorder

        self.recorder = recorder

    def take(self) -> list[Event]:
        return as_hits(self.recorder.take())

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = self.recorder.take()
        try:
            yield
        finally:
            self.recorder.take()
            self.recorder.put_back(before)


def as_hits(stretches: list[tuple[int, int]]) -> list[Event]:
    return [("hit", *[f"{start}-{end}" for start, end in stretches])] if stretches else []
