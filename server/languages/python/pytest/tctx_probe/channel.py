"""The connection to the daemon: one JSON document a line, over a Unix socket."""

from __future__ import annotations

import _socket
import json
import os
import re
from os import _exit, getpid, read, write
from typing import Any

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_decode = json.JSONDecoder().decode

# A byte of a name that is not UTF-8 travels as a private-use character, which is how the daemon spells it too.
_RAW_BYTE = 0x10FF00
_ESCAPED_BYTE = 0xDC00


def _from_surrogate(match: re.Match[str]) -> str:
    byte = ord(match[0]) - _ESCAPED_BYTE
    return chr(_RAW_BYTE + byte) if 0x80 <= byte <= 0xFF else "\ufffd"


def _parse(text: str) -> Any:
    return _decode(re.sub("[\U0010ff80-\U0010ffff]", lambda raw: chr(ord(raw[0]) - _RAW_BYTE + _ESCAPED_BYTE), text))


class Channel:
    def __init__(self) -> None:
        self._connect()

    def _connect(self) -> None:
        connection = _socket.socket(_socket.AF_UNIX)
        connection.connect(os.environ["TCTX_PROBE"])
        self._descriptor = connection.detach()
        self._process = getpid()
        self._received = bytearray()
        self.job: dict[str, Any] = self.receive()

    def reconnect(self) -> None:
        os.close(self._descriptor)
        self._connect()

    def send(self, *messages: object) -> None:
        if getpid() != self._process:
            return
        text = "".join([_encode(message) + "\n" for message in messages])
        try:
            data = text.encode()
        except UnicodeEncodeError:
            data = re.sub("[\ud800-\udfff]", _from_surrogate, text).encode()
        try:
            while data:
                data = data[write(self._descriptor, data) :]
        except OSError:
            # Nobody will hear the results. A parent finds out when it next listens, and has children to end first.
            if not self.job["is_parent"]:
                _exit(1)

    def receive(self) -> Any:
        message = self.receive_or_none()
        return _exit(1) if message is None else message

    def receive_or_none(self) -> Any:
        """None once the daemon has gone."""
        while (end := self._received.find(b"\n")) < 0:
            try:
                data = read(self._descriptor, 1 << 16)
            except OSError:
                return None
            if not data:
                return None
            self._received += data
        line = self._received[:end]
        del self._received[: end + 1]
        return _parse(line.decode())
