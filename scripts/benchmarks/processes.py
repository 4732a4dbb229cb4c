"""Running commands, with or without a clock."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

Environment = dict[str, str]


class BenchmarkError(Exception):
    """A command failed or gave a wrong answer, so its time would mean nothing."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    # With that of the processes that it waited for.
    cpu_seconds: float
    output: str


def failure(argv: Sequence[str | Path], code: int, stdout: str, stderr: str) -> BenchmarkError:
    return BenchmarkError(f"`{' '.join(map(str, argv))}` exited {code}\n{stdout[-2000:]}{stderr[-2000:]}")


def call(cwd: Path, *argv: str | Path, environment: Environment | None = None, code: int = 0) -> str:
    done = subprocess.run(
        argv, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode != code:
        raise failure(argv, done.returncode, done.stdout, done.stderr)
    return done.stdout


def timed(
    cwd: Path, argv: Sequence[str | Path], environment: Environment, just_before: Callable[[], object] = lambda: None
) -> Timing:
    """Times a process from its start to its exit. `just_before` is called off the clock.

    `subprocess` would add a good part of the shortest times, for its pipes and its own code.
    """
    words = [str(word) for word in argv]
    program = words[0] if "/" in words[0] else shutil.which(words[0]) or words[0]
    with chdir(cwd), tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        streams = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, stdout.fileno(), 1),
            (os.POSIX_SPAWN_DUP2, stderr.fileno(), 2),
        ]
        just_before()
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(program, words, environment, file_actions=streams), 0)
        seconds = time.perf_counter() - start
        stdout.seek(0)
        stderr.seek(0)
        if status:
            raise failure(argv, os.waitstatus_to_exitcode(status), stdout.read(), stderr.read())
        return Timing(seconds, usage.ru_utime + usage.ru_stime, stdout.read())
