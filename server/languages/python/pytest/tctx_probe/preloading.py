"""Imports installed modules ahead of the runs, and tells whether a run may then differ from a cold one."""

from __future__ import annotations

import os
import signal
import sys
import threading
import warnings
from importlib import import_module
from types import CodeType
from typing import Any

from .imports import Imports
from .ledger import Ledger
from .lessons import Lessons
from .places import MODULE, TESTS

_IMPORT_SECONDS = 60
# These do not survive a fork: they hold a device, a connection to a display, or threads that no handler restarts.
_UNSAFE_TO_FORK = {
    "grpc",
    "jax",
    "jaxlib",
    "tensorflow",
    "polars",
    "pyarrow",
    "duckdb",
    "cupy",
    "tkinter",
    "objc",
    "gi",
}
# These must come before what they patch.
_PATCHERS = {"gevent.monkey", "eventlet"}
_UNSAFE_EVENTS = {"socket.connect", "socket.bind", "os.fork", "sqlite3.connect", "_thread.start_new_thread"}


class Preloader:
    def __init__(self, ledger: Ledger, imports: Imports, lessons: Lessons, rewriter: Any) -> None:
        self._ledger = ledger
        self._imports = imports
        self._lessons = lessons
        self._rewriter = rewriter
        self._rewritten = set(getattr(rewriter, "_must_rewrite", ()))
        self._before = set(sys.modules)
        self._refused: set[str] = set()
        # The names that a preloaded module has looked for in vain.
        self._missing_before = imports.missing_names()
        self._missing: set[str] = set()
        self._taught: dict[str, list[str]] = {}
        self._preloaded: set[str] = set()
        # Those that the preloaded modules have read, with the values that they found.
        self._variables: dict[str, str | None] = {}
        self._changed: set[str] = set()

    def preload(self, lessons: dict[str, Any]) -> None:
        """A scout goes first, since an import cannot be undone. It stops at a module that must be left out."""
        self._taught = lessons["imports"]
        start = len(self._ledger.unsent)
        self._ledger.enter(("shared", "preloading"))
        pending = lessons["modules"]
        while pending := [it for it in pending if it[0] not in sys.modules and it[0] not in self._refused]:
            count = self._scout(pending, lessons)
            for name, _ in pending[:count]:
                # pytest drops the filters that a module adds while tests are collected.
                with warnings.catch_warnings():
                    import_module(name)
            self._refused.update(name for name, _ in pending[count : count + 1])
            pending = pending[count + 1 :]
        self._ledger.leave()
        read = [name for _, (kind, name) in self._ledger.unsent[start:] if kind == "variable"]
        self._variables.update((name, self._ledger.unobserved(os.environ.get, name)) for name in read)
        self._preloaded = sys.modules.keys() - self._before
        self._missing = self._imports.missing_names() - self._missing_before
        self._lessons.start()

    def _scout(self, modules: list[Any], lessons: dict[str, Any]) -> int:
        """How many of the modules, from the first, are safe."""
        reader, writer = os.pipe()
        scout = self._ledger.unobserved(os.fork)
        if scout == 0:
            try:
                self._try_each(modules, lessons, writer)
            finally:
                os._exit(0)
        os.close(writer)
        os.waitpid(scout, 0)
        os.set_blocking(reader, False)
        with open(reader, "rb") as progress:
            return len(progress.read() or b"")

    def _try_each(self, modules: list[Any], lessons: dict[str, Any], progress: int) -> None:
        ledger, avoided = self._ledger, {*_UNSAFE_TO_FORK, *_PATCHERS, *lessons["avoided_modules"]}

        def stop_in_time(event: str, arguments: tuple[Any, ...]) -> None:
            if event == "exec" and isinstance(arguments[0], CodeType):
                if ledger.places.classify(arguments[0].co_filename)[0] in (MODULE, TESTS):
                    os._exit(0)
            elif event in _UNSAFE_EVENTS or (event == "import" and arguments[0] in avoided):
                os._exit(0)

        def is_safe(kind: str, value: Any, is_late: bool) -> bool:
            """Once tests run it is too late to start again, so a late module must not rest on what they change."""
            if kind == "variable":
                return not is_late and value not in lessons["avoided_variables"]
            if kind in ("read", "looked", "listed"):
                return not is_late and not f"{value}/".startswith(ledger.places.root)
            return kind in ("uses", "candidate", "native")

        sys.addaudithook(stop_in_time)
        # A pipe that nobody reads holds this many bytes on every system.
        for name, is_late in modules[:8192]:
            start = len(ledger.unsent)
            signal.alarm(_IMPORT_SECONDS)
            with warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always")
                import_module(name)
            observed = all(is_safe(kind, value, is_late) for _, (kind, value) in ledger.unsent[start:])
            if (
                warned
                or not observed
                or threading.active_count() > 1
                or not avoided.isdisjoint(sys.modules.keys() - self._before)
            ):
                return
            os.write(progress, b".")

    def watch_variables(self) -> None:
        """Call in a forked run. A variable may be set for an import and then put back."""

        def note(_: object, name: bytes, value: bytes | None = None) -> None:
            text = os.fsdecode(name)
            if text in self._variables and self._variables[text] != (None if value is None else os.fsdecode(value)):
                self._changed.add(text)

        self._ledger.on("os.putenv", note)
        self._ledger.on("os.unsetenv", note)

    def objection(self) -> dict[str, Any] | None:
        """Call before a forked run reports anything. If it is unfit, returns what the next parent is to avoid."""
        tops = {name for name in self._preloaded if "." not in name}
        modules = set(self._imports.look_again(tops | self._missing))
        rewritten = set(getattr(self._rewriter, "_must_rewrite", ())) - self._rewritten
        modules |= rewritten & self._preloaded
        if not _PATCHERS.isdisjoint(sys.modules.keys() - self._before):
            modules |= tops
        # What an import used to load could now be reached without it.
        now = self._lessons.imports
        is_lost = any(
            name in sys.modules and not now.get(name, {}).keys() >= set(names) for name, names in self._taught.items()
        )
        if modules or self._changed or is_lost:
            return {"avoided_modules": sorted(modules), "avoided_variables": sorted(self._changed)}
        return None
