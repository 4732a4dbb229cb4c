"""The processes that a contender starts, with those that outlive its command: a daemon and its kept workers.

This process adopts their orphans, so each of them is either still below it or in the account of one that waited for it.
"""

from __future__ import annotations

import ctypes
import os
import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from .processes import BenchmarkError

PR_SET_CHILD_SUBREAPER = 36
TICKS = os.sysconf("SC_CLK_TCK")
QUIET_SECONDS = 0.1
PATIENCE_SECONDS = 600

_libc = ctypes.CDLL(None)
_families: dict[int, Family] = {}


def adopt_orphans() -> None:
    if _libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise BenchmarkError("this process cannot adopt orphans, so it would miss the daemon's CPU time")


class Family:
    """It owns the orphans that are new when it is asked, so ask it after each of its commands."""

    def __init__(self) -> None:
        self.ended = 0.0

    def cpu_seconds(self) -> float:
        """All that the orphans have used so far. A command's own time comes from waiting for it."""
        children, waited_for = process_table()
        for pid in _families.keys() - children[os.getpid()]:
            del _families[pid]
        living = []
        for pid in children[os.getpid()]:
            if _families.setdefault(pid, self) is self:
                has_ended, _, usage = os.wait4(pid, os.WNOHANG)
                if has_ended:
                    self.ended += usage.ru_utime + usage.ru_stime
                else:
                    living.append(pid)
        for pid in living:
            living += children[pid]
        return self.ended + sum(own_seconds(pid) + waited_for[pid] for pid in living)

    def settle(self) -> float:
        """Wait until it uses under a fiftieth of a core, as when the next worker is ready, and give `cpu_seconds`."""
        deadline, before = time.monotonic() + PATIENCE_SECONDS, self.cpu_seconds()
        while self in _families.values():
            time.sleep(QUIET_SECONDS)
            before, earlier = self.cpu_seconds(), before
            if abs(before - earlier) < QUIET_SECONDS / 50:
                break
            if time.monotonic() > deadline:
                raise BenchmarkError("a process that was left running stays busy")
        return before


def process_table() -> tuple[dict[int, list[int]], dict[int, float]]:
    """The children of each process, and the CPU seconds of those that it has waited for."""
    children: dict[int, list[int]] = defaultdict(list)
    waited_for = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(FileNotFoundError, ProcessLookupError):
            # From the third field of proc_pid_stat(5) on.
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            children[int(fields[1])].append(pid)
            waited_for[pid] = (int(fields[13]) + int(fields[14])) / TICKS
    return children, waited_for


def own_seconds(pid: int) -> float:
    """To the nanosecond: a cache hit takes less than one of the ticks that /proc counts."""
    clock = ctypes.c_int()
    with suppress(OSError):
        if not _libc.clock_getcpuclockid(pid, ctypes.byref(clock)):
            return time.clock_gettime(clock.value)
    return 0.0


def daemon_mebibytes() -> float:
    """The resident memory of the one daemon. Asking it for its id would make it work, and change the answer."""
    for pid in process_table()[0][os.getpid()]:
        if b"daemon" in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
            return int(re.findall(r"VmRSS:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
    raise BenchmarkError("no daemon is running")
