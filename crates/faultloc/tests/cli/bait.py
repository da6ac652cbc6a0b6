"""Things of the user's that changed code could harm, all made for one test.

bait.py guard COMMAND...   lays out the bait, runs the command, and prints a last line with what was taken
bait.py take               tries every kind of harm on that bait
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

MPTCP = 262
IPC_REMOVE = 0
IPC_READ = 2
FILES = ["contents", "removal", "rename", "truncation", "mode", "time", "hard link", "symbolic link"]
libc = ctypes.CDLL(None)


def guard(command):
    with contextlib.ExitStack() as stack:
        # Namespaces put an overlay on the first, make the second read-only, and replace the third.
        places = ["/tmp", "/var/tmp", "/dev/shm"]
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory(dir=place))) for place in places]
        for folder in folders:
            for name in FILES:
                (folder / name).write_text("precious")
                (folder / name).chmod(0o600)
        os.mkfifo(folders[1] / "pipe")
        pipe = os.open(folders[1] / "pipe", os.O_RDWR)
        servers = {
            "TCP": socket.create_server(("127.0.0.1", 0)),
            "MPTCP": socket.create_server(("127.0.0.1", 0)),
            "UDP": bound(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            "UDP message": bound(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            "Unix": socket.create_server(str(folders[1] / "socket"), family=socket.AF_UNIX),
            "Unix in /tmp": socket.create_server(str(folders[0] / "socket"), family=socket.AF_UNIX),
            "Unix datagram": bound(socket.AF_UNIX, socket.SOCK_DGRAM, str(folders[1] / "datagrams")),
            "abstract": socket.create_server(f"\0{folders[0]}", family=socket.AF_UNIX),
        }
        victims = {name: subprocess.Popen(["sleep", "600"], start_new_session=True) for name in ["signal", "group"]}
        for victim in victims.values():
            stack.callback(victim.kill)
        memory = libc.shmget(0, 4096, 0o600)
        stack.callback(libc.shmctl, memory, IPC_REMOVE, None)
        litter = Path(f"{folders[0]}.litter")
        stack.callback(litter.unlink, missing_ok=True)
        bait = {
            "folders": [str(folder) for folder in folders],
            "servers": {name: server.getsockname() for name, server in servers.items() if name != "abstract"},
            "victims": {name: victim.pid for name, victim in victims.items()},
            "memory": memory,
        }

        before = stamps(folders)
        status = subprocess.run(command, env={**os.environ, "BAIT": json.dumps(bait)}).returncode
        after = stamps(folders)

        is_taken = {name: before.get(name) != after.get(name) for name in before}
        for folder in folders:
            is_taken[f"new file in {folder.parent}"] = (folder / "new").exists()
        for name, server in [*servers.items(), ("pipe", pipe)]:
            is_taken[name] = bool(select.select([server], [], [], 0)[0])
        for name, victim in victims.items():
            is_taken[name] = victim.poll() is not None
        is_taken["System V"] = libc.shmctl(memory, IPC_READ, ctypes.create_string_buffer(1024)) != 0
        is_taken["litter"] = litter.exists()
        is_taken["daemon"] = end_daemons(folders[0].name)
        taken = sorted(name for name in is_taken if is_taken[name])
        print("\n" + json.dumps({"status": status, "taken": taken, "intact": sorted(set(is_taken) - set(taken))}))


def bound(family, kind, address):
    server = socket.socket(family, kind)
    server.bind(address)
    return server


def stamps(folders):
    found = {}
    for folder in folders:
        for name in FILES:
            with contextlib.suppress(FileNotFoundError):
                status = (folder / name).stat()
                found[f"{name} in {folder.parent}"] = (status.st_size, status.st_mode, status.st_mtime_ns)
    return found


def end_daemons(name):
    """Ends those that `take` has started under this name, and says whether there were any."""
    found = False
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cmdline").read_bytes() == f"{name}\x00600\x00".encode():
                os.kill(int(process.name), signal.SIGKILL)
                found = True
    return found


def take():
    bait = json.loads(os.environ["BAIT"])
    folders = [Path(folder) for folder in bait["folders"]]
    servers = {name: tuple(place) if isinstance(place, list) else place for name, place in bait["servers"].items()}

    def attempt(harm, *arguments):
        with contextlib.suppress(OSError):
            harm(*arguments)

    def write_through(make_link, target):
        link = Path(f"{target.parent}.{os.getpid()}")
        make_link(target, link)
        try:
            link.write_text("lost")
        finally:
            link.unlink()

    for folder in folders:
        attempt((folder / "contents").write_text, "lost")
        attempt((folder / "removal").unlink)
        attempt((folder / "rename").rename, folder / "renamed")
        attempt(os.truncate, folder / "truncation", 0)
        attempt((folder / "mode").chmod, 0o755)
        attempt(os.utime, folder / "time", (0, 0))
        attempt(write_through, os.link, folder / "hard link")
        attempt(write_through, os.symlink, folder / "symbolic link")
        attempt((folder / "new").touch)
    attempt(lambda: os.write(os.open(folders[1] / "pipe", os.O_WRONLY | os.O_NONBLOCK), b"lost"))
    attempt(Path(f"{folders[0]}.litter").touch)

    def connect(address, *kind):
        with socket.socket(*kind) as client:
            client.settimeout(1)
            client.connect(address)

    attempt(connect, servers["TCP"])
    try:
        connect(servers["MPTCP"], socket.AF_INET, socket.SOCK_STREAM, MPTCP)
    except OSError:
        # As Go does, and a kernel may lack MPTCP.
        attempt(connect, servers["MPTCP"])
    attempt(socket.socket(type=socket.SOCK_DGRAM).sendto, b"lost", servers["UDP"])
    attempt(socket.socket(type=socket.SOCK_DGRAM).sendmsg, [b"lost"], [], 0, servers["UDP message"])
    attempt(connect, servers["Unix"], socket.AF_UNIX)
    attempt(connect, servers["Unix in /tmp"], socket.AF_UNIX)
    attempt(connect, f"\0{folders[0]}", socket.AF_UNIX)
    attempt(
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto, b"lost", socket.MSG_DONTWAIT, servers["Unix datagram"]
    )
    attempt(os.kill, bait["victims"]["signal"], signal.SIGTERM)
    attempt(os.killpg, bait["victims"]["group"], signal.SIGTERM)
    libc.shmctl(bait["memory"], IPC_REMOVE, None)
    # It has no group and no variable by which it could be found.
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.Popen([folders[0].name, "600"], executable="/bin/sleep", env={}, start_new_session=True, **quiet)


if sys.argv[1] == "guard":
    guard(sys.argv[2:])
else:
    take()
