"""A warm parent. It holds pytest, its plugins and installed modules, but none of the project, and forks for runs."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from .channel import Channel
from .ledger import Ledger
from .preloading import Preloader
from .spare import Spare


class Parent:
    def __init__(self, channel: Channel, ledger: Ledger, preloader: Preloader) -> None:
        self._channel = channel
        self._ledger = ledger
        self._preloader = preloader
        self._children: set[int] = set()
        self._spare: Spare | None = None
        # Those that a run is to have.
        self._handlers: dict[signal.Signals, Any] = {}
        # What all that is loaded has depended on.
        self._variables: set[str | None] = set()
        self._paths: dict[str, object] = {}
        self._stems: dict[str, set[str]] = {}
        self._names: dict[str, set[str]] = {}

    def serve(self) -> list[str]:
        """Returns only in a child, with the run's arguments."""
        self._handlers = {
            signal.SIGCHLD: signal.signal(signal.SIGCHLD, lambda *_: self._reap()),
            # The daemon interrupts a parent that it no longer wants.
            signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: self._leave()),
        }
        unobserved = self._ledger.unobserved
        while order := self._channel.receive_or_none():
            if order == "rest":
                run = None if self._spare else unobserved(self._fork, True)
            elif "preload" in order:
                self._release_spare(None)
                run = unobserved(self._fork, True) if self._preload(order["preload"]) else None
            elif reason := unobserved(self._why_stale, order["fork"]):
                run = None
                self._channel.send({"refused": reason})
            else:
                run = unobserved(self._start_run, order["fork"])
            if run:
                unobserved(self._become_run, run)
                return list(run["arguments"])
        return self._leave()

    def _preload(self, lessons: dict[str, Any]) -> bool:
        if not self._holds_the_project():
            self._preloader.preload(lessons)
        if self._holds_the_project() or threading.active_count() > 1:
            self._channel.send({"refused": "a plugin is the project's own code, or has started a thread"})
            return False
        self._ledger.unobserved(self._take_stock)
        gc.collect()
        gc.freeze()
        self._channel.send("ready")
        return True

    def _holds_the_project(self) -> bool:
        return any(kind == "compiled" for _, (kind, _) in self._ledger.unsent)

    def _take_stock(self) -> None:
        for _, (kind, value) in self._ledger.unsent:
            if kind in ("variable", "environment"):
                self._variables.add(value)
            elif kind in ("read", "looked", "listed", "tree"):
                self._paths.setdefault(value, _signature(value, kind == "looked"))
            elif kind == "candidate":
                self._stems.setdefault(value[0], set()).add(value[1])
        for folder in self._stems.keys() - self._names.keys():
            self._names[folder] = _names_in(folder)

    def _why_stale(self, order: dict[str, Any]) -> str | None:
        changed = sorted(self._variables & order["variables"].keys())
        changed += ["the environment"] if None in self._variables and order["differs"] else []
        changed += [path for path, was in self._paths.items() if _signature(path, isinstance(was, int)) != was]
        for folder, stems in self._stems.items():
            changed += [name for name in _names_in(folder) ^ self._names[folder] if name.partition(".")[0] in stems]
        return f"{changed[0]} has changed" if changed else None

    def _fork(self, has_time: bool) -> dict[str, Any] | None:
        """Makes a spare. In that, it returns once there is an order, and with it."""
        with self._signals_held():
            spare = Spare()
            if spare.process:
                self._spare = spare
                self._children.add(spare.process)
                return None
            for number, handler in self._handlers.items():
                signal.signal(number, handler)
        return spare.wait(has_time)

    def _start_run(self, order: dict[str, Any]) -> dict[str, Any] | None:
        while True:
            if self._spare is None and (run := self._fork(False)):
                return run
            # The daemon must hear of a child before it hears of its end.
            with self._signals_held():
                if child := self._release_spare(order):
                    self._channel.send({"forked": child})
                    return None

    def _release_spare(self, order: dict[str, Any] | None) -> int | None:
        spare, self._spare = self._spare, None
        return spare.process if spare and spare.send(order) else None

    @contextmanager
    def _signals_held(self) -> Iterator[None]:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, self._handlers)
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _become_run(self, order: dict[str, Any]) -> None:
        os.nice(order["niceness"])
        output = os.open(order["output"], os.O_WRONLY)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        for name, value in order["variables"].items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        self._channel.reconnect()
        self._preloader.watch_variables()
        # A finder remembers its folder's names for as long as the folder's time is the same.
        for folder in self._stems:
            sys.path_importer_cache.pop(folder, None)
        if temporary := sys.modules.get("tempfile"):
            temporary.tempdir = None  # type: ignore[attr-defined]
        if generator := sys.modules.get("numpy.random"):
            generator.seed()

    def _reap(self) -> None:
        for child in list(self._children):
            with suppress(ChildProcessError):
                ended, status = os.waitpid(child, os.WNOHANG)
                if ended:
                    self._children.discard(child)
                    self._channel.send({"exited": (child, status)})

    def _leave(self) -> NoReturn:
        for child in self._children:
            with suppress(OSError):
                os.killpg(child, signal.SIGKILL)
        os._exit(0)


def leave_quickly(channel: Channel, code: object) -> NoReturn:
    """Ends a forked run as Python would, but without freeing all that the parent has loaded, object by object."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    status = code if isinstance(code, int) else int(code is not None)
    # The system takes a while to clear the process away, and only then would the parent know.
    channel.send({"leaving": status & 0xFF})
    os._exit(status)


def _signature(path: str, only_kind: bool) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return 0 if only_kind else None
    return found.st_mode if only_kind else (found.st_ino, found.st_size, found.st_ctime_ns)


def _names_in(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()
