"""Hangs where no signal handler can reach it, as a call into C may."""

import signal
import time

from gate import PATIENCE_SECONDS


def test_deaf():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    time.sleep(PATIENCE_SECONDS)
