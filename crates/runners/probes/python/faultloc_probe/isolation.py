"""Keeps the forks of a server out of each other's way."""

from __future__ import annotations

import fcntl
import os
import resource
import socket
import stat
import sys
import tempfile
from contextlib import suppress
from typing import Any

from .process import STANDARD_ERROR

_SPARE_MEMORY = 2 << 30
_MAX_FILE = 1 << 30


def open_files() -> list[int]:
    """The descriptors of regular files, of which each fork needs its own."""
    files = []
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if stat.S_ISREG(os.fstat(descriptor).st_mode):
                files.append(descriptor)
    return files


def discard_errors() -> None:
    """Standard error is a pipe that faultloc reads only while a server starts, so a talkative test would fill it."""
    with open(os.devnull, "wb") as nowhere:
        for descriptor in map(int, os.listdir("/dev/fd")):
            with suppress(OSError):
                if STANDARD_ERROR and os.path.samestat(os.fstat(descriptor), STANDARD_ERROR):
                    os.dup2(nowhere.fileno(), descriptor, os.get_inheritable(descriptor))


def take_turns_at_ports(lock_file: str) -> None:
    """Forks share one network. So one that listens on a fixed port keeps others from doing so, until it ends."""
    usual = socket.socket.bind
    holders: set[int] = set()

    def bind(self: socket.socket, address: Any) -> None:
        if isinstance(address, tuple) and address[1:2] != (0,) and not holders:
            holders.add(os.getpid())
            fcntl.flock(os.open(lock_file, os.O_RDWR | os.O_CREAT), fcntl.LOCK_EX)
        usual(self, address)

    socket.socket.bind = bind  # type: ignore[method-assign,assignment]


def isolate(folder: str, descriptors: list[int]) -> None:
    """Gives this process its own temporary folder and file offsets, and bounds what it can take."""
    os.environ["TMPDIR"] = tempfile.tempdir = folder
    for descriptor in descriptors:
        with suppress(OSError):
            _reopen(descriptor)
    with suppress(OSError, ValueError), open("/proc/self/statm") as memory:
        used = int(memory.read().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (used + _SPARE_MEMORY,) * 2)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_FSIZE, (_MAX_FILE,) * 2)


def _reopen(descriptor: int) -> None:
    """Forks share a file's offset. A nameless file, such as pytest's captured output, must not be shared at all."""
    status = os.fstat(descriptor)
    offset = os.lseek(descriptor, 0, os.SEEK_CUR)
    if status.st_nlink == 0:
        with tempfile.TemporaryFile(buffering=0) as own:
            own.write(os.pread(descriptor, status.st_size, 0))
            os.dup2(own.fileno(), descriptor)
    elif sys.platform == "linux":
        own_descriptor = os.open(f"/proc/self/fd/{descriptor}", fcntl.fcntl(descriptor, fcntl.F_GETFL))
        os.dup2(own_descriptor, descriptor)
        os.close(own_descriptor)
    os.lseek(descriptor, offset, os.SEEK_SET)
