"""State that the garbage collector does not show, or that a library keeps for the project, as values to compare."""

from __future__ import annotations

import builtins
import logging
import os
import sys
from _thread import _count
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from .patches import attribute

# A longer buffer is taken to change whenever it is used.
_MAX_BYTES = 1 << 20


def _buffer(value: Any) -> object:
    """A view of it would make another thread fail to resize it."""
    if getattr(value, "nbytes", 0) > _MAX_BYTES or sys.getsizeof(value) > _MAX_BYTES:
        return object()
    return hash(bytes(value) if type(value) is bytearray else value.tobytes())


def _stream(value: Any) -> object:
    return None if value.closed else hash(value.getvalue())


def _database(value: Any) -> object:
    with suppress(value.Error):
        return value.total_changes
    return None


def _logger(logger: Any) -> object:
    handlers = [it for it in logger.handlers if not type(it).__module__.startswith("_pytest")]
    return logger.level, logger.propagate, handlers, logger.filters[:]


def _loggers() -> object:
    named = [it for it in list(logging.root.manager.loggerDict.values()) if type(it) is not logging.PlaceHolder]
    return [_logger(it) for it in (logging.root, *named) if it.handlers or it.level]  # type: ignore[union-attr]


def _variables() -> object:
    return {**vars(os.environ).get("_data", {}), b"PYTEST_CURRENT_TEST": None}


@lru_cache(maxsize=1)
def _made_modules(_count: int) -> object:
    """Those that no import has put there."""
    return [name for name, module in sys.modules.copy().items() if attribute(module, "__spec__") is None]


_BY_TYPE: dict[tuple[str, str], Callable[[Any], object]] = {
    (ContextVar.__module__, "ContextVar"): lambda variable: object.__hash__(variable.get(None)),
    ("_io", "BytesIO"): _stream,
    ("_io", "StringIO"): _stream,
    ("array", "array"): _buffer,
    ("builtins", "bytearray"): _buffer,
    ("logging", "Logger"): _logger,
    ("logging", "RootLogger"): _logger,
    ("numpy", "ndarray"): _buffer,
    ("sqlite3", "Connection"): _database,
}


class Ambient:
    """State of the whole process, with the names by which code gets at it."""

    def __init__(self, look: Callable[[], object], *names: str) -> None:
        self._look = look
        self.names = names

    def look(self) -> object:
        return self._look()


AMBIENT = (
    Ambient(_variables, "environ", "getenv"),
    Ambient(_loggers, "getLogger", "basicConfig"),
    Ambient(_count, "Thread", "Timer"),
    Ambient(vars(builtins).__len__, "builtins"),
    Ambient(lambda: _made_modules(len(sys.modules)), "modules"),
)


def glimpse_of(kind: type) -> Callable[[Any], object] | None:
    """A subclass may run the project's code, so only the types themselves are looked into."""
    return Ambient.look if kind is Ambient else _BY_TYPE.get((str(kind.__module__), kind.__name__))
