"""Observes who imports what, and where each import looked first."""

from __future__ import annotations

import sys
from os import listdir
from stat import S_ISDIR, S_ISREG
from types import CodeType, FrameType
from typing import Any

from . import importlib_bootstrap
from .files import Files, mode_of
from .ledger import IMPORT, Ledger, module_name
from .lessons import Lessons
from .patches import Patches, attribute
from .places import MODULE, PACKAGE, PROCESS, SNIPPET, TESTS, Scope, absolute
from .work import Work

# Compiled code can open files unseen. These packages are known to leave that to Python, or not to do it at all.
_TRANSPARENT_EXTENSIONS = {
    *("_argon2_cffi_bindings", "_brotli", "_cffi_backend", "_ruamel_yaml", "_time_machine", "aiohttp", "asyncpg"),
    *("bcrypt", "bitarray", "black", "blake3", "cbor2", "charset_normalizer", "chardet", "ciso8601", "contourpy"),
    *("coverage", "cryptography", "Cython", "cytoolz", "dependency_injector", "fastavro", "frozenlist", "gevent"),
    *("google", "greenlet", "hiredis", "httptools", "hypothesis", "jiter", "kiwisolver", "lazy_object_proxy", "librt"),
    *("lz4", "markupsafe", "mmh3", "msgpack", "msgspec", "multidict", "mypy", "MySQLdb", "nacl", "nh3", "numpy"),
    *("orjson", "pandas", "pendulum", "PIL", "propcache", "psutil", "psycopg2", "psycopg_binary", "psycopg_c"),
    *("pydantic", "pydantic_core", "pvectorc", "rapidfuzz", "regex", "rpds", "scipy", "setproctitle", "shapely"),
    *("simplejson", "sklearn", "sqlalchemy", "tomli", "tornado", "ujson", "uuid_utils", "uvloop", "watchfiles"),
    *("websockets", "wrapt", "xxhash", "yaml", "yarl", "zmq", "zope", "zstandard"),
}


# The code that these generate names nothing but what they hand to it.
_CODE_WRITERS = ("attr.", "jinja2.", "_pytest.mark.")
_IMPORT_SYSTEM = {
    *("_frozen_importlib", "_frozen_importlib_external", "importlib", "importlib._bootstrap"),
    *("importlib._bootstrap_external", "zipimport", importlib_bootstrap.__name__),
}


def _is_import_system(frame: FrameType | None) -> bool:
    """Whether an import is only a step in another, or pytest's own of a test file."""
    if module_name(frame) == "importlib" and frame is not None:
        frame = frame.f_back
    return module_name(frame) in ("importlib._bootstrap", "_frozen_importlib", "_pytest.pathlib", "_pytest.config")


def _is_imported(frame: FrameType | None) -> bool:
    """Whether the module that this frame runs is loading for an import, and not for someone who holds its loader."""
    for _ in range(4):
        if frame is None or frame.f_code.co_name == "_load_unlocked" or module_name(frame) == "_pytest.pathlib":
            return frame is not None
        frame = frame.f_back
    return False


def _beyond_import_system(frame: FrameType | None) -> FrameType | None:
    while frame is not None and module_name(frame) in _IMPORT_SYSTEM:
        frame = frame.f_back
    return frame


class Imports:
    """Each dotted name of the project, and each top-level name of anything else, is a shared scope."""

    def __init__(self, ledger: Ledger, files: Files, patches: Patches, lessons: Lessons, work: Work) -> None:
        self._work = work
        self._lessons = lessons
        self._patches = patches
        self._ledger = ledger
        self._places = ledger.places
        self._files = files
        # These hold on to no module, since a test may check that one is freed.
        self._statements: set[tuple[Any, ...]] = set()
        self._names: dict[str, tuple[int, object, Scope]] = {}
        self._search_path: list[str] = []
        self._search_folders: list[str] = []

        for name in list(sys.modules):
            ledger.add(PROCESS, ("uses", self._scope_of(name)))
        patches.apply()
        ledger.on("exec", self._execute)
        ledger.on("import", self._load_extension)
        importlib_bootstrap.install(ledger.observe, self._statement, self._call, self._statements, work.statements)

    def missing_names(self) -> set[str]:
        return {name for name in self._names if "." not in name and name not in sys.modules}

    def look_again(self, names: set[str]) -> list[str]:
        """For names that were imported before the project's folders were on the path. Returns those that are there."""
        found = []
        for folder in self._top_folders():
            for name in names:
                self._ledger.add(("shared", name), ("candidate", (folder, name)))
            for entry in listdir(folder) if S_ISDIR(mode_of(folder) or 0) else ():
                stem, _, ending = entry.partition(".")
                if stem in names and not ending:
                    self._ledger.add(("shared", stem), ("candidate", (f"{folder}/{stem}", "__init__")))
                if stem in names and (ending.endswith(("py", "pyc", "so")) or mode_of(f"{folder}/{entry}/__init__.py")):
                    found.append(stem)
        return found

    def _statement(self, frame: FrameType | None, name: str, package: str | None, level: int, members: Any) -> None:
        if frame is None:
            return
        filename = frame.f_code.co_filename
        kind, scope = self._places.classify(filename)
        if scope is None or kind == TESTS:
            # A fixture's or a test's own imports count only for the tests that run it.
            self._use(frame, self._ledger.holders(frame, IMPORT), name, package, level, members)
        else:
            importers = self._work.importers(frame)
            self._use(frame, importers or [scope], name, package, level, members)
            if frame.f_globals.get("__file__") == filename:
                known = self._work.statements if importers else self._statements
                known.add((id(frame.f_globals), filename, name, level, members))

    def _call(self, frame: FrameType | None, name: str, package: str | None, level: int, members: Any) -> None:
        """Whoever asks for a module by a call may look through it, as Django does with the settings."""
        users = self._importers(frame)
        for each in self._use(frame, users, name, package, level, members):
            while each and not _is_import_system(frame):
                file = attribute(sys.modules.get(each), "__file__")
                if isinstance(file, str) and (scope := self._places.classify(file)[1]) and scope[0] == "module":
                    self._ledger.add_all(users, ("explored", scope[1]))
                each = each.rpartition(".")[0]

    def _importers(self, frame: FrameType | None) -> list[Scope]:
        caller = _beyond_import_system(frame)
        is_own = caller is not None and self._places.classify(caller.f_code.co_filename)[0] == MODULE
        return (self._work.importers(caller) if is_own else []) or self._ledger.holders(frame, IMPORT)

    def _use(
        self, frame: FrameType | None, users: list[Scope], name: str, package: str | None, level: int, members: Any
    ) -> list[str]:
        """Returns the names of the modules that were imported."""
        self._work.note_import(frame)
        self._patches.apply()
        if not users:
            return []
        if level:
            base = (package or "").rsplit(".", level - 1)[0]
            name = f"{base}.{name}" if name else base
        if not name:
            return []
        names = [name]
        module = sys.modules.get(name)
        if members and self._package_folders(module):
            members = attribute(module, "__all__") or () if "*" in members else members
            for member in members:
                # A member that the package defines wins over a module of that name.
                if f"{name}.{member}" in sys.modules or attribute(module, member) is None:
                    names.append(f"{name}.{member}")
        self._lessons.note(frame, name, members)
        for each in names:
            self._ledger.add_all(users, ("uses", self._scope_of(each)))
        return names

    def _package_folders(self, module: object) -> list[str]:
        if attribute(module, "__path__") is None:
            return []
        folders = (absolute(folder) for folder in attribute(module, "__path__") if isinstance(folder, str))
        return [folder for folder in folders if self._files.is_input(folder)]

    def _top_folders(self) -> list[str]:
        if sys.path != self._search_path:
            self._search_path = list(sys.path)
            folders = (absolute(folder) for folder in sys.path if isinstance(folder, str))
            self._search_folders = [folder for folder in folders if self._files.is_input(folder)]
        return self._search_folders

    def _scope_of(self, name: str) -> Scope:
        module, front = sys.modules.get(name), sys.path[0] if sys.path else None
        known = self._names.get(name)
        if known is not None and known[0] == id(module) and known[1] is front:
            return known[2]

        add = self._ledger.add
        parent, _, stem = name.rpartition(".")
        scope: Scope = ("shared", name)
        if not parent:
            folders = self._top_folders()
            if known is not None and known[0] == id(module) and module is not None:
                # Run alone, this importer would have searched its own folder first.
                folders = folders[:1]
        elif folders := self._package_folders(sys.modules.get(parent)):
            add(scope, ("uses", self._scope_of(parent)))
        else:
            scope = self._scope_of(parent)
        for folder in folders:
            add(scope, ("candidate", (folder, stem)))
            if S_ISDIR(mode_of(f"{folder}/{stem}") or 0):
                add(scope, ("candidate", (f"{folder}/{stem}", "__init__")))
            # It failed to load, perhaps before any of it ran.
            for path in (f"{folder}/{stem}.py", f"{folder}/{stem}/__init__.py") if module is None else ():
                if mode_of(path):
                    add(scope, ("read", path))

        file = attribute(module, "__file__")
        if isinstance(file, str) and not file.startswith("<") and self._files.is_input(file := absolute(file)):
            add(scope, self._loading(file))
        self._names[name] = (id(module), front, scope)
        return scope

    def _loading(self, path: str) -> tuple[str, Any]:
        if mode_of(path) is None:
            archive = path
            while archive and mode_of(archive) is None:
                archive = archive.rpartition("/")[0]
            if S_ISREG(mode_of(archive) or 0):
                return "read", archive
        return "uses", ("module", path)

    def _execute(self, frame: FrameType | None, code: object) -> None:
        """Also sees what `runpy`, `exec` and a loader made by hand run."""
        if isinstance(code, CodeType):
            kind, scope = self._places.classify(code.co_filename)
            if kind in (MODULE, TESTS) and scope and self._files.is_input(scope[1]):
                holders = self._importers(frame) if _is_imported(frame) else self._ledger.holders(frame, IMPORT)
                self._ledger.add_all(holders, self._loading(scope[1]))
                self._ledger.add(PROCESS, ("compiled", scope[1]))
                if not _is_imported(frame):
                    self._ledger.add_all(holders, ("explored", scope[1]))
                if _is_imported(frame) or scope[1].endswith(".py"):
                    self._ledger.keep_books(self._work.begin_module, frame, code, scope[1])
                else:
                    # A template or a script, which runs anew for each user. It counts whole.
                    self._ledger.add_all(holders, ("read", scope[1]))
                    self._ledger.keep_books(self._work.run_snippet, code)
                    if not module_name(frame).startswith(_CODE_WRITERS):
                        self._ledger.add_all(holders, ("explored", None))
            elif kind in (SNIPPET, MODULE, TESTS) and not module_name(frame).startswith(_CODE_WRITERS):
                # A doctest, or a module that a test has written. No section of any file tells what it names.
                self._ledger.add(self._ledger.scopes[-1], ("explored", None))
                self._ledger.keep_books(self._work.run_snippet, code)

    def _load_extension(self, frame: FrameType | None, name: str, filename: str | None, *_: object) -> None:
        if filename is None:
            return
        kind, scope = self._places.classify(filename)
        if kind >= PACKAGE and scope and scope[1] not in _TRANSPARENT_EXTENSIONS and "__mypyc" not in name:
            file, line = self._importer(frame)
            self._ledger.add(scope, ("native", (file, line, name.partition(".")[0])))

    def _importer(self, frame: FrameType | None) -> tuple[str, int]:
        while frame is not None:
            kind, scope = self._places.classify(frame.f_code.co_filename)
            if kind in (MODULE, TESTS) and scope:
                return scope[1], frame.f_lineno or 1
            frame = frame.f_back
        return "", 0
