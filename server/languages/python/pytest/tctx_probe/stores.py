"""Notices a test that leaves something where the next may find it: in a module that it imports, or in the process."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Iterable
from os import getcwd
from typing import Any

from .patches import attribute
from .places import MODULE, Places

_SCALARS = (type(None), bool, int, float, str)
_CONTAINERS = (dict, list, set, deque)
# Of a larger container only the length is compared.
_COMPARED_ITEMS = 64


class Stores:
    """The variables of some modules, and of the objects that they hold, as they were when this was made."""

    def __init__(self, modules: Iterable[str], places: Places) -> None:
        self._places = places
        self._scalars: list[tuple[dict[str, Any], str, object]] = []
        self._containers: list[Any] = []
        for name in filter(self._is_own, modules):
            variables = vars(sys.modules[name])
            self._watch(variables)
            for value in list(variables.values()):
                if self._is_own(type(value).__module__) and not issubclass(type(value), type):
                    self._watch(_variables_of(value))
        self._first = self._state()

    def have_changed(self) -> bool:
        return self._state() != self._first

    def _is_own(self, module: str) -> bool:
        file = attribute(sys.modules.get(module), "__file__")
        return isinstance(file, str) and self._places.classify(file)[0] == MODULE

    def _watch(self, variables: dict[str, Any]) -> None:
        for name, value in list(variables.items()):
            if name.startswith("__"):
                continue
            if type(value) in _SCALARS:
                self._scalars.append((variables, name, value))
            elif type(value).__module__ in ("builtins", "collections") and issubclass(type(value), _CONTAINERS):
                self._containers.append(value)

    def _state(self) -> list[Any]:
        state: list[Any] = [variables.get(name) is value for variables, name, value in self._scalars]
        for container in self._containers:
            items = container.values() if isinstance(container, dict) else container
            state.append(len(container) if len(container) > _COMPARED_ITEMS else list(map(id, items)))
        return state


class Leftovers:
    """What a test's own call changes in the process. A shared fixture's changes are the same for a test run alone."""

    def __init__(self) -> None:
        self._before: dict[object, object] = {}
        self._changed: list[object] = []

    def begin_call(self) -> None:
        self._before, self._changed = _process(), []

    def end_call(self) -> None:
        now = _process()
        is_same = now == self._before
        self._changed = (
            [] if is_same else [key for key in {*now, *self._before} if now.get(key) != self._before.get(key)]
        )

    def remain(self) -> bool:
        """Whether the test's teardown has left any of that in place."""
        changed, self._changed = self._changed, []
        now = _process() if changed else {}
        return any(now.get(key) != self._before.get(key) for key in changed)


def _process() -> dict[object, object]:
    """The variables, and under `None` the working folder."""
    try:
        folder = getcwd()
    except OSError:
        folder = ""
    return {**getattr(os.environ, "_data", {}), b"PYTEST_CURRENT_TEST": None, None: folder}


def _variables_of(value: object) -> dict[str, Any]:
    try:
        variables: dict[str, Any] = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return variables
