"""Wraps a library's functions as soon as the project has imported them, and never imports anything itself."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

# Is called in place of a function, with that function and then its arguments.
Around = Callable[..., Any]


def attribute(holder: object, name: str) -> Any:
    """Never wakes a lazy module."""
    try:
        return object.__getattribute__(holder, "__dict__").get(name)
    except AttributeError:
        return None


class Patches:
    def __init__(self) -> None:
        self._pending: dict[str, list[tuple[str, Around]]] = {}

    def add(self, target: str, around: Around) -> None:
        """The target is `module:function` or `module:Class.method`."""
        module, _, name = target.partition(":")
        self._pending.setdefault(module, []).append((name, around))

    def apply(self) -> None:
        """A module that is still loading may not have the function yet, and is tried again after the next import."""
        for name in self._pending.keys() & sys.modules.keys():
            module = sys.modules[name]
            self._pending[name] = [patch for patch in self._pending[name] if not _wrap(module, *patch)]
            if not self._pending[name]:
                del self._pending[name]


def _wrap(module: object, path: str, around: Around) -> bool:
    owner, _, name = path.rpartition(".")
    holder = attribute(module, owner) if owner else module
    original = getattr(holder, name, None) if owner else attribute(holder, name)
    if original is None:
        return False
    is_class_method = isinstance(attribute(holder, name), classmethod)
    original = original.__func__ if is_class_method else original

    @wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return around(original, *args, **kwargs)

    setattr(holder, name, classmethod(wrapper) if is_class_method else wrapper)
    return True
