"""Keeps the project's compiled code by content, outside the work tree.

Python and pytest take a `.pyc` file for current if the source has the same size and second, which an edit can keep.
One is used here only if it was written well after the source last changed in any way.
"""

from __future__ import annotations

import marshal
import sys
from _io import FileIO
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from os import fsencode, getpid, lstat, replace
from pathlib import Path
from stat import S_ISREG
from types import CodeType
from typing import Any

from _pytest.assertion import rewrite

from .files import Files
from .places import absolute

__tracebackhide__ = True

# Longer than it takes to compile a file, so the source cannot have changed between being read and being cached.
_MARGIN_SECONDS = 1.0


def _is_provably_current(source: Any, pyc: Any) -> bool:
    """Looks at the change time, which no tool can put back. The loader still makes its own checks."""
    try:
        written, changed = lstat(pyc), lstat(source)
        with FileIO(pyc) as file:
            header = file.read(8)
    except OSError:
        return False
    # A file of this kind tells the loader to make no check.
    is_unchecked = header == MAGIC_NUMBER + b"\1\0\0\0"
    return S_ISREG(changed.st_mode) and written.st_mtime > changed.st_ctime + _MARGIN_SECONDS and not is_unchecked


def install(files: Files, folder: str, salt: str, prepare: Callable[[CodeType], CodeType]) -> None:
    """`salt` stands for the interpreter, packages and settings, any of which can change what source compiles to.

    Each module's code goes through `prepare` on its way out.
    """

    def cached(path: str, variant: str, source: bytes, compile_: Callable[[], CodeType]) -> CodeType:
        entry = f"{folder}/{source_hash(fsencode(f'{sys.implementation.cache_tag}{variant}{path}')).hex()}"
        header = source_hash(f"2{salt}{sys.flags.optimize}".encode() + source)
        try:
            with FileIO(entry) as file:
                data = file.readall()
            # Damaged code may well load.
            if data.startswith(header + source_hash(body := data[2 * len(header) :])):
                code: CodeType = marshal.loads(body)
                return code
        except (OSError, EOFError, ValueError):
            pass
        code = compile_()
        body = marshal.dumps(code)
        try:
            with FileIO(f"{entry}.{getpid()}", "w") as file:
                file.write(header + source_hash(body) + body)
            replace(f"{entry}.{getpid()}", entry)
        except OSError:
            pass
        return code

    def is_project(path: object) -> bool:
        return files.is_input(absolute(path))

    get_code = SourceFileLoader.get_code

    def get_code_by_content(loader: SourceFileLoader, name: str) -> CodeType | None:
        path = loader.get_filename(name)
        if not is_project(path):
            return get_code(loader, name)
        if _is_provably_current(path, cache_from_source(path)):
            code = get_code(loader, name)
            return code and prepare(code)
        with FileIO(path) as file:
            source = file.readall()
        if type(loader) is not SourceFileLoader:
            # Another loader may transform the source, and may do so differently next time.
            return prepare(loader.source_to_code(loader.get_data(path), path))
        return prepare(cached(path, "plain", source, lambda: loader.source_to_code(source, path)))

    SourceFileLoader.get_code = get_code_by_content  # type: ignore[method-assign, assignment]

    pytest_internals: Any = rewrite
    read_pyc, rewrite_test, make_folders = rewrite._read_pyc, rewrite._rewrite_test, rewrite.try_makedirs

    def rewrite_by_content(path: Path, config: Any) -> tuple[Any, CodeType]:
        if not is_project(path):
            return rewrite_test(path, config)
        with FileIO(path) as file:
            source = file.readall()

        def compile_() -> CodeType:
            tree = pytest_internals.ast.parse(source, filename=str(path))
            rewrite.rewrite_asserts(tree, source, str(path), config)
            code: CodeType = compile(tree, str(path), "exec", dont_inherit=True)
            return code

        # The first value only serves to write a `.pyc` file.
        return None, prepare(cached(str(path), "asserts", source, compile_))

    def read_current_pyc(path: Path, pyc: Path, *rest: Any) -> CodeType | None:
        code = read_pyc(path, pyc, *rest) if not is_project(path) or _is_provably_current(path, pyc) else None
        # After a folder has moved, pytest would run code that claims to be from the old place.
        return prepare(code) if code is not None and code.co_filename == str(path) else None

    pytest_internals._read_pyc = read_current_pyc
    pytest_internals._rewrite_test = rewrite_by_content
    pytest_internals._write_pyc = _unless_none(rewrite._write_pyc)
    pytest_internals.try_makedirs = lambda cache: not is_project(cache.parent) and make_folders(cache)


def _unless_none(write_pyc: Callable[..., bool]) -> Callable[..., bool]:
    """With PYTHONPYCACHEPREFIX the folder is not the project's, and pytest goes on to write."""
    return lambda state, code, stamp, path: stamp is not None and write_pyc(state, code, stamp, path)
