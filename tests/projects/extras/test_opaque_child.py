"""Reads a file through a child that no probe can see into."""

import subprocess


def test_opaque_child():
    assert subprocess.check_output(["sh", "-c", "cat data/m*.txt"], text=True) == "fresh\n"
