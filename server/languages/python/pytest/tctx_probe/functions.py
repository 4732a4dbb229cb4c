"""Numbers the project's functions, and tells which of them have started."""

from __future__ import annotations

import sys
from _thread import _count, get_ident
from collections.abc import Iterator
from inspect import CO_OPTIMIZED
from sys import _current_frames
from types import CodeType, FrameType, FunctionType
from typing import Any

from . import marks
from .ledger import Ledger, module_name
from .monitoring import Key, Monitor
from .patches import attribute
from .places import DISPATCH, LIBRARY, MODULE, PROCESS, TESTS

# These take from a function's code only its parameters, its flags and its place.
_SIGNATURE_READERS = {"inspect", "asyncio", "unittest", "mock", "functools", "typing", "dataclasses", "doctest"}
_SIGNATURE = {"co_argcount", "co_filename", "co_firstlineno", "co_flags", "co_name", "co_qualname", "co_varnames"}
_SUBSTANCE = {"co_code", "co_consts", "co_names", "replace", "FunctionType", "CodeType", "dumps"}


def is_function(code: CodeType) -> bool:
    """A class's body and a comprehension run as part of the code around them."""
    name = code.co_name
    return bool(code.co_flags & CO_OPTIMIZED) and (name == "<lambda>" or name[:1] != "<") and name != "__annotate__"


def inner_code(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is CodeType]


def key_of(code: CodeType) -> Key:
    return code.co_filename, code.co_firstlineno, code.co_name


class Functions:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._places = ledger.places
        # By number, as they were compiled.
        self.code: list[CodeType] = []
        self.numbers: dict[Key, int] = {}
        # The tests, and the functions within them.
        self.tests: set[int] = set()
        # Those that may run at any time without a word.
        self.unwatched: set[int] = set()
        self._files: set[str] = set()
        self._notes = marks.Notes()
        self._monitor = Monitor.start()
        self._is_lost = False

        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            ledger.on_attribute(name, self._inspect)
        for event in ("sys.settrace", "sys.setprofile", "sys.addaudithook", "sys.monitoring.register_callback"):
            ledger.on(event, self._start_tracing)
        for module in list(sys.modules.values()):
            if isinstance(file := attribute(module, "__file__"), str) and (path := self._path_of(file)):
                ledger.add(("module", path), ("unwatched", path))

    def _path_of(self, filename: str) -> str | None:
        kind, scope = self._places.classify(filename)
        return scope[1] if kind in (MODULE, TESTS) and scope else None

    def prepare(self, code: CodeType) -> CodeType:
        """What to run in place of a module's code."""
        path = self._path_of(code.co_filename)
        if not (marks.IS_POSSIBLE and path):
            return code
        self._number(code, path)
        return self._marked(code)

    def _marked(self, code: CodeType) -> CodeType:
        constants = tuple([self._marked(it) if type(it) is CodeType else it for it in code.co_consts])
        if is_function(code):
            return marks.marked(code, constants, self._notes, self.numbers[key_of(code)])
        return code.replace(co_consts=constants)

    def load(self, code: CodeType, path: str) -> None:
        """Call just before a module's code runs."""
        functions = self._number(code, path)
        if self._monitor and not self._is_lost:
            for function in functions:
                self._monitor.watch(function)
        elif not all(function.co_consts and function.co_consts[-1] is self._notes for function in functions):
            self._ledger.add(("module", path), ("unwatched", path))
            self.unwatched.update(self.numbers[key_of(function)] for function in functions)

    def _number(self, code: CodeType, path: str) -> list[CodeType]:
        functions, lines = [], []
        holds_tests = self._places.classify(code.co_filename)[0] == TESTS
        for function, outermost in _functions_in(code, None):
            functions.append(function)
            if self.numbers.setdefault(key_of(function), len(self.code)) == len(self.code):
                if holds_tests and outermost and outermost.co_name.startswith("test"):
                    self.tests.add(len(self.code))
                self.code.append(function)
                lines.append(outermost and outermost.co_firstlineno)
        if lines or path not in self._files:
            self._files.add(path)
            self._ledger.unsent.append((("module", path), ("functions", (path, lines))))
        return functions

    def is_watched(self, code: CodeType) -> bool:
        number = self.numbers.get(key_of(code))
        return number is not None and number not in self.unwatched and not self._is_lost

    def take(self) -> set[int]:
        """Those that have started since the last call, or are running on another thread.

        The complement of a number means that the function's defaults were read.
        """
        notes = self._notes
        started = {notes.popitem()[0] for _ in range(len(notes))} if _count() else _emptied(notes)
        if self._monitor and not self._is_lost:
            self._is_lost = not self._monitor.is_intact()
            if self._is_lost:
                self._lose(PROCESS)
            else:
                started.update(map(self.numbers.__getitem__, self._monitor.take()))
        for thread, top in _current_frames().items() if _count() else ():
            frame: FrameType | None = None if thread == get_ident() else top
            while frame is not None:
                if (number := self.numbers.get(key_of(frame.f_code))) is not None:
                    started.add(number)
                frame = frame.f_back
        return started

    def _lose(self, scope: Any) -> None:
        for path in self._files:
            self._ledger.add(scope, ("unwatched", path))

    def _start_tracing(self, frame: FrameType | None, *_: object) -> None:
        """The interpreter reports nothing of what runs within a tracer, which may be the project's own."""
        is_own = frame is not None and (self._path_of(frame.f_code.co_filename) or module_name(frame) == "threading")
        if self._monitor and is_own:
            self._lose(self._ledger.scopes[-1])

    def _inspect(self, frame: FrameType | None, function: FunctionType, name: str) -> None:
        code = function.__code__
        # Once its file has been classified, the audit hook passes over an installed function by itself.
        number = self.numbers.get(key_of(code)) if self._path_of(code.co_filename) else None
        if number is None or frame is None:
            return
        if name != "__code__":
            if getattr(function, name):
                self._notes[~number] = number
        elif not self._reads_signature(frame):
            self._notes[number] = number
            # Whoever compiles or copies the code must get it as it was, and its calls can no longer be seen.
            original = self.code[number]
            if code.co_consts and code.co_consts[-1] is self._notes and code.co_names == original.co_names:
                function.__code__ = original
                self.unwatched.add(number)
                self._ledger.add(("module", self._path_of(code.co_filename)), ("ran", (number,)))

    def _reads_signature(self, frame: FrameType) -> bool:
        names = frame.f_code.co_names
        return (
            module_name(frame).partition(".")[0] in _SIGNATURE_READERS
            or self._places.classify(frame.f_code.co_filename) in ((LIBRARY, PROCESS), (DISPATCH, PROCESS))
            or (not _SIGNATURE.isdisjoint(names) and _SUBSTANCE.isdisjoint(names))
        )


def _emptied(notes: marks.Notes) -> set[int]:
    numbers = set(notes)
    notes.clear()
    return numbers


def _functions_in(code: CodeType, outermost: CodeType | None) -> Iterator[tuple[CodeType, CodeType | None]]:
    """Each with the outermost `def` that it is part of."""
    for inner in inner_code(code):
        around = outermost
        if is_function(inner):
            around = outermost or (None if inner.co_name == "<lambda>" else inner)
            yield inner, around
        yield from _functions_in(inner, around)
