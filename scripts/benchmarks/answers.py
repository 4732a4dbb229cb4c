"""The bytes that a pipe gets from tctx and from the plain runners, with their default output."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import suites
from .contenders import Tctx
from .processes import Environment, failure
from .projects import Edit, restore
from .table import print_table


@dataclass(frozen=True)
class Suite:
    name: str
    plain: tuple[str, ...]
    breakage: Edit


SUITES = (
    Suite(
        "click",
        (".venv/bin/python", "-m", "pytest"),
        Edit("src/click/formatting.py", r"widths\.get\(idx, 0\)", "widths[idx]"),
    ),
    Suite(
        "indexmap",
        ("cargo", "test"),
        Edit("src/set.rs", r"pub fn len\(&self\) -> usize \{\n", r"\g<0>        assert!(self.map.len() < 3);\n"),
    ),
    Suite(
        "go-cmp",
        ("go", "test", "./..."),
        Edit("cmp/compare.go", r"return s\.result\.Equal\(\)", "return !s.result.Equal()"),
    ),
    Suite(
        "zod",
        ("node_modules/.bin/vitest", "run"),
        Edit("src/v4/locales/es.ts", r"return \(issue\) => \{\n", r'\g<0>    if (issue) return "";\n'),
    ),
)


def printed(root: Path, argv: Sequence[str | Path], environment: Environment, passes: bool) -> int:
    done = subprocess.run(argv, cwd=root, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    # Only these codes mean that tests ran and failed.
    if done.returncode not in ((0,) if passes else (1, 101)):
        raise failure(argv, done.returncode, *(it.decode(errors="replace") for it in (done.stdout, done.stderr)))
    return len(done.stdout) + len(done.stderr)


def benchmark(binary: Path, _rounds: int, environment: Environment) -> None:
    tctx = Tctx(binary)
    rows = []
    for suite in SUITES:
        project = suites.SUITES[suite.name]
        root, shared = project.root(tctx), environment | project.variables
        # Not counted: a first build prints more.
        printed(root, suite.plain, shared, passes=True)
        row = [suite.name]
        with tctx.fresh_state(root, shared) as own:
            for passes in (True, False):
                if not passes:
                    suite.breakage.apply(root)
                theirs = printed(root, suite.plain, shared, passes)
                ours = printed(root, tctx.command(root), own, passes)
                row += [f"{theirs:,}", f"{ours:,}", f"{1 - ours / theirs:.0%}"]
        restore(root)
        rows.append(row)
    head = ("suite", "passing, plain", "tctx", "saved", "failing, plain", "tctx", "saved")
    print_table("Bytes", "On stdout and stderr together.", head, rows)
