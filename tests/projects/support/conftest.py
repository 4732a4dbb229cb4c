"""Keeps a journal of what pytest really executes, as a check on what tctx says."""

import os
import sys

JOURNAL = os.path.join(os.environ["E2E_SIDE"], "journal")


def note(line):
    with open(JOURNAL, "a", encoding="utf-8") as journal:
        journal.write(line + "\n")


def pytest_sessionstart():
    note(f"session {sys.prefix}")


def pytest_runtest_logstart(nodeid):
    note(f"test {os.getpid()} {os.getppid()} {os.nice(0)} {nodeid}")
