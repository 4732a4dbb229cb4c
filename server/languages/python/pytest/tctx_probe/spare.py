"""A child that is forked before a run is ordered, so that the run pays neither for the fork nor for copying pages."""

from __future__ import annotations

import marshal
import os
import sys
from contextlib import suppress
from typing import Any

# Beyond this, the memory that a copy would take is worth more than the time.
_MOST_COPIED = 192 << 20
_MADV_POPULATE_WRITE = 23


class Spare:
    """Both processes return from making one. In the child, `process` is 0."""

    def __init__(self) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        reader, writer = os.pipe()
        self.process = os.fork()
        with suppress(OSError):
            os.setpgid(self.process, self.process)
        self._end, other = (writer, reader) if self.process else (reader, writer)
        os.close(other)

    def send(self, order: dict[str, Any] | None) -> bool:
        """Without an order the child ends. Returns whether it was still there."""
        try:
            with open(self._end, "wb") as pipe:
                marshal.dump(order, pipe)
        except OSError:
            return False
        return True

    def wait(self, has_time: bool) -> dict[str, Any]:
        if has_time and sys.platform == "linux":
            with suppress(ImportError, OSError):
                _take_own_pages()
        with open(self._end, "rb") as pipe:
            data = pipe.read()
        order: dict[str, Any] | None = marshal.loads(data) if data else None
        return order or os._exit(0)


def _take_own_pages() -> None:
    """Python writes to every object that it looks at, and each first write to a shared page is a fault."""
    import ctypes

    with open("/proc/self/maps", "rb") as maps:
        writable = [line.split()[0].split(b"-") for line in maps if line.split()[1] == b"rw-p"]
    ranges = [(int(start, 16), int(end, 16) - int(start, 16)) for start, end in writable]
    advise, left = ctypes.CDLL(None).madvise, _MOST_COPIED
    for start, size in sorted(ranges, key=lambda it: it[1]):
        if (left := left - size) >= 0:
            advise(ctypes.c_void_p(start), ctypes.c_size_t(size), _MADV_POPULATE_WRITE)
