"""A value that outlives a test, with all that it holds, and whether anything has been put into it."""

from __future__ import annotations

import types
from abc import ABCMeta
from collections import Counter
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from gc import get_referents
from operator import is_
from typing import Any
from weakref import WeakKeyDictionary

from .entries import address, watch
from .glimpses import glimpse_of
from .places import Scope

# A value that holds more references, or has been gone through for more in all, is taken to change whenever it is used.
_MAX_REFERENCES = 50_000
_MAX_WORK = 400_000

# How an object is gone through. The last two are not held, since they cannot change.
_LEAF, _MUTABLE, _INSTANCE, _CACHE, _SUSPENDED, _OPAQUE, _WEAK, _FUNCTION, _FROZEN = range(9)
_KINDS: dict[type, int] = {
    **dict.fromkeys((type(None), bool, int, float, complex, str, bytes, range, object), _LEAF),
    **dict.fromkeys((types.CodeType, types.FrameType, types.TracebackType, types.BuiltinFunctionType), _LEAF),
    **dict.fromkeys((types.GetSetDescriptorType, types.MemberDescriptorType, types.GenericAlias), _LEAF),
    **dict.fromkeys((tuple, frozenset, property, classmethod, staticmethod, types.MethodType), _FROZEN),
    **dict.fromkeys((types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType), _SUSPENDED),
    types.FunctionType: _FUNCTION,
    WeakKeyDictionary: _WEAK,
}
# Another may have its own idea of which classes are equal.
_PLAIN_METACLASSES = (type, ABCMeta)
# What their objects remember is none of the project's work.
_LEAF_MODULES = {
    *("_abc", "_frozen_importlib", "_frozen_importlib_external", "_io", "_pytest", "datetime", "decimal", "fractions"),
    *("inspect", "io", "ipaddress", "logging", "os", "pathlib", "pluggy", "re", "tctx_probe", "threading", "typing"),
    *("typing_extensions", "uuid", "zoneinfo"),
}


class _Plain:
    """An object that is no larger has no part that is written in C."""


def _kind_of(kind: type) -> int:
    if glimpse_of(kind):
        return _OPAQUE
    if issubclass(kind, (type, types.ModuleType)) or str(kind.__module__).partition(".")[0] in _LEAF_MODULES:
        return _LEAF
    if kind.__name__ == "_lru_cache_wrapper":
        return _CACHE
    variables = next((vars(base)["__dict__"] for base in kind.__mro__ if "__dict__" in vars(base)), None)
    is_plain = type(variables) is types.GetSetDescriptorType
    return _INSTANCE if is_plain and kind.__basicsize__ <= _Plain.__basicsize__ else _MUTABLE


def is_leaf(value: object) -> bool:
    kind = type(value)
    return type(kind) is type and _KINDS.get(kind) == _LEAF


def keeps_attributes(function: types.FunctionType) -> bool:
    """It has some, or names itself."""
    code = function.__code__
    return bool(function.__dict__) or code.co_name in code.co_names


class Cell:
    """Each object belongs to the first cell that holds it. Other cells link to that one."""

    def __init__(self, value: object) -> None:
        self.value: Any = value
        self.links: set[Cell] = set()
        self.holders: set[Cell] = set()
        # The code of the functions that it holds.
        self.code: list[types.CodeType] = []
        self.is_cache = False
        self.is_restless = False
        # The work that has gone into it.
        self.history: Scope | None = None
        # The test that changed it last, its file, and its functions that lead here.
        self.changer: tuple[Scope, str, set[int]] | None = None
        # The address of its variable's last value, if its latest change was to be given another.
        self.former: int | None = None
        self.held: list[Any] = []
        self.contents: list[Any] = []
        self._opaque: list[tuple[Any, Any]] = []
        self._glimpses: list[object] = []
        self._has_entries = False
        self._work = 0

    def abandon(self) -> None:
        """Once it is filled again, it holds nothing, and is taken to change whenever it is used."""
        self.value, self._work = None, _MAX_WORK + 1

    def is_empty(self) -> bool:
        return not (self.held or self._opaque or self._has_entries or self.links or self.is_restless)

    def is_regular(self) -> bool:
        """Whether its contents tell all about it."""
        return not (self._opaque or self.is_restless)

    def is_as_it_was(self) -> bool:
        if self._opaque and self._glimpse() != self._glimpses:
            return False
        contents = get_referents(*self.held)
        return len(contents) == len(self.contents) and all(map(is_, contents, self.contents)) and not self.is_restless

    def _glimpse(self) -> list[object]:
        return [look(item) for look, item in self._opaque]

    def is_count(self, old: object, new: object) -> bool:
        """A number that keeps going up is a count or a time, and no remembered answer. Its first step may be one."""
        return bool(self.history) and type(old) in (int, float) and type(new) is type(old) and 0 < old < new  # type: ignore[operator]

    def has_gained(self) -> bool:
        """Sifting and sorting are work too, but a cache that is emptied or put in another order has learnt nothing."""
        if self._glimpse() != self._glimpses:
            return True
        now = get_referents(*self.held)
        counts = Counter(map(address, now))
        counts.subtract(Counter(map(address, self.contents)))
        gained = {address(it): it for it in now if counts[address(it)] > 0}.values()
        if not gained:
            return bool(now) and not (self.is_cache or self.is_as_it_was())
        lost = [it for it in self.contents if counts[address(it)] < 0]
        return len(gained) > len(lost) or not all(any(self.is_count(old, new) for old in lost) for new in gained)

    def fill(self, owners: dict[int, Cell], is_own: Callable[[object], bool]) -> bool:
        """Goes through the value as it is now. Returns whether it has let go of anything."""
        before = [address(it) for it in self.held]
        for place in before:
            del owners[place]
        held, self.code, self._opaque, self.is_restless = [], [], [], self._work > _MAX_WORK
        level, size, frozen = [self.value], 0, set()
        while level and not self.is_restless:
            parents: list[Any] = []
            more: list[Any] = []
            for item in level:
                kind = _KINDS.get(type(item)) if type(type(item)) in _PLAIN_METACLASSES else _kind_of(type(item))
                if kind is None:
                    kind = _KINDS[type(item)] = _kind_of(type(item))
                if kind == _LEAF or (kind == _CACHE and not is_own(item)):
                    continue
                place = address(item)
                if kind >= _FUNCTION:
                    if place not in frozen:
                        frozen.add(place)
                        more += self._parts_of(item) if kind == _FUNCTION else get_referents(item)
                elif kind == _WEAK:
                    watch(item)
                    self._has_entries = True
                elif kind == _OPAQUE:
                    self._opaque.append((glimpse_of(type(item)), item))
                    more += [item.get(None)] if type(item) is ContextVar and place not in frozen else []
                    frozen.add(place)
                elif (owner := owners.get(place)) is None:
                    owners[place] = self
                    parents.append(item)
                    if kind == _INSTANCE:
                        # Python makes its dictionary when that is first asked for, which would look like a change.
                        object.__getattribute__(item, "__dict__")
                    self.is_cache |= kind == _CACHE
                    self.is_restless |= kind == _SUSPENDED and _can_resume(item)
                elif owner is not self:
                    self.links.add(owner)
                    owner.holders.add(self)
            held += parents
            level = get_referents(*parents) + more
            size += len(level)
            self.is_restless |= size > _MAX_REFERENCES
        self._work += size
        self.held, self.contents = held, [] if self.is_restless else get_referents(*held)
        self._glimpses = self._glimpse()
        return any(place not in owners for place in before)

    def _parts_of(self, function: types.FunctionType) -> Iterable[Any]:
        code = function.__code__
        self.code.append(code)
        closure = () if code.co_freevars == ("__class__",) else function.__closure__ or ()
        defaults = (function.__defaults__, *(function.__kwdefaults__ or {}).values())
        # A wrapper may keep an answer on the function that it wraps, or on itself.
        enclosed = [it.__dict__ for it in get_referents(*closure) if type(it) is types.FunctionType] if closure else ()
        return (*closure, *enclosed, *defaults, function.__dict__ if keeps_attributes(function) else None)


def _can_resume(suspended: object) -> bool:
    return any(getattr(suspended, name, None) is not None for name in ("gi_frame", "cr_frame", "ag_frame"))
