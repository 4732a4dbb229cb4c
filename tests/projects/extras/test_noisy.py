"""Writes to the streams that a runner might use for its own messages."""

import os


def test_noisy(capfd):
    with capfd.disabled():
        os.write(1, b'Content-Length: 2\r\n\r\n{"ok": false}\n\xff\xfe' + b"x" * 200_000)
        os.write(2, b"\x00" * 200_000)
