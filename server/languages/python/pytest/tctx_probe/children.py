"""Observes the processes that are started. Nothing inside one is seen, so each is either a tool or a blind spot."""

from __future__ import annotations

import _posixsubprocess
import os
import re
import sys
from _io import FileIO
from functools import wraps
from os import environ, fsdecode
from os.path import join
from stat import S_ISREG
from types import FrameType
from typing import Any

from .files import Files, mode_of
from .ledger import WIDE, Ledger, module_name
from .patches import attribute
from .places import absolute

# Wherever one of these starts, it may run the project's code, which an editable install makes importable everywhere.
_LAUNCHERS = re.compile(
    r"(python|pypy|pytest|pip|perl|ruby|node)[\d.]*t?|(ba|da|z|k|c|tc|fi)?sh|env|xargs|find|timeout|nice|nohup|setsid"
    r"|sudo|time|stdbuf|script|g?make|just|uvx?|poetry|pdm|hatch|pipx|tox|nox|conda|docker|podman|ssh|tmux"
)
# These ask the system about itself.
_ASKING_LIBRARIES = ("platform", "uuid", "ctypes.util", "sysconfig")


class Children:
    def __init__(self, ledger: Ledger, files: Files) -> None:
        self._ledger = ledger
        self._files = files
        self._places = ledger.places
        self._first_variables = dict(environ)

        ledger.on("subprocess.Popen", self._start)
        ledger.on("os.system", lambda frame, command: self._start(frame, "/bin/sh", [command], None, None))
        ledger.on("os.posix_spawn", self._spawn)
        ledger.on("os.exec", self._spawn)
        ledger.on("os.fork", self._fork)
        ledger.on("os.forkpty", self._fork)
        fork_exec = _posixsubprocess.fork_exec

        # multiprocessing calls this directly, which raises no audit event.
        @wraps(fork_exec)
        def watched_fork_exec(*arguments: Any) -> Any:
            ledger.observe(self._fork)
            return fork_exec(*arguments)

        _posixsubprocess.fork_exec = watched_fork_exec

    def note_variables(self) -> None:
        """Takes the present variables for those that the run began with."""
        self._first_variables = dict(environ)

    def before_test(self) -> None:
        """A pool that an earlier test started may work for this one."""
        workers = attribute(sys.modules.get("multiprocessing.process"), "_children")
        if workers and any(getattr(worker._popen, "returncode", 0) is None for worker in list(workers)):
            self._ledger.add(self._ledger.scopes[-1], ("child", ("", 0)))

    def _fork(self, frame: FrameType | None) -> None:
        if module_name(frame) != "subprocess" and (site := self._ledger.site(frame)):
            self._ledger.add_all(self._ledger.holders(frame, WIDE), ("child", site))

    def _spawn(self, frame: FrameType | None, program: Any, arguments: Any, variables: Any) -> None:
        if module_name(frame) != "subprocess":
            self._start(frame, program, arguments, None, variables)

    def _start(self, frame: FrameType | None, program: Any, arguments: Any, folder: Any, variables: Any) -> None:
        site = self._ledger.site(frame)
        if site is None or self._asks_the_system(frame):
            return
        holders = self._ledger.holders(frame, WIDE)
        folder = absolute("." if folder is None else folder)
        words = [fsdecode(word) for word in arguments]
        variables = {fsdecode(name): fsdecode(value) for name, value in (variables or environ).items()}

        looked_at = self._candidates(fsdecode(program), folder, variables.get("PATH", os.defpath))
        path = next((candidate for candidate in looked_at if S_ISREG(mode_of(candidate) or 0)), None)
        for candidate in looked_at[: looked_at.index(path) + 1] if path else looked_at:
            if self._files.is_input(candidate):
                self._ledger.add_all(holders, ("read", candidate))
        if path is None:
            self._ledger.add_all(holders, ("variable", "PATH"))
            return

        # A file that is named outright counts even if it is ignored, or outside the root.
        for word in words[1:]:
            if len(word) < 1024 and "\0" not in word:
                named = absolute(join(folder, word.rpartition("=")[2]))
                if S_ISREG(mode_of(named) or 0) and self._files.is_input(named):
                    self._ledger.add_all(holders, ("read", named))

        self._ledger.add_all(holders, ("environment", None))
        root = self._places.root
        changed = [value for name, value in variables.items() if self._first_variables.get(name) != value]
        in_root = f"{folder}/".startswith(root) or any(root[:-1] in text for text in (*words[1:], *changed))
        if in_root and path.endswith("/git"):
            self._ledger.add_all(holders, ("git", site))
        elif in_root or self._may_run_project(path):
            self._ledger.add_all(holders, ("child", site))

    def _may_run_project(self, program: str) -> bool:
        if program.startswith(self._places.root) or self._places.is_installed(program):
            return True
        if _LAUNCHERS.fullmatch(program.rpartition("/")[2]):
            return True
        try:
            with FileIO(program) as file:
                return file.read(2) == b"#!"
        except OSError:
            return True

    @staticmethod
    def _candidates(program: str, folder: str, search_path: str) -> list[str]:
        entries = [""] if "/" in program else search_path.split(":")
        return [absolute(join(folder, entry, program)) for entry in entries]

    @staticmethod
    def _asks_the_system(frame: FrameType | None) -> bool:
        while frame is not None and module_name(frame) in ("subprocess", "os"):
            frame = frame.f_back
        return module_name(frame) in _ASKING_LIBRARIES
