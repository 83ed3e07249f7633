"""Running a program, and what that cost."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


class ToolError(Exception):
    """A program failed."""


@dataclass(frozen=True)
class Run:
    """A finished program: its CPU time with that of its children, and what it printed."""

    seconds: float
    output: str


def run(command: Command, accepted: Sequence[int] = (0,)) -> Run:
    """Run `command`; any exit status but the accepted ones is a ToolError."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if child.returncode not in accepted:
        complaint = " ".join(line for line in output.splitlines() if not line.startswith("warning"))
        raise ToolError(f"`{' '.join(map(str, command))}` ended with {child.returncode}: {complaint[:500]}")
    return Run(usage.ru_utime + usage.ru_stime, output)


def peak_bytes(command: Command, accepted: Sequence[int] = (0,)) -> int:
    """The peak resident memory of `command`. A child of Python would inherit Python's, hence GNU time."""
    return 1024 * int(run(["time", "--format", "\n%M", *command], accepted).output.split()[-1])
