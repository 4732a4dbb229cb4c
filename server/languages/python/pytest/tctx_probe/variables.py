"""Observes the environment variables that are read."""

from __future__ import annotations

import os
from functools import wraps
from os import fsdecode
from types import FrameType
from typing import Any

from .ledger import READ, WIDE, Ledger, module_name

# These copy the environment only to put it back.
_RESTORERS = ("unittest.mock", "mock.mock", "_pytest.monkeypatch")
_CARRIERS = ("os", "_collections_abc", "collections.abc")


def install(ledger: Ledger) -> None:
    environ: Any = type(os.environ)
    get, iterate, observe = environ.__getitem__, environ.__iter__, ledger.observe

    def caller(frame: FrameType | None) -> FrameType | None:
        while frame is not None and module_name(frame) in _CARRIERS:
            frame = frame.f_back
        return frame

    def read_one(frame: FrameType | None, name: Any) -> None:
        # A walk over all the variables has been noted as such.
        if frame is not None and frame.f_code.co_name != "__iter__":
            frame = caller(frame)
            if module_name(frame) not in _RESTORERS:
                ledger.add_all(ledger.holders(frame, READ), ("variable", fsdecode(name)))

    def read_all(frame: FrameType | None) -> None:
        frame = caller(frame)
        if module_name(frame) not in _RESTORERS:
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
