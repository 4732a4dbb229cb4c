"""How tctx does in a large tree, against `git status` in the same tree. Every answer is checked."""

from __future__ import annotations

import itertools
import json
import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

from . import editor, monorepo
from .contenders import Tctx
from .family import daemon_mebibytes
from .processes import BenchmarkError, Environment, call, timed
from .projects import UNSEEN_NUMBERS, kept_folder
from .table import RATIOS, Ratio, Rounds, duration, figure, print_table

# The most that each may take, in runs of `git status`.
FIRST_INDEX, RESTART, AFFECTED, FRESH_LENSES, CACHED_RUN = 400, 10, 0.5, 0.5, 1
# For a tree of up to the default size. A larger one is judged by its growth.
MEBIBYTES, DEFAULT_FILES = 100, 10_000
# Ten times the files may cost 13 times as much.
GROWTH_OVER_LINEAR = 1.3
# The daemon gives memory back once it has had no request for a while.
REST_SECONDS = 0.5
REPEATS, KEYSTROKES = 11, 40


@dataclass(frozen=True)
class Snippets:
    """What is typed in one language. `{}` is a number that differs every time."""

    test: str
    function: str
    statement: str


PYTHON = Snippets("def test_typed{}():\n    pass\n", "def test_typed{}():\n    pass\n", "    assert {}\n")
JAVASCRIPT = Snippets('test("test_typed{}", () => {{}});\n', "function test_typed{}() {{}}\n", "  Math.abs({});\n")
SNIPPETS = {".py": PYTHON} | dict.fromkeys((".js", ".jsx", ".mjs", ".ts", ".tsx", ".mts"), JAVASCRIPT)


@dataclass
class Tree:
    root: Path
    # The test files that each core reaches. Where they are not known, the first answer stands for them.
    reach: dict[str, set[str]]
    # Known only of a generated tree.
    tests: int | None = None

    @staticmethod
    def generated(files: int) -> Tree:
        return Tree(monorepo.root(files), monorepo.reach_of_cores(files), monorepo.count_tests(files))

    @staticmethod
    def existing(root: Path, cores: Sequence[str]) -> Tree:
        for core in cores:
            if not (root / core).is_file() or Path(core).suffix not in SNIPPETS:
                raise BenchmarkError(f"--core takes a Python or JavaScript file, from {root}. {core} is none")
        return Tree(root.resolve(), {core: set() for core in cores})

    def test_file(self, core: str) -> str:
        """The middle one, by size, of the core's own language."""
        files = [it for it in self.reach[core] if SNIPPETS.get(Path(it).suffix) is SNIPPETS[Path(core).suffix]]
        if not files:
            raise BenchmarkError(f"{core} reaches no test file of its own language. Name another --core")
        return sorted(files, key=lambda it: ((self.root / it).stat().st_size, it))[len(files) // 2]


@dataclass
class Row:
    """One value for each round: seconds with those of `git status` beside them, or else mebibytes."""

    target: float | None = None
    values: list[float] = field(default_factory=list)
    baselines: list[float] = field(default_factory=list)

    def cells(self) -> list[object]:
        if self.baselines:
            ratio = Ratio.of(self.values, self.baselines)
            times = [duration(median(self.values)), duration(median(self.baselines))]
            return [*times, ratio, *verdict(ratio.value, self.target, "×")]  # noqa: RUF001
        return [f"{figure(max(self.values))} MiB", "", "", *verdict(max(self.values), self.target, " MiB")]


def verdict(value: float, target: float | None, unit: str) -> tuple[str, str]:
    return ("", "") if target is None else (f"{target:g}{unit}", "yes" if value <= target else "**no**")


def slowest_twentieth(seconds: list[float]) -> float:
    """The 95th percentile, by the nearest rank."""
    return sorted(seconds)[math.ceil(0.95 * len(seconds)) - 1]


class Survey:
    """The measurements of one tree."""

    def __init__(self, tree: Tree, binary: Path, environment: Environment) -> None:
        self.tree = tree
        self.root = tree.root
        self.tctx = Tctx(binary)
        self.environment = environment
        self.files = call(self.root, "git", "ls-files", "-z").count("\0")
        self.rows: dict[str, Row] = defaultdict(Row)

    def cold_round(self) -> None:
        core = next(iter(self.tree.reach))
        with self.tctx.fresh_state(self.root, self.environment) as own:
            self.compare("first index, to the first answer", FIRST_INDEX, partial(self.affected, own, core))
            self.note_memory("after the first index")
            self.tctx.stop(self.root, own)
            self.compare("restart, to the first answer", RESTART, partial(self.affected, own, core))
            for each in self.tree.reach:
                self.compare(f"`affected --file {each}`", AFFECTED, partial(self.affected, own, each), REPEATS)
        with self.tctx.fresh_state(self.root, self.environment) as own:
            self.compare("first index, to the first lenses", None, partial(self.first_lenses, own, core))

    def warm_rounds(self, rounds: Rounds, runs_tests: bool) -> None:
        """In one daemon. Its store is kept for the next time, when it executes only what has gone stale."""
        home = kept_folder("store", self.root) if runs_tests else None
        with self.tctx.fresh_state(self.root, self.environment, home) as own:
            ask = partial(self.affected, own, next(iter(self.tree.reach)))
            # Lenses from before the end of the index have no verdicts.
            ask()
            if runs_tests:
                print(f"running the tests that have no result in {home}", file=sys.stderr)
                executed = self.run(own)[1]
                print(f"{executed:,} were executed", file=sys.stderr)
                self.note_memory("after a run that executed tests" if executed else "after a cached run")
            for _ in rounds:
                if runs_tests:
                    self.compare("unchanged `run --all`", CACHED_RUN, partial(self.cached_run, own), REPEATS)
                for core in self.tree.reach:
                    snippets = SNIPPETS[Path(core).suffix]
                    test_file = self.tree.test_file(core)
                    self.type_in(own, test_file, f"a {Path(test_file).suffix} test file", snippets.test, runs_tests)
                    self.type_in(own, core, f"`{core}`", snippets.function, runs_tests)
            self.note_memory("after the edits")
            for _ in rounds if runs_tests else ():
                self.tctx.stop(self.root, own)
                self.compare("restart with results, to the first answer", RESTART, ask)
                self.compare("`affected --file` with results", AFFECTED, ask, REPEATS)

    def compare(
        self,
        name: str,
        target: float | None,
        measure: Callable[[], float],
        repeats: int = 1,
        pick: Callable[[list[float]], float] = median,
    ) -> None:
        """Takes turns with `git status`."""
        self.settle()
        ours, theirs = [], [self.git_status() for _ in range(3)]
        for _ in range(repeats):
            ours.append(measure())
            if repeats == 1:
                self.settle()
            theirs.append(self.git_status())
        row = self.rows[name]
        row.target = target
        row.values.append(pick(ours))
        row.baselines.append(median(theirs))

    def settle(self) -> None:
        self.tctx.family.settle()

    def git_status(self) -> float:
        return timed(self.root, ["git", "status"], self.environment).seconds

    def note_memory(self, when: str) -> None:
        self.settle()
        time.sleep(REST_SECONDS)
        row = self.rows[f"the daemon's memory {when}"]
        row.target = MEBIBYTES if self.files < DEFAULT_FILES * 1.05 else None
        row.values.append(daemon_mebibytes())

    def affected(self, environment: Environment, core: str) -> float:
        done = timed(self.root, [self.tctx.binary, "affected", "--file", core, "--json"], environment)
        answer = json.loads(done.output)
        files = set(answer["test_files"])
        truth = self.tree.reach[core] = self.tree.reach[core] or files
        if not files or files != truth:
            raise BenchmarkError(f"{core} reaches {len(files)} test files. Wrong: {sorted(files ^ truth)[:10]}")
        if self.tree.tests and len(answer["tests"]) != len(truth) * monorepo.TESTS_IN_FILE:
            raise BenchmarkError(f"{core} reaches {len(answer['tests'])} tests in {len(truth)} files")
        return done.seconds

    def run(self, environment: Environment) -> tuple[float, int]:
        done = timed(self.root, self.tctx.command(self.root), environment)
        reported, executed = self.tctx.count(done.output)
        if not reported or reported != (self.tree.tests or reported):
            raise BenchmarkError(f"tctx reports {reported} of {self.tree.tests} tests\n{done.output[-500:]}")
        return done.seconds, executed

    def cached_run(self, environment: Environment) -> float:
        seconds, executed = self.run(environment)
        if executed:
            raise BenchmarkError(f"tctx executed {executed} tests though nothing changed. --no-run leaves them out")
        return seconds

    def first_lenses(self, environment: Environment, core: str) -> float:
        file = self.tree.test_file(core)
        # One for the file, and one for each test.
        least = 1 + (monorepo.TESTS_IN_FILE if self.tree.tests else 1)
        start = time.perf_counter()
        with editor.connected(self.tctx.binary, self.root, environment) as client:
            client.open(file)
            client.await_lenses(file, lambda lenses: len(lenses) >= least)
            return time.perf_counter() - start

    def type_in(self, environment: Environment, file: str, label: str, definition: str, has_results: bool) -> None:
        """Adds a definition and takes it back, in turns. Fresh lenses have it, and then are as they were.

        In a generated tree the same change edits a body that a test executes, whose pass must turn stale.
        """
        lines = (self.root / file).read_text("utf-8").split("\n")
        end = len(lines) - 1
        body = next(at + 1 for at, line in enumerate(lines) if monorepo.CHAINED in line) if self.tree.tests else None
        with editor.connected(self.tctx.binary, self.root, environment) as client:
            client.open(file)
            saved = client.await_lenses(file, bool)
            watched = [name for name in saved if name.endswith(monorepo.CHAINED)] if body else []
            if body and [saved[name][0] for name in watched] != ["✓" if has_results else "○"]:
                raise BenchmarkError(f"the lenses of {file} are wrong: {saved}")
            undo: list[editor.Change] = []

            def keystroke() -> float:
                number = next(UNSEEN_NUMBERS)
                changes = [(end, end, definition.format(number))]
                if body:
                    changes.append((body, body, SNIPPETS[Path(file).suffix].statement.format(number)))

                def are_fresh(lenses: editor.Lenses) -> bool:
                    if undo:
                        return lenses == saved
                    return f"test_typed{number}" in lenses and all(lenses[name][0] == "○" for name in watched)

                start = time.perf_counter()
                client.change(file, undo or changes)
                client.await_lenses(file, are_fresh)
                seconds = time.perf_counter() - start
                undo[:] = [] if undo else [(at, at + text.count("\n"), "") for at, _, text in reversed(changes)]
                return seconds

            name = f"`didChange` to fresh lenses in {label}, 95th percentile"
            self.compare(name, FRESH_LENSES, keystroke, KEYSTROKES, slowest_twentieth)
            client.close(file)


def print_growth(smaller: Survey, larger: Survey) -> None:
    limit = GROWTH_OVER_LINEAR * round(larger.files / smaller.files, 1)
    rows = []
    for name in filter(larger.rows.__contains__, smaller.rows):
        growth = median(larger.rows[name].values) / median(smaller.rows[name].values)
        rows.append([name, Ratio(growth, None), *verdict(growth, limit, "×")])  # noqa: RUF001
    title = f"Growth from {smaller.files:,} to {larger.files:,} files"
    print_table(title, "Each is the ratio of two medians.", ("what", "growth", "at most", "holds"), rows)


def benchmark(trees: Sequence[Tree], runs_tests: bool, binary: Path, count: int, environment: Environment) -> None:
    surveys = [Survey(tree, binary, environment) for tree in trees]
    for survey in surveys:
        rounds = Rounds(count)
        try:
            for _ in rounds:
                survey.cold_round()
            survey.warm_rounds(rounds, runs_tests)
        finally:
            # What was measured before a failure may have taken long.
            reach = " and ".join(f"`{core}` reaches {len(files):,}" for core, files in survey.tree.reach.items())
            note = f"{reach} test files.{'' if runs_tests else ' No test has a result.'} {rounds} {RATIOS}"
            head = ("what", "tctx", "`git status`", "ratio", "at most", "holds")
            rows = [[name, *row.cells()] for name, row in survey.rows.items()]
            print_table(
                f"{'A monorepo' if survey.tree.tests else survey.root.name} of {survey.files:,} files", note, head, rows
            )
    for smaller, larger in itertools.pairwise(surveys):
        print_growth(smaller, larger)
