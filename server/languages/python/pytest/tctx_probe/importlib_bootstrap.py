"""The wrappers that sit inside every import.

The file's name matters: `warnings` skips frames whose file is named like Python's own import system, so a warning that
a module raises with `stacklevel=2` still points at its importer.
"""

from __future__ import annotations

import builtins
import importlib
import importlib.util
import sys
from collections.abc import Callable, Container
from functools import wraps
from typing import Any

__tracebackhide__ = True

_HASHABLE = (tuple, type(None))


if sys.version_info >= (3, 11):

    def _drop_own_frame(error: BaseException) -> None:
        """Programs tell a missing module from a broken one by the length of the traceback, as Flask does."""
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next

else:
    from ctypes import py_object, pythonapi

    def _drop_own_frame(error: BaseException) -> None:
        """Here a bare `raise` takes its traceback from the interpreter, and not from the exception."""
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        if error.__traceback__ is None:
            state = [py_object(type(error)), py_object(error), py_object()]
        else:
            state = [py_object(part) for part in (type(error), error, error.__traceback__)]
        for part in filter(None, state):
            pythonapi.Py_IncRef(part)
        pythonapi.PyErr_SetExcInfo(*state)


def install(
    observe: Callable[..., None],
    on_statement: Callable[..., None],
    on_call: Callable[..., None],
    known: Container[tuple[Any, ...]],
    recent: Container[tuple[Any, ...]],
) -> None:
    """Reports each import once it has succeeded or failed, also that of a module which was already loaded.

    A statement in a function may run thousands of times, so one that is `known` or `recent` is passed over at once.
    """
    bootstrap: Any = importlib._bootstrap
    import_, import_by_name, find_spec = builtins.__import__, bootstrap._gcd_import, importlib.util.find_spec

    @wraps(import_)
    def watched_import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        try:
            return import_(name, globals, locals, fromlist, level)
        except BaseException as error:
            _drop_own_frame(error)
            raise
        finally:
            # A statement passes its globals, and a tuple or None. C code and people pass a list.
            is_statement = globals is not None and type(fromlist) is not list
            file = globals.get("__file__") if type(globals) is dict and type(fromlist) in _HASHABLE else None
            key = (id(globals), file, name, level, fromlist) if type(file) is str else ()
            if key not in known and key not in recent:
                package = globals.get("__package__") if level and globals else None
                observe(on_statement if is_statement else on_call, name, package, level, fromlist)

    @wraps(import_by_name)
    def watched_import_by_name(name: str, package: str | None = None, level: int = 0) -> Any:
        try:
            return import_by_name(name, package, level)
        finally:
            observe(on_call, name, package, level, ())

    @wraps(find_spec)
    def watched_find_spec(name: str, package: str | None = None) -> Any:
        try:
            return find_spec(name, package)
        finally:
            bare = str(name).lstrip(".")
            observe(on_call, bare, package, len(str(name)) - len(bare), ())

    builtins.__import__ = watched_import
    bootstrap._gcd_import = watched_import_by_name
    importlib.util.find_spec = watched_find_spec
