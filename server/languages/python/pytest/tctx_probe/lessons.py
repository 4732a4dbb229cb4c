"""Notes what a run imports, from which the daemon learns what a warm parent should preload."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from .ledger import module_name
from .patches import attribute
from .places import MODULE, TESTS, Places


class Lessons:
    def __init__(self, places: Places) -> None:
        self._places = places
        # What each of the project's modules imports as it loads, and what its functions do.
        self.imports: dict[str, dict[str, None]] = {}
        self._imported_lazily: set[str] = set()
        self._known: set[str] = set()
        self._is_collected = False

    def start(self) -> None:
        """Whatever is loaded by now, a parent has too."""
        self._known = set(sys.modules)

    def note(self, frame: FrameType | None, name: str, members: Any) -> None:
        if frame is None or self._places.classify(frame.f_code.co_filename)[0] not in (MODULE, TESTS):
            return
        names = [name, *(full for member in members or () if (full := f"{name}.{member}") in sys.modules)]
        if frame.f_code.co_name == "<module>" and not self._is_collected:
            self.imports.setdefault(module_name(frame), {}).update(dict.fromkeys(names))
        else:
            self._imported_lazily.update(names)

    def take(self) -> dict[str, Any]:
        """Call when the tests are collected, and when they have run."""
        is_late, self._is_collected = self._is_collected, True
        imports = {name: list(names) for name, names in self.imports.items() if name in sys.modules and not is_late}
        named = dict.fromkeys(name for names in imports.values() for name in names)
        # A submodule that is preloaded can be reached without an import, and nothing checks that a function's remains.
        unchecked = {name for name in self._imported_lazily if "." in name and name not in named}
        new = [name for name in {**named, **sys.modules} if name not in self._known and name not in unchecked]
        self._known.update(new)
        return {"modules": [(name, is_late) for name in new if self._is_installed(name)], "imports": imports}

    def _is_installed(self, name: str) -> bool:
        file = attribute(sys.modules.get(name), "__file__")
        return isinstance(file, str) and self._places.is_installed(file)
