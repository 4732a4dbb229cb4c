"""From Python 3.12: has the interpreter report each start of a project's function."""

from __future__ import annotations

import sys
from types import CodeType
from typing import Any

Key = tuple[str, int, str]

# Once there have been this many calls, each function reports only one more, until its reports are taken.
_CALLS_AT_FULL_COST = 1000
# Debuggers, coverage, profilers and optimisers have the other numbers by convention.
_FREE_TOOLS = (4, 3)
_NAME = "tctx"

_monitoring: Any = getattr(sys, "monitoring", None)


class Monitor:
    def __init__(self, tool: int) -> None:
        self._tool = tool
        self._events = _monitoring.events.PY_START | _monitoring.events.PY_RESUME
        started: dict[Key, None] = {}
        silenced: list[CodeType] = []
        calls, disable = 0, _monitoring.DISABLE

        def note(code: CodeType, _offset: int) -> Any:
            nonlocal calls
            started[code.co_filename, code.co_firstlineno, code.co_name] = None
            calls += 1
            if calls < _CALLS_AT_FULL_COST:
                return None
            silenced.append(code)
            return disable

        def take() -> list[Key]:
            nonlocal calls
            calls = 0
            keys = list(started)
            for key in keys:
                del started[key]
            # Another thread may have added one since, whose key was taken the last time.
            while silenced:
                code = silenced.pop()
                keys.append((code.co_filename, code.co_firstlineno, code.co_name))
                _monitoring.set_local_events(tool, code, 0)
                self.watch(code)
            return keys

        self.take = take
        _monitoring.use_tool_id(tool, _NAME)
        _monitoring.register_callback(tool, _monitoring.events.PY_START, note)
        _monitoring.register_callback(tool, _monitoring.events.PY_RESUME, note)

    @classmethod
    def start(cls) -> Monitor | None:
        free = [tool for tool in _FREE_TOOLS if _monitoring and _monitoring.get_tool(tool) is None]
        return cls(free[0]) if free else None

    def watch(self, code: CodeType) -> None:
        _monitoring.set_local_events(self._tool, code, self._events)

    def is_intact(self) -> bool:
        return bool(_monitoring.get_tool(self._tool) == _NAME)
