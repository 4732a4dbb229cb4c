"""Observes the environment variables that are read."""

from __future__ import annotations

import os
from functools import wraps
from os import fsdecode
from types import FrameType
from typing import Any

from .ledger import READ, WIDE, Ledger

# These read a variable only to put it back or to remove it.
_UNINTERESTED = {"unittest.mock", "mock.mock", "_pytest.monkeypatch", "_pytest.runner"}
# It copies them all as it loads, for the sake of CGI, and every web framework loads it.
_UNINTERESTED.add("wsgiref.handlers")
_CARRIERS = ("os", "_collections_abc", "collections.abc")


def install(ledger: Ledger) -> None:
    environ: Any = type(os.environ)
    get, iterate, observe = environ.__getitem__, environ.__iter__, ledger.observe

    def caller(frame: FrameType | None) -> FrameType | None:
        while frame is not None and frame.f_globals.get("__name__") in _CARRIERS:
            frame = frame.f_back
        return frame

    # Where the variables were last listed. `dict(os.environ)` goes on to read each of them from there.
    listed_at: list[object] = []

    def read_one(frame: FrameType | None, name: Any) -> None:
        direct, frame = frame, caller(frame)
        if frame is None or frame.f_globals.get("__name__") in _UNINTERESTED:
            return
        if listed_at[:2] == [ledger.scopes[-1], frame.f_lasti] and listed_at[2] is frame.f_code:
            return
        # A walk over all the variables has been noted as such.
        if direct is not frame and direct is not None and direct.f_code.co_name == "__iter__":
            return
        name = name if type(name) is str else fsdecode(name)
        is_listed = listed_at[:1] == [ledger.scopes[-1]] and name not in frame.f_code.co_consts
        ledger.add_all(ledger.holders(frame, READ), ("copied" if is_listed else "variable", name))

    def read_all(frame: FrameType | None) -> None:
        frame = caller(frame)
        if frame is not None and frame.f_globals.get("__name__") not in _UNINTERESTED:
            listed_at[:] = [ledger.scopes[-1], frame.f_lasti, frame.f_code]
            ledger.add_all(ledger.holders(frame, WIDE), ("environment", None))

    @wraps(get)
    def watched_get(self: Any, name: Any) -> Any:
        __tracebackhide__ = True
        observe(read_one, name)
        return get(self, name)

    @wraps(iterate)
    def watched_iterate(self: Any) -> Any:
        observe(read_all)
        return iterate(self)

    environ.__getitem__ = watched_get
    environ.__iter__ = watched_iterate
