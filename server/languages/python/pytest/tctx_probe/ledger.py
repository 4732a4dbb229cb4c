"""Collects observations, and decides from the stack whose they are."""

from __future__ import annotations

from _thread import get_ident
from collections.abc import Callable, Iterable
from sys import _getframe
from types import FrameType
from typing import Any

from .memos import Memos
from .places import DISPATCH, IMPORTER, LOADER, MODULE, PACKAGE, PROCESS, SNIPPET, TESTS, Places, Scope

Observation = tuple[str, Any]

# What is observed. It decides how far an observation spreads.
IMPORT = 0
READ = 1
# This makes a footprint much wider, so it spreads only to code that is seen to keep state.
WIDE = 2

# Libraries that read a file once and keep it, so that it counts for all who import them.
_KEEPING_LIBRARIES = {("shared", name) for name in ("gettext", "mimetypes", "zoneinfo")}


class Ledger:
    def __init__(self, places: Places) -> None:
        self.places = places
        # What pytest is working on: the last is a test, a shared fixture, a file's listing or the process.
        self.scopes: list[Scope] = [PROCESS]
        self._memos = Memos()
        self._seen: set[tuple[Scope, Observation]] = set()
        self._unsent: list[tuple[Scope, Observation]] = []
        self._busy: set[int] = set()
        self._handlers: dict[str, Callable[..., None]] = {}

    def add(self, scope: Scope, observation: Observation) -> None:
        entry = (scope, observation)
        if entry not in self._seen:
            self._seen.add(entry)
            self._unsent.append(entry)

    def add_all(self, scopes: Iterable[Scope], observation: Observation) -> None:
        for scope in scopes:
            if (scope, observation) not in self._seen:
                self.add(scope, observation)

    def take(self) -> dict[str, Any]:
        """The message that holds what has not been sent yet."""
        # Another thread may be appending.
        unsent = self._unsent[:]
        del self._unsent[: len(unsent)]
        return {
            "observed": [
                ({scope[0]: scope[1]}, {kind: {value[0]: value[1]} if kind == "uses" else value})
                for scope, (kind, value) in unsent
            ]
        }

    def on(self, event: str, handler: Callable[..., None]) -> None:
        """Calls the handler, as `observe` does, with the arguments of an audit event."""
        self._handlers[event] = handler

    def audit_hook(self) -> Callable[[str, tuple[Any, ...]], None]:
        handlers, observe = self._handlers, self.observe

        # Python calls this for every `id()` and frame access, so it does as little as it can.
        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                observe(handlers[event], *arguments)

        return hook

    def observe(self, handler: Callable[..., None], *arguments: Any) -> None:
        """Calls a handler with the frame that called our caller. It is not observed itself and cannot fail a test."""
        thread = get_ident()
        if thread in self._busy:
            return
        self._busy.add(thread)
        try:
            handler(_getframe(1).f_back, *arguments)
        except (TypeError, ValueError, FileNotFoundError):
            # Arguments that name nothing, or a working folder that is gone: the observed call fails on its own.
            pass
        except Exception as error:
            self.add(self.scopes[-1], ("lost", type(error).__name__))
        finally:
            self._busy.discard(thread)

    def holders(self, frame: FrameType | None, weight: int) -> list[Scope]:
        """The scopes that depend on what this frame is doing. There are none if pytest does it for itself.

        A module or package that reads or imports something may keep the result, so that counts for all its users: later
        tests reach the module, though they never repeat the work. Whatever else happens while a module loads counts for
        that module. The rest counts for the current scope, and for any code on the stack that is seen to keep state.
        """
        known, classify = self.places.code, self.places.classify
        found: list[Scope] = []
        owner: Scope | None = None
        acting = False
        while frame is not None:
            code = frame.f_code
            kind, scope = known.get(code.co_filename) or classify(code.co_filename)
            if kind == DISPATCH:
                if not acting and weight != IMPORT:
                    return found
                break
            if scope is not None and code.co_name == "<module>":
                return [*found, scope]
            if kind >= PACKAGE:
                if scope is not None and owner is None:
                    owner = scope
                    if kind != TESTS and weight != WIDE:
                        if self.scopes[-1] is not PROCESS:
                            self.add(self.scopes[-1], ("uses", owner))
                        return [owner]
                if owner is not None and self._memos.keeps_state(
                    frame, code, any_object=weight != WIDE and kind == TESTS
                ):
                    found += (owner, scope) if kind in (MODULE, TESTS) and scope else (owner,)
                acting = True
            elif not acting:
                if kind == LOADER or (kind == IMPORTER and weight != IMPORT and code.co_name != "get_data"):
                    return found
                if weight == READ and scope and scope in _KEEPING_LIBRARIES:
                    return [scope]
            frame = frame.f_back
        found.append(self.scopes[-1])
        return found

    def site(self, frame: FrameType | None) -> tuple[str, int] | None:
        """The project's line that is nearest to this frame. There is none if an installed package acts on its own."""
        while frame is not None:
            code = frame.f_code
            kind, scope = self.places.classify(code.co_filename)
            if kind in (MODULE, TESTS) and scope:
                return scope[1], frame.f_lineno or 1
            if kind == PACKAGE and code.co_name == "<module>":
                return None
            if kind == DISPATCH:
                break
            frame = frame.f_back
        return None if self.scopes[-1] == PROCESS else ("", 0)


def module_name(frame: FrameType | None) -> str:
    return frame.f_globals.get("__name__") or "" if frame else ""
