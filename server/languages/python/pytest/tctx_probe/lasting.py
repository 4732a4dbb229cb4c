"""The state that outlives a test, in modules, classes, closures and caches, and which of it a function can get at."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from opcode import opmap
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .cells import Cell, is_leaf, keeps_attributes
from .entries import address, in_use
from .functions import Functions, inner_code, is_function, key_of
from .glimpses import AMBIENT
from .ledger import Ledger
from .methods import Answers, is_cached_property
from .patches import attribute
from .places import MODULE, TESTS
from .surveys import Namespace, Place, Survey

_MISSING = object()
_MAX_SURVEYS = 256
_STORE_ATTR, _STORE_GLOBAL = opmap["STORE_ATTR"], opmap["STORE_GLOBAL"]
_COMPUTED_ACCESS = {"getattr", "globals", "vars", "__dict__", "attrgetter", "methodcaller"}
_CLASS_ACCESS = {"type", "__class__", "setattr"}
# Python itself keeps these up.
_INTERNAL = {
    *("__abstractmethods__", "__annotate_func__", "__annotations__", "__annotations_cache__", "__builtins__"),
    *("__cached__", "__conditional_annotations__", "__loader__", "__slotnames__", "__spec__", "__warningregistry__"),
}


class Lasting:
    """Only what some running code names is looked at, so the cost follows the test and not the project."""

    def __init__(self, ledger: Ledger, functions: Functions) -> None:
        self.answers = Answers(ledger, functions, self._entries_of)
        self._places = ledger.places
        self._functions = functions
        self._owners: dict[int, Cell] = {}
        self._namespaces: dict[int, Namespace] = {}
        # By name, by the key of a function that is held, or by a way of access and a file.
        self._index: dict[Any, set[Place]] = {}
        self._entries: dict[int, frozenset[Any]] = {}
        self._plans: dict[int, frozenset[Place]] = {}
        # By the functions that can get at them, and by the places themselves.
        self._routes: dict[frozenset[int], frozenset[Place]] = {}
        self._surveys: dict[frozenset[Place], Survey] = {}
        # For each weak dictionary, by their addresses.
        self._values: dict[int, dict[int, Cell]] = {}
        self._ambient = [self.hold(it) for it in AMBIENT]
        self._index.update({name: {cell} for cell, it in zip(self._ambient, AMBIENT) for name in it.names})

    def accept_ambient(self) -> None:
        """What pytest and its plugins have changed is nobody's work."""
        for cell in self._ambient:
            self._fill(cell)

    def adopt(self, module: ModuleType, file: str) -> None:
        """Call once it has loaded."""
        namespace = self._namespace(module, file)
        self._enter(("globals", file), namespace)
        self._update(namespace)

    def let_go(self) -> None:
        """Of the modules that have been unloaded, and their classes, so that they can be freed."""
        modules = [it for it in self._namespaces.values() if isinstance(it.holder, ModuleType)]
        loaded = set(map(address, list(sys.modules.values())))
        files = {it.file for it in modules if address(it.holder) not in loaded}
        kept = loaded.union(*[map(address, it.known.values()) for it in modules if address(it.holder) in loaded])
        for place, namespace in list(self._namespaces.items()):
            if namespace.file in files and place not in kept:
                del self._namespaces[place]
                namespace.holder, namespace.variables, namespace.known = None, {}, {}
                rebound = Cell(None)
                self._enter(("globals", namespace.file), rebound)
                for cell in (rebound, *namespace.cells.values()):
                    cell.abandon()
                    self._fill(cell)

    def hold(self, value: object) -> Cell:
        cell = Cell(value)
        cell.fill(self._owners, self._is_own)
        self._enter_code(cell)
        return cell

    def release(self, cell: Cell) -> None:
        cell.value = None
        self._fill(cell)

    def take_entries(self) -> tuple[list[Cell], list[Cell]]:
        """The values of weak dictionaries that have been read since the last call, and those that have been stored."""
        read, stored = [], []
        while in_use:
            place, entries = in_use.popitem()
            cells = self._values.setdefault(place, {})
            seen, written, entries.read, entries.written = entries.read, entries.written, set(), set()
            read += [cells[it] for it in seen if it in cells]
            for value in entries.find(written | {it for it in seen if it not in cells} - {place}):
                if address(value) not in cells:
                    cells[address(value)] = self.hold(value)
                stored.append(cells[address(value)])
            if len(cells) > len(entries):
                for gone in cells.keys() - map(address, list(dict.values(entries))):
                    self.release(cells.pop(gone))
        return read, stored

    def is_plain(self, cell: Cell) -> bool:
        """Whether it is the project's own data. A library's object also changes for reasons of its own."""
        kind = type(cell.value)
        return not cell.is_cache and (kind.__module__ in ("builtins", "collections") or self._is_own(kind))

    def survey(self, numbers: frozenset[int]) -> Survey:
        """What some functions can get at."""
        places = self._routes.get(numbers)
        if places is None:
            places = self._routes[numbers] = frozenset().union(*map(self.plan, numbers))
        if places not in self._surveys:
            if len(self._surveys) >= _MAX_SURVEYS:
                self._surveys.clear()
            self._surveys[places] = Survey(places)
        return self._surveys[places]

    def _forget_plans(self) -> None:
        self._plans.clear()
        self._routes.clear()

    def plan(self, number: int) -> frozenset[Place]:
        """What a function can get at."""
        plan = self._plans.get(number)
        if plan is None:
            plan = self._plans[number] = frozenset(self.reach(self._entries_of(number), ()))
        return plan

    def _entries_of(self, number: int) -> frozenset[Any]:
        entries = self._entries.get(number)
        if entries is None:
            entries = self._entries[number] = entries_of(self._functions.code[number] if number >= 0 else None)
        return entries

    def reach(self, entries: Iterable[Any], cells: Iterable[Cell]) -> set[Place]:
        index = self._index
        found: set[Place] = set(cells).union(*[index[entry] for entry in entries if entry in index])
        pending = [place for place in found if type(place) is Cell and place.links]
        while pending:
            new = pending.pop().links - found
            found |= new
            pending += new
        return found

    def changed(self, place: Place) -> list[Cell]:
        """The cells here that have gained something since the last look."""
        if isinstance(place, Namespace):
            return self._update(place)
        if place.is_restless:
            return [place]
        has_gained = place.has_gained()
        self._fill(place)
        return [place] if has_gained else []

    def _update(self, namespace: Namespace) -> list[Cell]:
        """On the first look, a variable gets a cell only if its value can change."""
        self._surveys.clear()
        known, changed = namespace.known, []
        is_first, namespace.is_new, namespace.known = namespace.is_new, False, dict(namespace.variables)
        for name, value in namespace.known.items():
            old = known.get(name, _MISSING)
            if old is value or type(name) is not str or not self._may_be_state(name, value, is_first):
                continue
            if issubclass(type(value), (type, ModuleType)):
                self._name_namespace(name, value)
                # The import system binds a module in its package. Any other name for it is somebody's choice.
                if issubclass(type(value), ModuleType) and (
                    is_first or (old is _MISSING and self._is_member(namespace, name, value))
                ):
                    continue
            if is_first and (is_leaf(value) or (name.startswith("test") and type(value) is FunctionType)):
                continue
            if is_first and type(value) is FunctionType and issubclass(type(namespace.holder), ModuleType):
                self._name_function(name, value, namespace.file)
            cell = namespace.cells.get(name) or Cell(value)
            cell.value = value
            self._fill(cell)
            for key in self._functions.numbers.keys() & map(key_of, cell.code) if is_cached_property(value) else ():
                self.answers.add_property(name, self._functions.numbers[key])
            if not (is_first and cell.is_empty()):
                namespace.cells[name] = cell
                self._enter(name, cell)
                if cell.is_cache:
                    self._enter(("any" if name.startswith("__") else "computed", namespace.file), cell)
            if not is_first and not cell.is_count(old, value):
                cell.former = address(old)
                changed.append(cell)
        return changed

    def _is_member(self, package: Namespace, name: str, module: object) -> bool:
        return bool(attribute(module, "__name__") == f"{package.variables.get('__name__')}.{name}")

    def _may_be_state(self, name: str, value: object, is_first: bool) -> bool:
        """Most special names describe their holder. One that is a table, or is set later, may hold an answer."""
        if name in _INTERNAL or name.startswith("@"):
            return False
        if not (is_first and name.startswith("__") and name.endswith("__")):
            return True
        kind = type(value)
        return issubclass(kind, (FunctionType, dict, list, set)) or kind.__name__ == "_lru_cache_wrapper"

    def _name_function(self, name: str, function: FunctionType, file: str) -> None:
        """Code that names it may give it its first attribute."""
        if not keeps_attributes(function):
            namespace = self._namespace(function, file)
            namespace.is_new = False
            self._enter(("assigned", name), namespace)

    def _name_namespace(self, name: str, holder: Any) -> None:
        file = self._file_of(holder)
        if file is None:
            return
        namespace = self._namespaces.get(address(holder))
        if namespace is None:
            namespace = self._namespace(holder, file)
            if not isinstance(holder, ModuleType):
                # A method of a base or a metaclass may assign to `cls`.
                for related in filter(None, map(self._file_of, (*holder.__mro__, type(holder)))):
                    self._enter(("classes", related), namespace)
                self._update(namespace)
                # An enumeration hands out its members to code that does not name them.
                if members := namespace.cells.get("_member_map_"):
                    for routine in [key for base in holder.__mro__ if self._is_own(base) for key in vars(base)]:
                        if not routine.startswith("__") and routine not in members.value:
                            self._enter(routine, members)
        if issubclass(type(holder), ModuleType):
            self._enter(("assigned", name), namespace)
            return
        # Whoever names a class may hand it to code that keeps an answer on it.
        self._enter(name, namespace)
        # An enumeration answers from this table, which its `_missing_` may have added to.
        values = namespace.cells.get("_value2member_map_")
        if values and any("_missing_" in vars(base) for base in holder.__mro__ if self._is_own(base)):
            self._enter(name, values)

    def _namespace(self, holder: Any, file: str) -> Namespace:
        if address(holder) not in self._namespaces:
            self._namespaces[address(holder)] = Namespace(holder, file)
        return self._namespaces[address(holder)]

    def _file_of(self, holder: Any) -> str | None:
        """That of a module, a class or a function, if it is the project's."""
        if not issubclass(type(holder), ModuleType):
            name = attribute(holder, "__module__")
            holder = sys.modules.get(name) if type(name) is str else None
        file = attribute(holder, "__file__")
        return file if type(file) is str and self._places.classify(file)[0] in (MODULE, TESTS) else None

    def _is_own(self, holder: object) -> bool:
        return self._file_of(holder) is not None

    def _fill(self, cell: Cell) -> None:
        self._surveys.clear()
        links = len(cell.links)
        has_let_go = cell.fill(self._owners, self._is_own)
        if len(cell.links) != links:
            self._forget_plans()
        self._enter_code(cell)
        # What it has let go of may still be held by those that linked to it.
        for holder in list(cell.holders) if has_let_go else ():
            if holder.is_as_it_was():
                self._fill(holder)

    def _enter_code(self, cell: Cell) -> None:
        for code in () if cell.is_empty() else cell.code:
            self._enter(key_of(code), cell)

    def _enter(self, entry: Any, place: Place) -> None:
        places = self._index.setdefault(entry, set())
        if place not in places:
            places.add(place)
            self._forget_plans()


def entries_of(code: CodeType | None) -> frozenset[Any]:
    """What the code looks for in `Lasting`'s index."""
    if code is None:
        return frozenset()
    names: set[str] = set()
    operations: set[int] = set()
    pending = [code]
    while pending:
        part = pending.pop()
        names.update(part.co_names, [it for it in part.co_consts if type(it) is str and it.isidentifier()])
        operations.update(part.co_code[::2])
        pending += [inner for inner in inner_code(part) if not is_function(inner)]
    file, first = code.co_filename, code.co_varnames[0] if code.co_argcount else ""
    assigns = _STORE_ATTR in operations or "setattr" in names
    ways = {
        "any": True,
        "computed": not names.isdisjoint(_COMPUTED_ACCESS),
        "globals": _STORE_GLOBAL in operations or "globals" in names or (assigns and "modules" in names),
        "classes": first == "cls" or (assigns and (first != "self" or not names.isdisjoint(_CLASS_ACCESS))),
    }
    assigned = [("assigned", name) for name in names] if assigns else []
    return frozenset([key_of(code), *names, *assigned, *[(way, file) for way, is_used in ways.items() if is_used]])
