"""Collects observations, and decides from the stack whose they are."""

from __future__ import annotations

from _thread import RLock, get_ident
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from inspect import CO_NESTED
from os import register_at_fork
from sys import _getframe
from types import CodeType, FrameType, FunctionType
from typing import Any, cast

from .memos import Memos
from .places import DISPATCH, IMPORTER, LOADER, MODULE, PACKAGE, PROCESS, TESTS, Places, Scope

Observation = tuple[str, Any]

# What is observed. It decides how far an observation spreads.
IMPORT = 0
READ = 1
# This makes a footprint much wider, so it spreads only to code that is seen to keep state.
WIDE = 2

# Libraries that read a file once and keep it, so that it counts for all who import them.
_KEEPING_LIBRARIES = {("shared", name) for name in ("gettext", "mimetypes", "zoneinfo")}
# What installed plugins read for their closing reports decides no verdict.
CLOSING: Scope = ("shared", "closing reports")


class Ledger:
    def __init__(self, places: Places) -> None:
        self.places = places
        # What pytest is working on: the last is a test, a shared fixture, a file's listing or the process.
        self.scopes: list[Scope] = [PROCESS]
        # The running test's file, and its fixtures that outlive it, by the file that defines each.
        self.test_file: str | None = None
        self.lasting_fixtures: list[tuple[str, Scope]] = []
        self._redirects: dict[tuple[int, Scope, int], Scope] = {}
        self._memos = Memos()
        self._seen: set[tuple[Scope, Observation]] = set()
        self.unsent: list[tuple[Scope, Observation]] = []
        self._busy: set[int] = set()
        self._books = cast(Any, RLock())
        register_at_fork(after_in_child=self._books._at_fork_reinit)
        self._main_thread = get_ident()
        self._handlers: dict[str, Callable[..., None]] = {}
        self._attribute_handlers: dict[str, Callable[..., None]] = {}
        # Is called with the scope that begins, or with None when the last one ends.
        self.on_switch: Callable[..., None] = lambda *_: None

    def enter(self, scope: Scope) -> None:
        self.keep_books(self.on_switch, scope)
        self.scopes.append(scope)

    def leave(self) -> None:
        self.keep_books(self.on_switch, None)
        self.scopes.pop()

    @contextmanager
    def within(self, scope: Scope) -> Iterator[None]:
        """For code that any thread may run. Only pytest's own can change the scope."""
        is_own = get_ident() == self._main_thread
        if is_own:
            self.enter(scope)
        try:
            yield
        finally:
            if is_own:
                self.leave()

    def add(self, scope: Scope, observation: Observation) -> None:
        entry = (scope, observation)
        if entry not in self._seen:
            self._seen.add(entry)
            self.unsent.append(entry)

    def add_all(self, scopes: Iterable[Scope], observation: Observation) -> None:
        for scope in scopes:
            if (scope, observation) not in self._seen:
                self.add(scope, observation)

    def take(self) -> dict[str, Any]:
        """The message that holds what has not been sent yet."""
        # Another thread may be appending.
        unsent = self.unsent[:]
        del self.unsent[: len(unsent)]
        return {
            "observed": [
                ({scope[0]: scope[1]}, {kind: {value[0]: value[1]} if kind == "uses" else value})
                for scope, (kind, value) in unsent
            ]
        }

    def on(self, event: str, handler: Callable[..., None]) -> None:
        """Calls the handler, as `observe` does, with the arguments of an audit event."""
        self._handlers[event] = handler

    def on_attribute(self, name: str, handler: Callable[..., None]) -> None:
        """The same with a function and the name, when an audited attribute of a project's function may be read."""
        self._attribute_handlers[name] = handler

    def audit_hook(self) -> Callable[[str, tuple[Any, ...]], None]:
        handlers, attributes, observe = self._handlers, self._attribute_handlers, self.observe
        known, busy = self.places.code, self._busy

        # Python calls this for every `id()` and frame access, so it does as little as it can.
        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                observe(handlers[event], *arguments)
            elif event == "object.__getattr__" and type(function := arguments[0]) is FunctionType:
                # pytest inspects its own functions several times for each test.
                file = function.__globals__.get("__file__")
                is_foreign = type(file) is str and file in known and known[file][0] <= PACKAGE
                if not is_foreign and arguments[1] in attributes and get_ident() not in busy:
                    observe(attributes[arguments[1]], *arguments)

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

    def keep_books(self, handler: Callable[..., None], *arguments: Any) -> None:
        """Like `observe`, for a handler that has no right to fail. Without it, no later test can be trusted either."""
        thread = get_ident()
        was_busy = thread in self._busy
        self._busy.add(thread)
        try:
            with self._books:
                handler(*arguments)
        except Exception as error:
            self.add(PROCESS, ("lost", type(error).__name__))
        finally:
            if not was_busy:
                self._busy.discard(thread)

    def unobserved(self, function: Callable[..., Any], *arguments: Any) -> Any:
        thread = get_ident()
        self._busy.add(thread)
        try:
            return function(*arguments)
        finally:
            self._busy.discard(thread)

    @contextmanager
    def redirect(self, package: Scope, scope: Scope, weights: tuple[int, ...]) -> Iterator[None]:
        """Meanwhile, what would count for all who use the package counts for the scope."""
        keys = [(get_ident(), package, weight) for weight in weights]
        outer = {key: self._redirects[key] for key in keys if key in self._redirects}
        self._redirects.update(dict.fromkeys(keys, scope))
        try:
            yield
        finally:
            for key in keys:
                del self._redirects[key]
            self._redirects.update(outer)

    def holders_beyond(self, frame: FrameType | None, package: Scope) -> list[Scope]:
        """The current scope, and whoever called into the package, who may keep what it returns."""
        found = [self.scopes[-1]]
        while frame is not None:
            kind, scope = self.places.classify(frame.f_code.co_filename)
            if kind == DISPATCH or (kind >= PACKAGE and scope != package):
                break
            frame = frame.f_back
        return found + (self.holders(frame, WIDE) if frame else [])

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
                    if kind == TESTS:
                        found += self._keepers_of(code)
                    elif weight != WIDE:
                        if self._redirects:
                            owner = self._redirects.get((get_ident(), owner, weight), owner)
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
        is_own_hook = self.scopes[-1] is CLOSING and owner is not None and owner[0] == "module"
        found.append(PROCESS if is_own_hook else self.scopes[-1])
        return found

    def _keepers_of(self, code: CodeType) -> list[Scope]:
        """A method or a closure may be part of what a fixture beside it has handed out, and remember its answer."""
        is_method = code.co_argcount and code.co_varnames[0] == "self"
        if not (is_method or code.co_flags & CO_NESTED) or code.co_name.startswith(("test", "<")):
            return []
        return [scope for file, scope in self.lasting_fixtures if file == code.co_filename]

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
