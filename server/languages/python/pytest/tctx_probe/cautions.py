"""Sends what pytest would list in its summary of warnings."""

from __future__ import annotations

import warnings

from .channel import Channel

_KEPT_PLACES = 500


class Cautions:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        # By place and kind: the first message, and how many there were.
        self._seen: dict[tuple[str, int, str], tuple[str, int]] = {}

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        kind = warning_message.category.__name__
        key = (str(warning_message.filename), max(int(warning_message.lineno or 1), 1), kind)
        if key in self._seen or len(self._seen) < _KEPT_PLACES:
            message, times = self._seen.get(key) or (f"{kind}: {warning_message.message}"[:1000], 0)
            self._seen[key] = (message, times + 1)

    def pytest_sessionfinish(self) -> None:
        if self._seen:
            self._channel.send({"warned": [(file, line, *said) for (file, line, _), said in self._seen.items()]})
