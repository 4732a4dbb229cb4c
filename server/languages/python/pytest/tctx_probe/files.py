"""Observes the files that are read, listed, looked for and written."""

from __future__ import annotations

import functools
import linecache
import os
import sys
from collections.abc import Callable
from os import O_ACCMODE, O_CREAT, O_EXCL, O_RDONLY, O_TRUNC, O_WRONLY, fsdecode, listdir, stat
from stat import S_ISDIR
from types import CodeType, FrameType
from typing import Any
from urllib.parse import unquote, urlsplit

from .ledger import READ, Ledger, module_name
from .places import DISPATCH, PACKAGE, Scope, absolute

# These ask `stat` only whether a path exists, and as what. Any other caller may use its size.
_ASK_PRESENCE = {
    *("exists", "lexists", "isfile", "isdir", "islink", "ismount", "is_file", "is_dir", "is_symlink", "_access_check"),
    *("realpath", "_joinrealpath", "resolve", "_resolve", "samefile", "_samefile", "select_exists"),
}
# These look through every folder on `sys.path` for installed packages, and then open what they need.
_SCANNERS = ("importlib.metadata", "importlib_metadata")
# These read source for line numbers, messages and hints, which decide no verdict.
_SOURCE_VIEWERS = ("_pytest", "doctest", "warnings", "_py_warnings", "hypothesis", "fastapi")
_SOURCE_HELPERS = ("linecache", "inspect", "tokenize", "pathlib", "pathlib._local", "pathlib._abc")


def mode_of(path: str) -> int | None:
    try:
        return stat(path).st_mode
    except OSError:
        return None


def _names_size(code: CodeType) -> bool:
    return "st_size" in code.co_names or any(_names_size(it) for it in code.co_consts if isinstance(it, CodeType))


def _removal_around(frame: FrameType | None) -> FrameType | None:
    while frame is not None and module_name(frame) == "shutil":
        if frame.f_code.co_name == "rmtree":
            return frame
        frame = frame.f_back
    return None


class Files:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._places = ledger.places
        # Paths that did not exist until this run made them, and files that a scope has overwritten whole.
        self.scratch: set[str] = set()
        self._overwritten: dict[str, Scope] = {}
        # Who last wrote each path that the project's code has written.
        self._writers: dict[str, Scope] = {}

        ledger.on("open", self._open)
        ledger.on("os.listdir", self._list)
        ledger.on("os.scandir", self._list)
        ledger.on("os.mkdir", lambda _, path, mode, folder: self._write(path, folder, only_if_new=True))
        ledger.on("os.remove", lambda _, path, folder: self._remove(path, folder))
        ledger.on("os.rmdir", lambda _, path, folder: self._remove(path, folder))
        ledger.on("os.utime", lambda _, path, times, nanoseconds, folder: self._retime(path, folder))
        ledger.on("os.rename", self._rename)
        ledger.on("os.link", lambda frame, source, target, _, folder: self._link(frame, source, target, folder))
        ledger.on("os.symlink", self._symlink)
        ledger.on("sqlite3.connect", self._connect)
        ledger.on("ctypes.dlopen", self._load_library)
        self._wrap_stat()
        self._wrap_linecache()

    def is_input(self, path: str) -> bool:
        above = path
        while above:
            if above in self.scratch:
                return False
            above = above.rpartition("/")[0]
        writer = self._overwritten.get(path)
        if writer is not None and (writer[0] != "test" or writer in self._ledger.scopes):
            return False
        return self._places.is_tracked(path)

    def note(self, frame: FrameType | None, kind: str, path: str) -> None:
        if self.is_input(path):
            self._ledger.add_all(self._holders(frame, path), (kind, path))

    def note_tree(self, frame: FrameType | None, path: str) -> None:
        self.note(frame, "tree" if S_ISDIR(mode_of(path) or 0) else "read", path)

    def _holders(self, frame: FrameType | None, path: str) -> list[Scope]:
        """A snapshot that is named after a test file is that file's, although a plugin reads it."""
        test_file = self._ledger.test_file
        if test_file and "/__snapshots__/" in path:
            folder, _, name = test_file.removesuffix(".py").rpartition("/")
            if path.startswith(f"{folder}/__snapshots__/{name}"):
                return [("listing", test_file)]
        return self._ledger.holders(frame, READ)

    def _open(self, frame: FrameType | None, name: Any, mode: str | None, flags: int) -> None:
        if isinstance(name, int):
            return
        path = absolute(name)
        if not self._places.is_tracked(path):
            return
        access = flags & O_ACCMODE
        if access != O_WRONLY and not flags & (O_TRUNC | O_EXCL):
            self._use_work_in(path)
            if path.endswith("/entry_points.txt"):
                self._ledger.add(self._ledger.scopes[-1], ("read", path))
            # shutil opens the folders that it removes by their bare names.
            elif not (mode is None and module_name(frame) == "shutil") and not self._views_source(frame, path):
                self.note(frame, "read", path)
        if access != O_RDONLY or flags & O_CREAT:
            self._note_writer(frame, path)
            self._write(path, None, whole=bool(flags & O_TRUNC))

    def _note_writer(self, frame: FrameType | None, path: str) -> None:
        if (site := self._ledger.site(frame)) and site[0]:
            self._writers[path] = self._ledger.scopes[-1]

    def _use_work_in(self, path: str) -> None:
        """A file can be a memo, too."""
        if (writer := self._writers.get(path)) and writer != self._ledger.scopes[-1]:
            self._ledger.add(self._ledger.scopes[-1], ("uses", writer))

    def _views_source(self, frame: FrameType | None, path: str) -> bool:
        if not path.endswith(".py"):
            return False
        while frame is not None and module_name(frame) in _SOURCE_HELPERS:
            frame = frame.f_back
        name = module_name(frame)
        return name.partition(".")[0] in _SOURCE_VIEWERS and not name.startswith(("_pytest._py", "_pytest.pytester"))

    def _list(self, frame: FrameType | None, name: Any) -> None:
        if not isinstance(name, int) and not module_name(frame).startswith(_SCANNERS):
            folder = absolute("." if name is None else name)
            self.note(frame, "listed", folder)
            # An entry's own `stat` cannot be watched, and tells its size.
            if frame is not None and self.is_input(folder) and _names_size(frame.f_code):
                for entry in listdir(folder):
                    self.note(frame, "read", f"{folder}/{entry}")

    def _stat(self, frame: FrameType | None, name: Any, presence: bool) -> None:
        if isinstance(name, int) or frame is None:
            return
        path = absolute(name)
        self._use_work_in(path)
        if not self.is_input(path) or self._places.root.startswith(path.rstrip("/") + "/"):
            return
        caller = frame.f_back
        if module_name(frame) == "shutil" and (removal := _removal_around(frame)):
            if removal.f_locals.get("ignore_errors"):
                return
            presence = True
        if not presence:
            presence = frame.f_code.co_name in _ASK_PRESENCE or bool(caller and caller.f_code.co_name in _ASK_PRESENCE)
        if module_name(frame) == "linecache" or self._views_source(frame, path):
            return
        self._ledger.add_all(self._holders(frame, path), ("looked" if presence else "read", path))

    def _write(self, name: Any, folder: int | None, whole: bool = False, only_if_new: bool = False) -> None:
        if folder not in (None, -1):
            return
        path = absolute(name)
        if not self.is_input(path):
            return
        mode = mode_of(path)
        if mode is None:
            self.scratch.add(path)
        elif only_if_new or S_ISDIR(mode):
            return
        elif whole:
            self._overwritten[path] = self._ledger.scopes[-1]
        if path.startswith(self._places.root) or mode is None:
            self._ledger.add(self._ledger.scopes[0], ("wrote", (path, mode is not None)))

    def _remove(self, name: Any, folder: int | None) -> None:
        if folder in (None, -1) and self.is_input(path := absolute(name)) and mode_of(path) is not None:
            self._ledger.add(self._ledger.scopes[0], ("wrote", (path, True)))

    def _retime(self, name: Any, folder: int | None) -> None:
        if folder in (None, -1) and self.is_input(path := absolute(name)):
            self._ledger.add(self._ledger.scopes[0], ("retimed", path))

    def _link(self, frame: FrameType | None, source: Any, target: Any, folder: int | None) -> None:
        """What is read through the new name will look like scratch, so all of it counts now."""
        self.note_tree(frame, absolute(source))
        self._note_writer(frame, absolute(target))
        self._write(target, folder, whole=True)

    def _symlink(self, frame: FrameType | None, source: Any, target: Any, folder: int | None) -> None:
        beside = absolute(target).rpartition("/")[0]
        source = fsdecode(source)
        self._link(frame, source if source.startswith("/") else f"{beside}/{source}", target, folder)

    def _rename(self, frame: FrameType | None, source: Any, target: Any, origin: int, folder: int) -> None:
        if origin in (None, -1):
            self._link(frame, source, target, folder)
            self._remove(source, origin)

    def _connect(self, frame: FrameType | None, database: Any) -> None:
        name = fsdecode(database)
        if name.startswith("file:"):
            name = "" if "mode=memory" in name else unquote(urlsplit(name).path)
        if name not in ("", ":memory:"):
            path = absolute(name)
            self._write(path, None, only_if_new=True)
            self.note(frame, "read", path)

    def _load_library(self, frame: FrameType | None, name: Any) -> None:
        if name is not None and "/" in fsdecode(name):
            self.note(frame, "read", absolute(name))

    def _wrap_stat(self) -> None:
        """`stat` and its kin raise no audit event."""
        for name in ("stat", "lstat", "access", "readlink"):
            original = getattr(os, name)
            wrapper = self._watching(original, presence=name in ("access", "readlink"))
            setattr(os, name, wrapper)
            for supported in (
                os.supports_fd,
                os.supports_dir_fd,
                os.supports_follow_symlinks,
                os.supports_effective_ids,
            ):
                if original in supported:
                    supported.add(wrapper)
            # Some versions of pathlib and glob keep their own reference.
            for module, holder in (("pathlib", "_NormalAccessor"), ("glob", "_StringGlobber")):
                keeper = getattr(sys.modules.get(module), holder, None)
                if getattr(keeper, name, None) is original:
                    setattr(keeper, name, wrapper)

    def _watching(self, original: Callable[..., Any], presence: bool) -> Callable[..., Any]:
        observe, handler = self._ledger.observe, self._stat

        # Like the builtin, and unlike a function, it does not become a method when a class holds it.
        class Watched:
            def __call__(self, path: Any, *args: Any, **kwargs: Any) -> Any:
                __tracebackhide__ = True
                if kwargs.get("dir_fd") is None:
                    observe(handler, path, presence)
                return original(path, *args, **kwargs)

            def __reduce__(self) -> str:
                return original.__name__

        wrapper = functools.update_wrapper(Watched(), original)
        wrapper.__module__ = "os"
        return wrapper

    def _wrap_linecache(self) -> None:
        """`inspect.getsource` and tracebacks get their text from a cache that pytest may have filled."""
        getlines, observe = linecache.getlines, self._ledger.observe

        def read_lines(frame: FrameType | None, filename: str) -> None:
            kind, scope = self._places.classify(filename)
            if kind > PACKAGE and scope and not self._views_source(frame, scope[1]) and not self._is_report(frame):
                self.note(frame, "read", scope[1])

        @functools.wraps(getlines)
        def watched(filename: str, *args: Any, **kwargs: Any) -> list[str]:
            observe(read_lines, filename)
            return getlines(filename, *args, **kwargs)

        linecache.getlines = watched

    def _is_report(self, frame: FrameType | None) -> bool:
        """asyncio's debug mode, unittest and plugins format stacks that no test ever sees."""
        while frame is not None and module_name(frame) in ("traceback", *_SOURCE_HELPERS):
            frame = frame.f_back
        if frame is None or module_name(frame).startswith(("asyncio.", "unittest.", "_pytest.")):
            return True
        return self._places.classify(frame.f_code.co_filename)[0] == DISPATCH
