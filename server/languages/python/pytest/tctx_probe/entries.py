"""Tells which entries of a `WeakKeyDictionary` are used. Most belong to an object that no later test will see."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import Any

# `id` raises an audit event.
address = object.__hash__

# Those that have been used, by their own address, since this was last emptied.
in_use: dict[int, Entries] = {}


class Entries(dict[Any, Any]):
    """Stands in for the private dictionary of one. It notes values by their address, so as to keep none alive."""

    def __init__(self, *contents: Any) -> None:
        super().__init__(*contents)
        self.read: set[int] = set()
        self.written: set[int] = set()

    def note(self, notes: set[int], *values: object) -> None:
        notes.update(map(address, values))
        in_use[address(self)] = self

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, value)
        self.note(self.written, value)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        value = super().setdefault(key, default)
        self.note(self.written if value is default else self.read, value)
        return value

    def find(self, wanted: set[int]) -> list[Any]:
        """The values at these addresses that are still here. New ones come last."""
        found: list[Any] = []
        for count in (len(wanted), None) if wanted else ():
            values = list(islice(reversed(dict.values(self)), count))
            found = list({address(it): it for it in values if address(it) in wanted}.values())
            if len(found) == len(wanted):
                break
        return found


def _reading(name: str, values: Callable[..., Any]) -> None:
    def method(self: Entries, *arguments: Any) -> Any:
        self.note(self.read, *values(self, *arguments))
        return getattr(dict, name)(self, *arguments)

    setattr(Entries, name, method)


for _name in ("__getitem__", "__contains__", "get", "pop"):
    _reading(_name, lambda entries, key, *_: [dict.get(entries, key, entries)])
for _name in ("__iter__", "copy", "items", "popitem", "values"):
    _reading(_name, dict.values)


def watch(dictionary: Any) -> None:
    if type(dictionary.data) is dict:
        dictionary.data = Entries(dictionary.data)
