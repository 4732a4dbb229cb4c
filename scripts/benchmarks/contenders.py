"""The commands that are compared."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .processes import BenchmarkError, Environment, call, timed
from .table import Sample


class Contender:
    """A way to learn whether a suite passes."""

    name: str

    def command(self, root: Path) -> Sequence[str | Path]:
        raise NotImplementedError

    def count(self, output: str) -> tuple[int, int]:
        """How many tests the output gives a verdict for, and how many of those it executed."""
        raise NotImplementedError

    def keeps_its_promise(self, executed: int, needed: float) -> bool:
        """Whether it executed no more tests than it claims to need."""
        return True

    def settle(self, root: Path, environment: Environment) -> None:
        """Wait for whatever it has left running, which would be done on the next contender's time."""

    def measure(
        self, root: Path, environment: Environment, tests: int, just_before: Callable[[], object] = lambda: None
    ) -> Sample:
        """Time one run, which must pass and give a verdict for `tests` tests."""
        seconds, output = timed(root, self.command(root), environment, just_before)
        reported, executed = self.count(output)
        if reported != tests:
            raise BenchmarkError(f"{self.name} reports {reported} of {tests} tests\n{output[-500:]}")
        return Sample(seconds, executed)

    @contextmanager
    def fresh_state(self, root: Path, environment: Environment) -> Iterator[Environment]:
        """The environment of one round, in which the contender remembers nothing yet."""
        yield environment


class Pytest(Contender):
    name = "pytest"

    def command(self, root: Path) -> Sequence[str | Path]:
        return [root / ".venv/bin/python", "-m", "pytest", "-q"]

    def count(self, output: str) -> tuple[int, int]:
        tests = closing_count(output, "passed|skipped|xfailed|xpassed")
        return tests, tests


class Tctx(Contender):
    name = "tctx"

    def __init__(self, binary: Path, background: bool = False) -> None:
        self.binary = binary
        self.background = background

    def command(self, root: Path) -> Sequence[str | Path]:
        return [self.binary, "run", "--all"]

    def count(self, output: str) -> tuple[int, int]:
        return closing_count(output, "ran|cached"), closing_count(output, "ran")

    def keeps_its_promise(self, executed: int, needed: float) -> bool:
        return executed <= needed

    def settle(self, root: Path, environment: Environment) -> None:
        call(root, self.binary, "sync", "--settle", environment=environment)

    @contextmanager
    def fresh_state(self, root: Path, environment: Environment) -> Iterator[Environment]:
        with tempfile.TemporaryDirectory(prefix="tctx-") as home:
            own = environment | {"TCTX_HOME": home, "TCTX_SPECULATE": "0"}
            if self.background:
                del own["TCTX_SPECULATE"]
            try:
                yield own
            finally:
                call(root, self.binary, "daemon", "stop", environment=own)


def closing_count(output: str, words: str) -> int:
    """The sum of the numbers that stand before any of the words, in the last line."""
    closing_line = output.strip().rpartition("\n")[2]
    return sum(int(number.replace(",", "")) for number in re.findall(rf"(\d[\d,]*) (?:{words})\b", closing_line))
