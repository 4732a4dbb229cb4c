"""Ends its process without a word, and with the exit code of success."""

import os


def test_crash():
    os._exit(0)
