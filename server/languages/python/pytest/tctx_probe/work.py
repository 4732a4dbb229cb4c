"""Credits each function that ran to a test, a fixture or a module, and to whoever later uses what it left behind."""

from __future__ import annotations

import gc
import sys
from _thread import get_ident
from collections.abc import Iterable
from functools import wraps
from itertools import count
from os import getpid
from types import CodeType, FrameType, ModuleType
from typing import Any

from .cells import Cell
from .entries import address
from .functions import Functions, key_of
from .lasting import Lasting, entries_of
from .ledger import Ledger
from .methods import imports_of
from .patches import attribute
from .places import PROCESS, Scope
from .surveys import Place


class Stretch:
    """The time in which one scope is being worked on, without that of the scopes which begin meanwhile."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.ran: frozenset[int] = frozenset()
        # What else leads to lasting state: code that is no function, and the values of fixtures.
        self.entries: set[Any] = set()
        self.cells: list[Cell] = []
        # For each cell that it has changed: the address of the value that it replaced, and the changer before it.
        self.replaced: dict[Cell, tuple[int | None, Any]] = {}
        # Stands for what its functions import.
        self.imports: Scope | None = None
        # For a module that is loading: the frame that runs it, its thread, and the module.
        self.loading: tuple[FrameType | None, int, Any] | None = None


class Work:
    def __init__(self, ledger: Ledger, functions: Functions) -> None:
        self._ledger = ledger
        self._functions = functions
        self._lasting = Lasting(ledger, functions)
        self._stack = [Stretch(PROCESS)]
        self._fixtures: dict[Scope, Cell] = {}
        self._sets: dict[frozenset[int], Scope] = {}
        self._serial = count()
        self._last_kind = ""
        # Test files in which one test was seen to use what another had left.
        self.sharing: set[str] = set()
        # The import statements in functions that have run in this stretch.
        self.statements: set[tuple[Any, ...]] = set()
        ledger.on_switch = self._switch
        collect = gc.collect

        # A test that asks for a collection may be about to check that something has gone.
        @wraps(collect)
        def let_go_and_collect(*arguments: Any, **keywords: Any) -> int:
            if len(self._stack) > 1:
                ledger.keep_books(self._let_go)
            return collect(*arguments, **keywords)

        gc.collect = let_go_and_collect

    def _let_go(self) -> None:
        self._end_modules(sys._getframe())
        self.settle()
        self._lasting.let_go()

    def _switch(self, scope: Scope | None) -> None:
        if scope is not None:
            self._begin(Stretch(scope))
            return
        while self._stack[-1].loading:
            self._end_module(is_prompt=False)
        self.settle()
        self._stack.pop()

    def _begin(self, stretch: Stretch) -> None:
        if started := self._functions.take():
            self._settle(started)
        if len(self._stack) == 1:
            self._stack[0] = Stretch(PROCESS)
            if self._last_kind != "test":
                self._lasting.accept_ambient()
            self._last_kind = stretch.scope[0]
        self.statements.clear()
        self._stack.append(stretch)

    def importers(self, frame: FrameType | None) -> list[Scope]:
        """The scopes that an import in this frame counts for, if it is that of a function whose calls are seen."""
        if frame is None or not self._functions.is_watched(code := frame.f_code):
            return []
        # Once a package's `__getattr__` has imported a member, nobody calls it for that again.
        is_loader = code.co_name == "__getattr__" and code.co_filename.endswith("__init__.py")
        if is_loader or self._lasting.answers.is_kept_by(self._functions.numbers[key_of(code)]):
            return []
        self.note_import(frame)
        stretch = self._stack[-1]
        if stretch.imports is None:
            stretch.imports = self._new_scope()
            self._ledger.add(stretch.scope, ("uses", stretch.imports))
        return [stretch.imports, imports_of(code)]

    def _new_scope(self) -> Scope:
        return "shared", f"work {getpid()} {next(self._serial)}"

    def run_snippet(self, code: CodeType) -> None:
        self._stack[-1].entries |= entries_of(code)

    def begin_module(self, frame: FrameType | None, code: CodeType, path: str) -> None:
        self._end_modules(frame)
        self._functions.load(code, path)
        module = next(
            (it for it in reversed(list(sys.modules.values())) if attribute(it, "__file__") == code.co_filename), None
        )
        stretch = Stretch(("module", path))
        stretch.loading, stretch.entries = (frame, get_ident(), module), set(entries_of(code))
        self._begin(stretch)

    def note_import(self, frame: FrameType | None) -> None:
        if self._stack[-1].loading:
            self._ledger.keep_books(self._end_modules, frame)

    def _end_modules(self, frame: FrameType | None) -> None:
        """Call after an import. No event tells that a module has loaded, but the frame that ran it has gone."""
        while (loading := self._stack[-1].loading) and loading[1] == get_ident():
            above = frame
            while above is not None and above is not loading[0]:
                above = above.f_back
            if above is not None:
                return
            self._end_module(is_prompt=True)

    def _end_module(self, is_prompt: bool) -> None:
        self.settle()
        stretch = self._stack.pop()
        if stretch.loading and isinstance(module := stretch.loading[2], ModuleType):
            self._lasting.adopt(module, attribute(module, "__file__"))
        # Its stretch may hold some of the work that came after it. A conftest.py counts only for the tests below it.
        if self._stack[-1].scope is not PROCESS or not is_prompt:
            self._ledger.add(self._stack[-1].scope, ("uses", stretch.scope))

    def keep_fixture(self, scope: Scope, value: object) -> None:
        self.drop_fixture(scope)
        self._fixtures[scope] = self._lasting.hold(value)

    def drop_fixture(self, scope: Scope) -> None:
        if cell := self._fixtures.pop(scope, None):
            self._lasting.release(cell)

    def use_fixtures(self, scopes: Iterable[Scope]) -> None:
        self._stack[-1].cells += [self._fixtures[scope] for scope in scopes if scope in self._fixtures]

    def settle(self) -> None:
        self.statements.clear()
        self._settle(self._functions.take())

    def _settle(self, started: set[int]) -> None:
        stretch, ledger, lasting = self._stack[-1], self._ledger, self._lasting
        if new := started - stretch.ran:
            stretch.ran |= new
            self._credit(stretch.scope, stretch.ran if stretch.scope[0] == "test" else frozenset(new))
            lasting.answers.settle(stretch.scope, stretch.ran)
        read, stored = lasting.take_entries()
        unwatched = self._functions.unwatched
        survey = lasting.survey(stretch.ran | unwatched if unwatched and stretch.scope is not PROCESS else stretch.ran)
        others = lasting.reach(stretch.entries, stretch.cells + read) - survey.places

        used = [cell for cell in survey.cells if cell.history]
        used += [place for place in others if type(place) is Cell and place.history]
        inherited = {cell.history for cell in used}
        for scope in inherited:
            ledger.add(stretch.scope, ("uses", scope))
        file = ledger.test_file if stretch.scope[0] == "test" else None
        for cell in used:
            if cell.changer and cell.changer[1] == file and cell.changer[0] != stretch.scope:
                ledger.add(stretch.scope, ("uses", cell.changer[0]))
                # A memo is filled and read by the same function, so a test would fare alike alone.
                if cell.changer[2].isdisjoint(stretch.ran):
                    self.sharing.add(cell.changer[1])

        places = [*survey.in_doubt(), *others]
        changed = [cell for place in places if not place.is_as_it_was() for cell in lasting.changed(place)]
        changed += stored
        if changed:
            self._pass_on(stretch, changed, inherited, file)

    def _credit(self, scope: Scope, functions: frozenset[int]) -> None:
        """Many tests run the very same functions, so each set is sent once."""
        known = self._sets.get(functions)
        if known is None:
            known = self._sets[functions] = self._new_scope()
            self._ledger.unsent.append((known, ("ran", list(functions))))
        self._ledger.unsent.append((scope, ("uses", known)))

    def _pass_on(self, stretch: Stretch, changed: list[Cell], inherited: set[Any], file: str | None) -> None:
        """Any of the stretch's work may be in these cells, but for the tests' own: no other test would repeat that."""
        history = self._new_scope()
        self._credit(history, stretch.ran - self._functions.tests)
        for scope in {stretch.imports, *inherited, *(cell.history for cell in changed)} - {None}:
            self._ledger.add(history, ("uses", scope))
        for cell in changed:
            cell.history = history
            former, cell.former = cell.former, None
            original, changer = stretch.replaced.setdefault(cell, (former, cell.changer))
            # A look in the middle of a test has seen a patch, which is now undone.
            if former is not None and original == address(cell.value):
                cell.changer = changer
            elif file and self._lasting.is_plain(cell):
                cell.changer = (stretch.scope, file, {it for it in stretch.ran if self._leads_to(it, cell)})

    def _leads_to(self, number: int, place: Place) -> bool:
        return place in self._lasting.plan(number)
