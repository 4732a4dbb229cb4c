"""The real suites of published packages, with background runs off, so that all the work is on the clock.

To add a suite, add a `Suite` to `SUITES`. To add a peer, subclass `Contender` and add it in `benchmark`.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from .contenders import Contender, Pytest, Tctx
from .processes import BenchmarkError, Environment
from .projects import Edit, create_environment, download, install, prepare, restore
from .table import Sample, Samples, announced_rounds, print_table


@dataclass(frozen=True)
class Suite:
    """A published package whose source distribution holds its tests."""

    package: str
    version: str
    pins: tuple[str, ...]
    preparation: tuple[Edit, ...]
    tests: int
    comment_edit: Edit
    code_edit: Edit  # It must leave the tests passing.

    def root(self) -> Path:
        return prepare(f"{self.package}-{self.version}", (sys.version, self.pins, self.preparation), self.fill)

    def fill(self, root: Path) -> None:
        download(self.package, self.version, root)
        for edit in self.preparation:
            edit.apply(root)
        create_environment(root, self.pins)
        install(root, "--no-deps", "--no-build-isolation", "--editable", ".")


STRESS_TEST = r"(?ms)^@pytest\.mark\.stress\n.*?^def .*?(?=^\n\n\S|\Z)"
SUITES = {
    "click": Suite(
        package="click",
        version="8.5.1",
        pins=(
            "flit_core==3.12.0",
            "iniconfig==2.3.1",
            "packaging==26.4",
            "pluggy==1.7.0",
            "Pygments==2.21.1",
            "pytest==9.0.2",
        ),
        # The stress tests are deselected by default, but are slow to collect, which would flatter any cache.
        preparation=(
            Edit("tests/test_stream_lifecycle.py", STRESS_TEST, ""),
            Edit("tests/test_utils/test_echo_via_pager.py", STRESS_TEST, ""),
            Edit("pyproject.toml", r"(?m)^addopts = .*\n", ""),
        ),
        tests=2459,
        comment_edit=Edit("src/click/formatting.py", r"(?m)^def measure_table", r"# A comment.\n\g<0>"),
        code_edit=Edit("src/click/formatting.py", r"widths\.get\(idx, 0\)", r"int(\g<0>)"),
    ),
}


@dataclass(frozen=True)
class Case:
    """A state of the sources, as one edit of the pristine ones, and the largest share that tctx may execute in it."""

    name: str
    edit: Edit | None
    most_executed: float


def cases(suite: Suite) -> list[Case]:
    """In order: each case finds the cache as the ones before it left it."""
    return [
        Case("first run", None, most_executed=1),
        Case("unchanged", None, most_executed=0),
        # A test that starts a process or reads source as text can depend on a comment.
        Case("comment edit", suite.comment_edit, most_executed=0.05),
        Case("code edit", suite.code_edit, most_executed=0.15),
        Case("revert", None, most_executed=0),
    ]


def play_round(
    suite: Suite, root: Path, contenders: list[Contender], environment: Environment
) -> Iterator[tuple[Case, Contender, Sample]]:
    with ExitStack() as stack:
        states = [(each, stack.enter_context(each.fresh_state(root, environment))) for each in contenders]
        for case in cases(suite):
            restore(root)
            if case.edit:
                case.edit.apply(root)
            for contender, own_environment in states:
                sample = contender.measure(root, own_environment, suite.tests)
                if not contender.keeps_its_promise(sample.executed, case.most_executed * suite.tests):
                    raise BenchmarkError(f"{case.name}: {contender.name} executed {sample.executed} of {suite.tests}")
                contender.settle(root, own_environment)
                yield case, contender, sample


def benchmark(suite: Suite, binary: Path, rounds: int, environment: Environment) -> None:
    root = suite.root()
    baseline = Pytest()
    contenders = [baseline, Tctx(binary)]
    # Not timed: it fills the page cache and, where they are on, the bytecode caches.
    baseline.measure(root, environment, suite.tests)

    samples: Samples = defaultdict(list)
    for number in announced_rounds(rounds):
        turn = number % len(contenders)
        for case, contender, sample in play_round(suite, root, contenders[turn:] + contenders[:turn], environment):
            samples[case.name, contender.name].append(sample)
    print_table(f"{suite.package} {suite.version}, {suite.tests} tests", samples, baseline.name)
