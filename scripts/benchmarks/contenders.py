"""The commands that are compared."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, median

from .family import Family
from .processes import BenchmarkError, Environment, call, timed
from .table import Sample


class Contender:
    """A way to learn whether a suite passes."""

    name: str
    # What it adds to a Python suite's environment.
    pins: tuple[str, ...] = ()
    # Whether it gives a verdict for the tests that it does not execute.
    reports_all = True

    def __init__(self) -> None:
        self.family = Family()

    def command(self, root: Path, edited: str | None = None) -> Sequence[str | Path]:
        """What a user types, who has just saved the file `edited`."""
        raise NotImplementedError

    def count(self, output: str) -> tuple[int, int]:
        """How many tests the output gives a verdict for, and how many of those it executed."""
        raise NotImplementedError

    def measure(
        self,
        root: Path,
        environment: Environment,
        tests: int,
        edited: str | None = None,
        just_before: Callable[[], object] = lambda: None,
        repeats: int = 1,
    ) -> Sample:
        """Time a run, which must pass. Its CPU time goes on until all that it has left running is idle."""
        before = self.family.cpu_seconds()
        runs = [timed(root, self.command(root, edited), environment, just_before) for _ in range(repeats)]
        left_running = max(0, self.family.settle() - before) / repeats
        counts = [self.count(run.output) for run in runs]
        for run, (reported, _) in zip(runs, counts):
            if reported > tests or (self.reports_all and reported < tests):
                raise BenchmarkError(f"{self.name} reports {reported} of {tests} tests\n{run.output[-500:]}")
        cpu_seconds = fmean(run.cpu_seconds for run in runs) + left_running
        return Sample(median(run.seconds for run in runs), cpu_seconds, max(executed for _, executed in counts))

    @contextmanager
    def fresh_state(self, root: Path, environment: Environment) -> Iterator[Environment]:
        """The environment of one round, in which the contender remembers no result yet."""
        yield environment


class Pytest(Contender):
    name = "pytest"

    def command(self, root: Path, edited: str | None = None) -> Sequence[str | Path]:
        return [root / ".venv/bin/python", "-m", "pytest", "-q"]

    def count(self, output: str) -> tuple[int, int]:
        tests = closing_count(output, "passed|skipped|xfailed|xpassed")
        return tests, tests


class Testmon(Pytest):
    name = "pytest-testmon"
    pins = ("coverage==7.17.3", "pytest-testmon==2.2.0")
    reports_all = False

    def command(self, root: Path, edited: str | None = None) -> Sequence[str | Path]:
        return [*super().command(root), "--testmon"]

    @contextmanager
    def fresh_state(self, root: Path, environment: Environment) -> Iterator[Environment]:
        with tempfile.TemporaryDirectory(prefix="testmon-") as folder:
            yield environment | {"TESTMON_DATAFILE": f"{folder}/data"}


class Vitest(Contender):
    name = "Vitest"
    reports_all = False

    def command(self, root: Path, edited: str | None = None) -> Sequence[str | Path]:
        return ["node_modules/.bin/vitest", *(("related", "--run", edited) if edited else ("run",))]

    def count(self, output: str) -> tuple[int, int]:
        tests = sum(map(int, re.findall(r"Tests +(\d+) passed", output)))
        return tests, tests


class CargoTest(Contender):
    name = "`cargo test`"

    def command(self, root: Path, edited: str | None = None) -> Sequence[str | Path]:
        return ["cargo", "test"]

    def count(self, output: str) -> tuple[int, int]:
        totals = re.findall(r"(?m)^test result: ok\. (\d+) passed; 0 failed; (\d+) ignored", output)
        tests = sum(int(passed) + int(ignored) for passed, ignored in totals)
        return tests, tests


class GoTest(Contender):
    """With its own cache of results on. Only `-v` makes it name the tests, and it caches that too."""

    name = "`go test`"

    def command(self, root: Path, edited: str | None = None) -> Sequence[str | Path]:
        return ["go", "test", "-v", "./..."]

    def count(self, output: str) -> tuple[int, int]:
        packages = re.findall(r"(?ms)(.*?)^ok  \t\S+\t(\S+)", output)
        counts = [(len(re.findall(r"--- (?:PASS|SKIP): ", text)), time) for text, time in packages]
        return sum(tests for tests, _ in counts), sum(tests for tests, time in counts if time != "(cached)")

    @contextmanager
    def fresh_state(self, root: Path, environment: Environment) -> Iterator[Environment]:
        call(root, "go", "clean", "-testcache", environment=environment)
        yield environment


class Tctx(Contender):
    name = "tctx"

    def __init__(self, binary: Path, background: bool = False) -> None:
        super().__init__()
        self.binary = binary
        self.background = background

    def command(self, root: Path, edited: str | None = None) -> Sequence[str | Path]:
        return [self.binary, "run", "--all"]

    def count(self, output: str) -> tuple[int, int]:
        return closing_count(output, "ran|cached"), closing_count(output, "ran")

    def stop(self, root: Path, environment: Environment) -> None:
        call(root, self.binary, "daemon", "stop", environment=environment)
        self.family.settle()

    @contextmanager
    def fresh_state(self, root: Path, environment: Environment, home: Path | None = None) -> Iterator[Environment]:
        """Given a `home`, only the daemon is new."""
        with tempfile.TemporaryDirectory(prefix="tctx-") as empty:
            own = environment | {"TCTX_HOME": str(home or empty), "TCTX_SPECULATE": "0"}
            if self.background:
                del own["TCTX_SPECULATE"]
            try:
                yield own
            finally:
                self.stop(root, own)


def closing_count(output: str, words: str) -> int:
    """The sum of the numbers that stand before any of the words, in the last line."""
    closing_line = output.strip().rpartition("\n")[2]
    return sum(int(number.replace(",", "")) for number in re.findall(rf"(\d[\d,]*) (?:{words})\b", closing_line))
