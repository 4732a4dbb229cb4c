"""Methods that keep an answer in their object, which a library may hold where no name of the project leads.

A test that runs such a method, but not a function that it fills the object with, may have been given a kept answer.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dis import get_instructions
from inspect import CO_NESTED
from opcode import opmap
from types import CodeType

from .functions import Functions
from .ledger import Ledger
from .places import Scope

# An attribute that test after test fills anew belongs to objects that do not last. A table may go on growing.
_MAX_FILLS = 3

_IMPORT_NAME, _STORE_SUBSCR = opmap["IMPORT_NAME"], opmap["STORE_SUBSCR"]
_STORES = frozenset({opmap["STORE_ATTR"], _STORE_SUBSCR})
_CONSTRUCTORS = {"__init__", "__post_init__", "__setstate__", "__setattr__", "__setitem__"}


class Answers:
    def __init__(self, ledger: Ledger, functions: Functions, names_of: Callable[[int], frozenset[object]]) -> None:
        self._ledger = ledger
        self._functions = functions
        self._names_of = names_of
        # The functions that have filled an object: by the number of the method, or by the name of a cached property.
        self._fillers: dict[object, set[int]] = {}
        # What each has been seen to reach.
        self._reached: dict[int, set[int]] = {}
        self._fills: dict[int, set[Scope]] = {}
        self._by_name: dict[object, set[int]] = {}
        self._seen: set[int] = set()
        self._methods: dict[int, frozenset[str]] = {}
        self._properties: dict[int, str] = {}

    def add_property(self, name: str, number: int) -> None:
        self._properties[number] = name

    def is_kept_by(self, number: int) -> bool:
        if number not in self._seen and number >= 0:
            code = self._functions.code[number]
            if number not in self._functions.tests:
                self._by_name.setdefault(_called_by(code), set()).add(number)
            if names := _filling_names(code):
                self._methods[number] = names
        self._seen.add(number)
        return number in self._methods

    def settle(self, scope: Scope, ran: frozenset[int]) -> None:
        for number in ran - self._seen:
            self.is_kept_by(number)
        methods = ran.intersection(self._methods)
        asked: set[object] = set(methods)
        if names := self._fillers.keys() & self._properties.values():
            asked.update(*map(frozenset(names).intersection, map(self._names_of, ran)))
        for filler in {it for key in asked for it in self._fillers.get(key, ())} - ran:
            self._ledger.add(scope, ("uses", self._scope_of(filler)))

        fills: list[tuple[object, int]] = [(self._properties[it], it) for it in ran.intersection(self._properties)]
        fills += [(it, filler) for it in methods for filler in self._named(self._methods[it], ran)]
        for key, filler in fills:
            self._fillers.setdefault(key, set()).add(filler)
            tests = self._fills.setdefault(filler, set())
            if len(tests) < _MAX_FILLS or (
                type(key) is int and _STORE_SUBSCR in self._functions.code[key].co_code[::2]
            ):
                tests.add(scope)
                self._credit(filler, self._closure(filler, ran))

    def _named(self, names: frozenset[object], ran: frozenset[int]) -> set[int]:
        return {it for name in names & self._by_name.keys() for it in self._by_name[name] & ran}

    def _closure(self, start: int, ran: frozenset[int]) -> set[int]:
        found, pending = {start}, [start]
        while pending:
            new = self._named(self._names_of(pending.pop()), ran) - found
            found |= new
            pending += new
        return found

    def _credit(self, filler: int, reached: set[int]) -> None:
        known = self._reached.setdefault(filler, set())
        if new := reached - known:
            known |= new
            self._ledger.unsent.append((self._scope_of(filler), ("ran", list(new))))
            for code in map(self._functions.code.__getitem__, new):
                if _IMPORT_NAME in code.co_code[::2]:
                    self._ledger.add(self._scope_of(filler), ("uses", imports_of(code)))

    def _scope_of(self, filler: int) -> Scope:
        code = self._functions.code[filler]
        return "shared", f"answers of {code.co_filename}:{code.co_firstlineno}"


def imports_of(code: CodeType) -> Scope:
    return "shared", f"imports of {code.co_filename}:{code.co_firstlineno}"


def _filling_names(code: CodeType) -> frozenset[str]:
    """What a method names between looking at one of its object's attributes and, on some condition, filling it."""
    if code.co_varnames[:1] != ("self",) or code.co_name in _CONSTRUCTORS or _STORES.isdisjoint(code.co_code[::2]):
        return frozenset()
    found: set[str] = set()
    names: list[str] = []
    looked_at: set[object] = set()
    # For each attribute, how many names came before the first condition that followed a look at it.
    examined: dict[object, int] = {}
    # What the last two instructions loaded: an attribute of `self`, or True for `self` itself.
    recent: list[object] = [None]
    for step in get_instructions(code):
        operation, name = step.opname, step.argval
        is_own = recent[-1] is True
        filled: Iterable[object] = recent[:1] if operation == "STORE_SUBSCR" else ()
        for attribute in [name] if operation == "STORE_ATTR" and is_own else filled:
            found.update(names[examined.get(attribute, len(names)) :])
        if "_IF_" in operation or (operation == "LOAD_GLOBAL" and name in ("AttributeError", "KeyError")):
            examined = {**dict.fromkeys(looked_at, len(names)), **examined}
        is_attribute = type(name) is str and ((operation == "LOAD_ATTR" and is_own) or operation == "LOAD_CONST")
        if is_attribute:
            looked_at.add(name)
        if type(name) is str and operation.startswith(("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD", "IMPORT_")):
            names.append(name)
        is_self = operation.startswith("LOAD_") and (name[-1:] if type(name) is tuple else (name,)) == ("self",)
        if operation != "EXTENDED_ARG":
            recent = [recent[-1], is_self or (name if is_attribute and is_own else None)]
    return frozenset(found)


def is_cached_property(value: object) -> bool:
    """Its function is not called again once it has answered."""
    kind = type(value)
    name = kind.__name__.lower()
    is_named_so = any(word in name for word in ("cache", "lazy", "memo", "reify")) and name != "_lru_cache_wrapper"
    return is_named_so and hasattr(kind, "__get__")


def _called_by(code: CodeType) -> str:
    """The name in whose use it is called: its own, its class's or that of the function around it."""
    if not code.co_name.startswith(("__", "<")) and not code.co_flags & CO_NESTED:
        return code.co_name
    outer = str(getattr(code, "co_qualname", code.co_name)).partition(".<locals>")[0].split(".")
    return next((name for name in reversed(outer) if not name.startswith(("__", "<"))), "")
