"""The places where lasting state is, and a quick look at many of them at once."""

from __future__ import annotations

from gc import get_referents
from operator import is_
from typing import Any, Union

from .cells import Cell


class Namespace:
    """The variables of a module, a class or a function."""

    def __init__(self, holder: Any, file: str) -> None:
        view = object.__getattribute__(holder, "__dict__")
        self.variables: dict[str, Any] = view if type(view) is dict else get_referents(view)[0]
        # A class is kept, so that its address stays its own.
        self.holder = holder
        self.file = file
        self.known: dict[str, Any] = {}
        self.cells: dict[str, Cell] = {}
        self.is_new = True

    def is_as_it_was(self) -> bool:
        now, known = self.variables, self.known
        return len(now) == len(known) and all(map(is_, list(now.values()), known.values()))


Place = Union[Cell, Namespace]


class Survey:
    """Holds for as long as none of its places has been brought up to date."""

    def __init__(self, places: frozenset[Place]) -> None:
        self.places = places
        self.cells = [place for place in places if type(place) is Cell]
        self._irregular: list[Place] = []
        self._held: list[Any] = []
        self._contents: list[Any] = []
        for place in places:
            if isinstance(place, Namespace):
                self._held.append(place.variables)
                self._contents += place.known.values()
            elif place.is_regular():
                self._held += place.held
                self._contents += place.contents
            else:
                self._irregular.append(place)

    def in_doubt(self) -> list[Place]:
        """Those that may have changed."""
        contents = get_referents(*self._held)
        is_same = len(contents) == len(self._contents) and all(map(is_, contents, self._contents))
        return self._irregular if is_same else list(self.places)
