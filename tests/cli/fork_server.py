"""Starts the program by forking a loaded copy: loading its libraries outlasts most commands."""

import io
import os
import socket
import struct
import subprocess
import threading
from pathlib import Path


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}


class ForkServer:
    """Each command has a process of its own, which runs the program's own `main`."""

    def __init__(self, program: Path, folder: Path, one_thread: bool) -> None:
        library, source = folder / "fork_server.so", Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
        self.program, self.environment, self.lock = program, environment(), threading.Lock()
        self.streams = [io.FileIO(os.memfd_create(name), "r+") for name in ("out", "err")]
        self.channel, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [program, str(theirs.fileno()), str(int(one_thread))],
                env=self.environment | {"LD_PRELOAD": str(library), "LD_BIND_NOW": "1"},
                stdin=subprocess.DEVNULL,
                stdout=self.streams[0],
                stderr=self.streams[1],
                pass_fds=[theirs.fileno()],
            )

    def close(self) -> None:
        self.channel.close()
        self.process.wait()
        for stream in self.streams:
            stream.close()

    def is_ready(self) -> bool:
        """Libraries read the environment as they load, so a changed one needs a real start."""
        return not self.lock.locked() and environment() == self.environment

    def run(self, words: list[str]) -> subprocess.CompletedProcess[str]:
        command = [str(self.program), *words]
        text = b"".join(os.fsencode(word) + b"\0" for word in [str(Path.cwd()), *command])
        with self.lock:
            for stream in self.streams:
                stream.seek(0)
                stream.truncate()
            self.channel.sendall(struct.pack("2i", len(text), len(command)) + text)
            (status,) = struct.unpack("i", self.channel.recv(4, socket.MSG_WAITALL))
            printed = []
            for stream in self.streams:
                stream.seek(0)
                printed.append(stream.read().decode())
        return subprocess.CompletedProcess(command, os.waitstatus_to_exitcode(status), *printed)
