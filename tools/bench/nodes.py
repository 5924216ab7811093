# SPDX-License-Identifier: GPL-2.0-only
"""Running shell scripts on the two nodes, in the rig or over ssh."""
from __future__ import annotations

import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event, Timer
from typing import Callable, Sequence, TextIO

from .messages import Failure, Interrupted

# All that the benchmark keeps on a node
WORK = "/run/drbd-rdma-bench"
ROLES = ("primary", "secondary")

interrupt = Event()


def defer_signals() -> None:
    """Let the scripts under way finish, so that cleaning up cannot race with them."""
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda *_: interrupt.set())


@dataclass
class Node:
    name: str
    address: str
    # Runs a script, which is its standard input if "piped" and else its last argument
    command: Sequence[str]
    piped: bool
    log: TextIO

    def run(self, script: str, seconds: int = 120, interruptible: bool = True) -> str:
        """Return the script's output and errors. It stops at its first error."""
        if interruptible and interrupt.is_set():
            raise Interrupted
        began = time.monotonic()
        status, output = self._execute(f"set -e\n{script}", seconds)
        self.log.write(f"--- {self.name}: status {status} after {time.monotonic() - began:.2f} s\n"
                       f"{script}\n>>>\n{output}\n")
        self.log.flush()
        if interruptible and interrupt.is_set():
            raise Interrupted
        if status != 0:
            ending = " / ".join(output.strip().splitlines()[-3:])
            raise Failure(f"on {self.name}: {ending or f'status {status}'}")
        return output

    def _execute(self, script: str, seconds: int) -> tuple[int, str]:
        command = [*self.command] if self.piped else [*self.command, script]
        text = f"PATH=$PATH:/usr/sbin:/sbin; export LC_ALL=C\n{{\n{script}\n}} </dev/null\n"
        # A pipe would stay open for as long as ssh keeps its shared connection.
        with tempfile.TemporaryFile() as file:
            try:
                process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file, stderr=file,
                                           start_new_session=True)
            except OSError as error:
                return 127, str(error)
            # The timeout of subprocess polls, which would add 50 ms to each script.
            watchdog = Timer(seconds, process.kill)
            watchdog.start()
            process.communicate(text.encode() if self.piped else b"")
            watchdog.cancel()
            if process.returncode == -signal.SIGKILL:
                return 124, f"no answer within {seconds} s"
            file.seek(0)
            return process.returncode, file.read().decode(errors="replace")


@dataclass
class Pair:
    primary: Node
    secondary: Node

    @property
    def nodes(self) -> tuple[Node, Node]:
        return self.primary, self.secondary

    def run(self, script: str | Callable[[Node], str], seconds: int = 120) -> list[str]:
        """Run on both nodes at once, and return the primary's output first."""
        def run_on(node: Node) -> str:
            return node.run(script if isinstance(script, str) else script(node), seconds)

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(run_on, self.nodes))


def write_file(name: str, text: str) -> str:
    """Return a script that writes a file into the working directory."""
    return f"cat >{WORK}/{name} <<'END_OF_FILE'\n{text}\nEND_OF_FILE\n"


def fields(line: str) -> dict[str, str]:
    """Return the KEY:VALUE words of a line, as drbdsetup and the engine print them."""
    return {key: value for key, colon, value in (word.partition(":") for word in line.split())
            if colon}
