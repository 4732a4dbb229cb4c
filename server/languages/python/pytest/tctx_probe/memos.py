"""Whether a running function may keep what it computes for a later test."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import MutableMapping
from dis import get_instructions, opmap
from types import CodeType, FrameType, ModuleType
from typing import Any, NamedTuple

_MUTATORS = {"add", "append", "extend", "insert", "setattr", "setdefault", "update", "set", "put"}
_STORES = {opmap[name] for name in ("STORE_GLOBAL", "STORE_DEREF", "STORE_SUBSCR", "STORE_ATTR")}
_CONTAINERS = (MutableMapping, list, set, deque)
_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST", "LOAD_FAST_BORROW", "LOAD_FAST_CHECK")


class _Stores(NamedTuple):
    rebinds: bool  # It assigns a global, or a variable of an enclosing function.
    mutates: bool  # It may put something into a container.
    outer_names: frozenset[str]  # The globals and enclosing variables that it loads.
    targets: frozenset[str]  # The variables whose attributes it assigns.


class Memos:
    def __init__(self) -> None:
        self._cached: set[CodeType] = set()
        self._stores: dict[CodeType, _Stores] = {}
        update_wrapper = functools.update_wrapper

        # `lru_cache` is written in C, so it shows in no stack. It does pass each function through here.
        @functools.wraps(update_wrapper)
        def note_cached(wrapper: Any, wrapped: Any, *args: Any, **kwargs: Any) -> Any:
            if type(wrapper).__name__ == "_lru_cache_wrapper" and hasattr(wrapped, "__code__"):
                self._cached.add(wrapped.__code__)
            return update_wrapper(wrapper, wrapped, *args, **kwargs)

        functools.update_wrapper = note_cached

    def keeps_state(self, frame: FrameType, code: CodeType, any_object: bool) -> bool:
        """With `any_object`, a method that sets an attribute counts even if its object may not outlive the test."""
        if code in self._cached:
            return True
        stores = self._stores.get(code)
        if stores is None:
            stores = self._stores[code] = _find_stores(code)
        if stores.rebinds or "cls" in stores.targets:
            return True
        if not (stores.mutates or stores.targets):
            return False
        globals_ = frame.f_globals
        locals_ = frame.f_locals if code.co_freevars or code.co_argcount else {}
        for name in stores.outer_names:
            value = locals_.get(name) if name in code.co_freevars else globals_.get(name)
            if name in stores.targets and type(value) is not ModuleType:
                return True
            if stores.mutates and issubclass(type(value), _CONTAINERS):
                return True
        if code.co_argcount and code.co_varnames[0] == "self":
            instance = locals_.get("self")
            if any_object:
                return not code.co_name.startswith(("test", "setUp", "setup"))
            return any(value is instance for value in list(globals_.values()))
        defaults = getattr(globals_.get(code.co_name), "__defaults__", None)
        return (
            stores.mutates and type(defaults) is tuple and any(type(value) in (dict, list, set) for value in defaults)
        )


def _find_stores(code: CodeType) -> _Stores:
    rebinds = False
    mutates = not _MUTATORS.isdisjoint(code.co_names)
    if not mutates and _STORES.isdisjoint(code.co_code[::2]):
        return _Stores(False, False, frozenset(), frozenset())
    outer_names, targets = set(), set()
    loaded = None
    for instruction in get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if operation == "STORE_GLOBAL" or (operation == "STORE_DEREF" and name in code.co_freevars):
            rebinds = True
        elif operation == "STORE_SUBSCR":
            mutates = True
        elif operation == "STORE_ATTR" and loaded:
            targets.add(loaded)
        elif operation == "LOAD_GLOBAL" or (operation == "LOAD_DEREF" and name in code.co_freevars):
            outer_names.add(name)
        if operation in _LOADS:
            loaded = name
        elif "LOAD_FAST" in operation and isinstance(name, tuple):
            loaded = name[-1]
        elif operation not in ("LOAD_ATTR", "EXTENDED_ARG"):
            loaded = None
    return _Stores(rebinds, mutates, frozenset(outer_names), frozenset(targets))
