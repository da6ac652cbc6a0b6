"""What ordinary tests do, and must still be able to do in a sandbox. It fails at the first thing that they cannot."""

import ctypes
import multiprocessing
import os
import pty
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
from pathlib import Path

IPC_CREATE = 0o1000


def files(folder):
    deep = Path(folder, "a", "b")
    deep.mkdir(parents=True, exist_ok=True)
    (deep / "one").write_text("1")
    (deep / "one").chmod(0o700)
    os.link(deep / "one", deep / "two")
    shutil.copy2(deep / "two", Path(folder, "three"))
    Path(folder, "three").replace(deep / "one")
    with sqlite3.connect(deep / "rows.db") as rows:
        rows.executescript("pragma journal_mode=wal; create table t(x); insert into t values (1)")
    shutil.rmtree(Path(folder, "a"))


def own_server(family, address, reach=lambda address: address):
    with socket.create_server(address, family=family) as server, socket.socket(family) as client:
        client.connect(reach(server.getsockname()))
        client.sendmsg([b"hello"])
        assert server.accept()[0].recv(5) == b"hello"


def own_datagrams():
    with socket.socket(type=socket.SOCK_DGRAM) as server, socket.socket(type=socket.SOCK_DGRAM) as client:
        server.bind(("127.0.0.1", 0))
        server.settimeout(10)
        client.settimeout(10)
        client.sendto(b"ping", server.getsockname())
        server.sendto(b"pong", server.recvfrom(4)[1])
        assert client.recv(4) == b"pong"


files(".")
for place in [None, "/tmp", "/dev/shm", Path.home() / ".cache" / "compiler"]:
    with tempfile.TemporaryDirectory(dir=place) as folder:
        files(folder)
        own_server(socket.AF_UNIX, folder + "/socket")
    with tempfile.TemporaryFile(dir=place) as nameless:
        os.fchmod(nameless.fileno(), 0o400)
own_server(socket.AF_INET, ("127.0.0.1", 0))
own_server(socket.AF_INET, ("", 0), lambda address: ("localhost", address[1]))
own_server(socket.AF_UNIX, f"\0ordinary-{os.getpid()}")
own_datagrams()

with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(abs, [-1, -2]) == [1, 2]
libc = ctypes.CDLL(None)
assert libc.shmget(os.getpid(), 4096, IPC_CREATE | 0o600) == libc.shmget(os.getpid(), 0, 0) >= 0

child = subprocess.Popen(["sleep", "60"], start_new_session=True)
os.killpg(child.pid, signal.SIGTERM)
assert child.wait() == -signal.SIGTERM
subprocess.run("trap '' WINCH; kill -s WINCH 0", shell=True, check=True)
subprocess.run("echo >/dev/null && echo >/dev/stderr", shell=True, check=True)
terminal, line = pty.openpty()
Path(os.ttyname(line)).write_text("typed")
assert os.read(terminal, 5) == b"typed"
