"""The loop of saving and asking, on a small FastAPI project, with background runs on.

Every test reaches the edited module. Each edit changes what the application answers, and none is made twice, so no
result for it can be in the cache. pytest is timed only while tctx is idle.
"""

from __future__ import annotations

import itertools
import json
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from .contenders import Pytest, Tctx
from .processes import BenchmarkError, Environment, call
from .projects import REPOSITORY, Edit, create_environment, prepare, restore
from .table import Rounds, Sample, Samples, print_comparison

SOURCES = REPOSITORY / "tests" / "projects" / "market"
MODULE = "market/pricing.py"
TEST_FILE = "tests/test_orders.py"
TESTS = 16
IDLE_SECONDS = 5
LITTER = ("__pycache__", ".pytest_cache")
PINS = (
    "annotated-doc==0.0.7",
    "annotated-types==0.8.0",
    "anyio==4.16.0",
    "certifi==2026.10.19.post1",
    "fastapi==0.168.4",
    "h11==0.16.0",
    "httpcore==1.0.9",
    "httpx==0.29.0",
    "idna==3.22",
    "iniconfig==2.3.1",
    "opentelemetry-api==1.46.2",
    "packaging==26.4",
    "pluggy==1.7.0",
    "pydantic==2.14.4",
    "pydantic_core==2.50.5",
    "Pygments==2.21.1",
    "pytest==8.4.2",
    "starlette==1.11.2",
    "typing-inspection==0.4.5",
    "typing_extensions==4.16.0",
)

_fees = itertools.count(1000)


class Session:
    """One daemon, and the cases that it is taken through. Each case finds it idle and checks its own answer."""

    def __init__(self, root: Path, tctx: Tctx, environment: Environment) -> None:
        self.root = root
        self.tctx = tctx
        self.environment = environment

    def nothing_changed(self) -> Sample:
        return self.cached(self.run())

    def edit_reverted(self) -> Sample:
        module = self.root / MODULE
        before = module.read_bytes()
        self.save()
        self.settle()
        return self.cached(self.run(just_before=lambda: module.write_bytes(before)))

    def saved_earlier(self) -> Sample:
        runs = self.background_runs()
        self.save()
        time.sleep(2)
        sample = self.cached(self.run())
        if self.background_runs() == runs:
            raise BenchmarkError("tctx answered for a new edit, though nothing ran in the background")
        return sample

    def saved_this_instant(self) -> Sample:
        sample = self.run(just_before=self.save)
        if not sample.executed:
            raise BenchmarkError("tctx answered for a new edit from its cache")
        return sample

    def tests_saved_this_instant(self) -> Sample:
        edit = Edit(TEST_FILE, r'"item": 9\d*', f'"item": 9{next(_fees)}')
        sample = self.run(just_before=lambda: edit.apply(self.root))
        if not 0 < sample.executed < TESTS:
            raise BenchmarkError(f"tctx executed {sample.executed} tests for an edit to one test file")
        return sample

    def check_that_edits_decide_the_verdict(self) -> None:
        """The timed edits all pass. The same edit with a fee of nothing must fail, whenever it was saved."""
        for fee, is_early in ((0, False), (-1, True)):
            self.set_fee(fee)
            if is_early:
                self.settle()
            summary = self.ask("run", "--all", "--no-rerun-failed", code=1)["summary"]
            if (summary["passed"], summary["failed"]) != (TESTS - 1, 1):
                raise BenchmarkError(f"one test should fail with a fee of {fee}: {summary}")
        self.save()
        self.settle()

    def milliseconds_inside(self) -> float:
        """What the daemon itself says that an unchanged run takes."""
        summaries = [self.ask("run", "--all")["summary"] for _ in range(25)]
        if any(summary["cached"] != TESTS for summary in summaries):
            raise BenchmarkError("tctx executed tests though nothing changed")
        return median(float(summary["elapsed_ms"]) for summary in summaries)

    def idle_milliseconds(self) -> float:
        """The CPU time that the daemon and its kept worker use in `IDLE_SECONDS`."""
        self.settle()
        before = self.tctx.family.settle()
        time.sleep(IDLE_SECONDS)
        return (self.tctx.family.cpu_seconds() - before) * 1000

    def median_of(self, case: Callable[[Session], Sample], repeats: int) -> Sample:
        samples = []
        for _ in range(repeats):
            samples.append(case(self))
            self.settle()
        return sorted(samples, key=lambda sample: sample.seconds)[repeats // 2]

    def run(self, just_before: Callable[[], object] = lambda: None) -> Sample:
        return self.tctx.measure(self.root, self.environment, TESTS, just_before=just_before)

    def cached(self, sample: Sample) -> Sample:
        if sample.executed:
            raise BenchmarkError(f"tctx executed {sample.executed} tests that it should have had results for")
        return sample

    def save(self) -> None:
        self.set_fee(next(_fees))

    def set_fee(self, cents: int) -> None:
        Edit(MODULE, r"(?m)^SHIPPING_CENTS = .*", f"SHIPPING_CENTS = {cents}").apply(self.root)

    def settle(self) -> None:
        self.ask("sync", "--settle")

    def background_runs(self) -> int:
        return int(self.ask("status")["background"]["runs"])

    def ask(self, *arguments: str, code: int = 0) -> Any:
        return json.loads(
            call(self.root, self.tctx.binary, *arguments, "--json", environment=self.environment, code=code)
        )


# The name, the case, and how often it is repeated in a round, whose sample is the median.
CASES = (
    ("nothing changed", Session.nothing_changed, 51),
    ("edit reverted", Session.edit_reverted, 11),
    ("saved 2 s earlier", Session.saved_earlier, 3),
    ("saved this instant", Session.saved_this_instant, 7),
    ("one test file, likewise", Session.tests_saved_this_instant, 7),
)


def fill(root: Path) -> None:
    shutil.copytree(SOURCES, root, ignore=shutil.ignore_patterns(*LITTER))
    create_environment(root, PINS)


def benchmark(binary: Path, count: int, environment: Environment) -> None:
    files = sorted(path for path in SOURCES.rglob("*") if path.is_file() and set(LITTER).isdisjoint(path.parts))
    root = prepare("fastapi", (PINS, [(path, path.read_bytes()) for path in files]), fill)
    pytest, tctx = Pytest(), Tctx(binary, background=True)
    # Not timed: it fills the page cache and, where they are on, the bytecode caches.
    pytest.measure(root, environment, TESTS)

    samples: Samples = defaultdict(list)
    inside, idle = [], 0.0
    rounds = Rounds(count)
    for number in rounds:
        restore(root)
        with tctx.fresh_state(root, environment) as own:
            session = Session(root, tctx, own)
            session.run()
            session.settle()
            session.check_that_edits_decide_the_verdict()
            for name, case, repeats in CASES:
                for contender in (tctx, pytest) if number % 2 else (pytest, tctx):
                    if contender is tctx:
                        sample = session.median_of(case, repeats)
                    else:
                        sample = pytest.measure(root, environment, TESTS)
                        session.settle()
                    samples[name, contender.name].append(sample)
            inside.append(session.milliseconds_inside())
            if number == count - 1:
                idle = session.idle_milliseconds()

    print_comparison(f"FastAPI, {TESTS} tests, background runs on", rounds, samples, tctx.name)
    print(f"\nInside the daemon, a hit takes {median(inside):.2f} ms ({min(inside):.2f} to {max(inside):.2f}).")
    print(f"In {IDLE_SECONDS} idle seconds, the daemon and its kept worker use {idle:.2f} ms of CPU time.")
