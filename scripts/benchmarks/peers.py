"""tctx beside the tools that a user would otherwise run, through the same five cases in every suite.

Background runs are off, so that all the work is on the clock. Each contender has a copy of the project to itself, so
none finds an edit that another has compiled.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from .contenders import Contender, Tctx
from .processes import BenchmarkError, Environment, call
from .projects import UNSEEN_NUMBERS, Edit
from .suites import Suite
from .table import Rounds, Sample, Samples, print_comparison

# A hit takes milliseconds, so one sample of it would be mostly noise.
UNCHANGED_REPEATS = 21


@dataclass(frozen=True)
class Case:
    name: str
    # The fewest tests that anyone may execute, and the most that tctx may.
    least: int
    most: float
    is_saved: bool = False
    # Of the pristine sources.
    edit: Edit | None = None
    repeats: int = 1


def cases(suite: Suite) -> list[Case]:
    """In order: each finds the caches as the ones before it left them. No cache has seen its edit."""
    comment, real = (
        replace(edit, replacement=edit.replacement.replace("NUMBER", str(next(UNSEEN_NUMBERS))))
        for edit in (suite.comment_edit, suite.real_edit)
    )
    return [
        Case("first run", suite.tests, suite.tests),
        Case("nothing changed", 0, 0, repeats=UNCHANGED_REPEATS),
        # A test that starts a process or reads source as text can depend on a comment.
        Case("comment edit", 0, 0.05 * suite.tests, True, comment),
        Case("real edit", 1, suite.most_executed * suite.tests, True, real),
        Case("revert", 0, 0, True),
    ]


def play_round(
    suite: Suite, entrants: list[tuple[Contender, Path]], environment: Environment
) -> Iterator[tuple[Case, Contender, Sample]]:
    file = suite.real_edit.file
    with ExitStack() as stack:
        for _, root in entrants:
            if suite.build:
                call(root, *suite.build, environment=environment)
        states = [stack.enter_context(contender.fresh_state(root, environment)) for contender, root in entrants]
        pristine = (entrants[0][1] / file).read_text("utf-8")
        for case, ((contender, root), own) in itertools.product(cases(suite), zip(entrants, states)):
            is_tctx = isinstance(contender, Tctx)
            text = case.edit.applied_to(pristine) if case.edit else pristine

            def save(path: Path = root / file, text: str = text) -> None:
                path.write_text(text, "utf-8")

            if case.is_saved:
                sample = contender.measure(root, own, suite.tests, file, save)
            else:
                sample = contender.measure(root, own, suite.tests, repeats=case.repeats if is_tctx else 1)
            if sample.executed < case.least or (is_tctx and sample.executed > case.most):
                raise BenchmarkError(f"{case.name}: {contender.name} executed {sample.executed} of {suite.tests}")
            yield case, contender, sample


def benchmark(suite: Suite, binary: Path, count: int, environment: Environment) -> None:
    environment = environment | suite.variables
    tctx = Tctx(binary)
    entrants = [(contender, suite.root(contender)) for contender in (tctx, *(peer() for peer in suite.peers))]
    # Not timed: it fills the page cache, the compilers' caches and, where they are on, the bytecode caches. tctx takes
    # a whole round, since its build gate compiles what a first run does not.
    list(play_round(suite, entrants[:1], environment))
    for contender, root in entrants[1:]:
        with contender.fresh_state(root, environment) as own:
            contender.measure(root, own, suite.tests)

    samples: Samples = defaultdict(list)
    rounds = Rounds(count)
    for number in rounds:
        turn = number % len(entrants)
        for case, contender, sample in play_round(suite, entrants[turn:] + entrants[:turn], environment):
            samples[case.name, contender.name].append(sample)
    print_comparison(f"{suite.title}, {suite.tests:,} tests", rounds, samples, tctx.name)
