"""Holds a test until the harness answers. The answer is a signal, so that it is no input that tctx could see."""

import os
import signal
import time

# Only so that a broken run leaves no process behind for good.
PATIENCE_SECONDS = 300


def pass_gate():
    """Return True if the harness lets the test through, and False if it wants a failure."""
    answers = []
    for answer in (signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(answer, lambda number, frame: answers.append(number))
    with open(os.path.join(os.environ["E2E_SIDE"], "gate"), "w") as gate:
        gate.write(f"{os.getpid()}\n")
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not answers and time.monotonic() < deadline:
        time.sleep(0.01)
    return answers == [signal.SIGUSR1]
