"""Which paths count as inputs, and whose code a file is."""

from __future__ import annotations

import os
import re
import sys
from os import fsdecode, getcwd
from os.path import normpath, realpath
from typing import Any

Scope = tuple[str, Any]
PROCESS: Scope = ("process", None)

# The kinds of code on a stack. Those from PACKAGE on act for a test; the rest only carry a call.
LIBRARY = 0  # The standard library, pytest's helpers and the probe.
DISPATCH = 1  # Where pytest calls a hook. What lies beyond is not the test's doing.
LOADER = 2  # Where pytest imports a test file or a conftest.py.
IMPORTER = 3  # Python's import system.
PACKAGE = 4  # An installed package.
MODULE = 5  # A module of the project.
TESTS = 6  # A test file, a conftest.py or a plugin of the project.
SNIPPET = 7  # Code with no file: a doctest, a `skipif` condition.

_DISPATCHERS = {"pluggy", "xdist", "execnet", "coverage", "pytest_cov"}
# Installed packages that keep nothing between tests, and are treated like the standard library.
_CARRIERS = {"mock", "pytest_mock", "six", "typing_extensions"}
_DEVICES = ("/dev/", "/proc/", "/sys/")
# What tools keep for themselves. It can change how fast a test runs, but it is no input.
_find_cache = re.compile(r"/(__pycache__|\.pytest_cache|\.hypothesis|\.mypy_cache|\.ruff_cache|\.benchmarks)/").search


def absolute(path: Any) -> str:
    text: str = path if type(path) is str else fsdecode(path)
    if not text.startswith("/"):
        text = f"{getcwd()}/{text}"
    if "/." not in text and "//" not in text and text[-1] != "/":
        return text
    head, parent, tail = text.rpartition("/../")
    # After a symbolic link, `..` does not lead back.
    return normpath(f"{realpath(head + parent)}/{tail}" if parent else text)


class Places:
    def __init__(self, job: dict[str, Any]) -> None:
        self.root: str = job["root"].rstrip("/") + "/"
        self._libraries = _both_spellings([os.path.dirname(os.__file__), os.path.dirname(os.path.dirname(__file__))])
        self._sites = _both_spellings(job["sites"])
        prefixes = _both_spellings([sys.prefix, sys.base_prefix])
        # A prefix such as /usr holds more than Python, and one that holds the root would hide the project.
        own = [prefix for prefix in prefixes if prefix.count("/") > 2 and not self.root.startswith(prefix)]
        # pip checks editable requirements out into the environment's `src`.
        self._checkouts = tuple(prefix + "src/" for prefix in own)
        self._installed = (*self._sites, *self._libraries, *own)
        self._untracked = (*self._installed, *_DEVICES, job["state"] + "/")
        self.code: dict[str, tuple[int, Scope | None]] = {}

    def is_installed(self, path: str) -> bool:
        return path.startswith(self._installed) and not path.startswith(self._checkouts)

    def is_tracked(self, path: str) -> bool:
        """Installed files are not: they count by their package's version."""
        path += "/"
        if path.startswith(self.root):
            return not self.is_installed(path) and not _find_cache(path, len(self.root) - 1)
        if path.startswith(self._untracked):
            return path.startswith(self._checkouts)
        return not _find_cache(path)

    def mark_as_tests(self, filename: str) -> None:
        kind, scope = self.classify(filename)
        if kind == MODULE:
            self.code[filename] = (TESTS, scope)

    def classify(self, filename: str) -> tuple[int, Scope | None]:
        """The kind of a code object's file, and the scope of what it does for all its users."""
        known = self.code.get(filename)
        if known is None:
            known = self.code[filename] = self._classify(filename)
        return known

    def _classify(self, filename: str) -> tuple[int, Scope | None]:
        if filename.startswith("<frozen importlib._bootstrap"):
            return IMPORTER, None
        if filename.startswith("<frozen "):
            return LIBRARY, ("shared", filename[8:-1].partition(".")[0])
        if filename.startswith("<") or not filename:
            # `<string>` is also the name of generated methods, which act for whoever calls them.
            return (LIBRARY if filename == "<string>" else SNIPPET), None
        path = absolute(filename)
        for folder in (*self._sites, *self._libraries):
            if path.startswith(folder):
                inside = path[len(folder) :]
                top = inside.partition("/")[0].partition(".")[0]
                if top in _DISPATCHERS:
                    return DISPATCH, PROCESS
                if top in ("_pytest", "pytest", "tctx_probe"):
                    return (LOADER if inside == "_pytest/pathlib.py" else LIBRARY), PROCESS
                return (PACKAGE if folder in self._sites and top not in _CARRIERS else LIBRARY), ("shared", top)
        return (MODULE, ("module", path)) if self.is_tracked(path) else (SNIPPET, None)


def _both_spellings(folders: list[str]) -> tuple[str, ...]:
    return tuple({spelling.rstrip("/") + "/" for folder in folders for spelling in (folder, realpath(folder))})
