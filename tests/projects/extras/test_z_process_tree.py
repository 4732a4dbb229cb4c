"""Starts processes that are hard to end. Each holds a FIFO open, which so reaches its end once all are gone."""

import os
import subprocess

from gate import PATIENCE_SECONDS, pass_gate


def test_process_tree():
    alive = os.open(os.path.join(os.environ["E2E_SIDE"], "alive"), os.O_WRONLY)
    sleep = ["sleep", str(PATIENCE_SECONDS)]
    deaf = ["sh", "-c", f"trap '' INT TERM; exec sleep {PATIENCE_SECONDS}"]
    children = [
        subprocess.Popen(sleep, pass_fds=[alive]),
        subprocess.Popen(deaf, pass_fds=[alive]),
        subprocess.Popen(sleep, pass_fds=[alive], start_new_session=True),
    ]
    assert pass_gate()
    for child in children:
        child.kill()
