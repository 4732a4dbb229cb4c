"""The bytes that a pipe gets from tctx and from the plain runners, with their default output."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import native, published
from .contenders import Tctx
from .processes import Environment, failure
from .projects import Edit, restore


@dataclass(frozen=True)
class Suite:
    name: str
    prepare: Callable[[], Path]
    plain: tuple[str, ...]
    breakage: Edit


SUITES = (
    Suite(
        "click",
        published.SUITES["click"].root,
        (".venv/bin/python", "-m", "pytest"),
        Edit("src/click/formatting.py", r"widths\.get\(idx, 0\)", "widths[idx]"),
    ),
    Suite(
        "indexmap",
        native.SUITES["indexmap"].root,
        ("cargo", "test"),
        Edit("src/set.rs", r"pub fn len\(&self\) -> usize \{\n", r"\g<0>        assert!(self.map.len() < 3);\n"),
    ),
    Suite(
        "go-cmp",
        native.SUITES["go-cmp"].root,
        ("go", "test", "./..."),
        Edit("cmp/compare.go", r"return s\.result\.Equal\(\)", "return !s.result.Equal()"),
    ),
    Suite(
        "zod",
        native.SUITES["zod"].root,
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
    print(f"\nbytes on stdout and stderr\n\n{'suite':<10}{'case':<9}{'plain':>10}{'tctx':>7}{'saved':>10}")
    for suite in SUITES:
        root = suite.prepare()
        plain = (shutil.which(suite.plain[0]) or suite.plain[0], *suite.plain[1:])
        # Not counted: a first build prints more.
        printed(root, plain, environment, passes=True)
        with tctx.fresh_state(root, environment) as own:
            for case, passes in (("passing", True), ("failing", False)):
                if not passes:
                    suite.breakage.apply(root)
                theirs = printed(root, plain, environment, passes)
                ours = printed(root, tctx.command(root), own, passes)
                print(f"{suite.name:<10}{case:<9}{theirs:>10}{ours:>7}{theirs - ours:>10} ({1 - ours / theirs:.0%})")
        restore(root)
