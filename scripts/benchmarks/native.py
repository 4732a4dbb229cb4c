"""Rust, Go and JavaScript suites, with background runs off and the compilers' own caches warm.

The peer of an edit is what a person who knows the project would type for it. Each contender gets an edit of its own,
which no cache has seen, so each pays for one compilation.
"""

from __future__ import annotations

import itertools
import json
import re
import shutil
import tarfile
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from .contenders import Tctx
from .processes import BenchmarkError, Environment, call, timed
from .projects import REPOSITORY, Edit, prepare, restore
from .table import Sample, Samples, announced_rounds, print_table

UNCHANGED_REPEATS = 21
Commands = tuple[tuple[str, ...], ...]

_numbers = itertools.count(time.time_ns() % 10**9)


@dataclass(frozen=True)
class Change:
    name: str
    peer: Commands
    # `NUMBER` in the replacement differs every time. It must leave the tests passing.
    edit: Edit

    def save(self, root: Path) -> None:
        replace(self.edit, replacement=self.edit.replacement.replace("NUMBER", str(next(_numbers)))).apply(root)


@dataclass(frozen=True)
class Suite:
    package: str
    version: str
    locate: Callable[[str, str, Path], Path]
    peer: str
    everything: Commands
    # Counts the tests in what those commands print.
    passes: Callable[[str], int]
    changes: tuple[Change, ...]
    npm: tuple[str, ...] = ()

    def root(self) -> Path:
        return prepare(f"{self.package.rpartition('/')[2]}-{self.version}", self.changes, self.fill)

    def fill(self, root: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(self.locate(self.package, self.version, Path(scratch)), root, copy_function=shutil.copyfile)
        for folder in (root, *root.rglob("*/")):
            folder.chmod(0o755)
        # Without this, cargo would look for a workspace in the folders above.
        if (manifest := root / "Cargo.toml").exists():
            manifest.write_text(manifest.read_text() + "\n[workspace]\n")
        if self.npm:
            call(root, "npm", "install", "--save-dev", "--save-exact", "--no-audit", "--no-fund", *self.npm)


def locate_crate(package: str, version: str, scratch: Path) -> Path:
    call(scratch, "cargo", "init", "--name=scratch", "--vcs=none")
    call(scratch, "cargo", "add", f"{package}@={version}")
    packages = json.loads(call(scratch, "cargo", "metadata", "--format-version=1"))["packages"]
    return next(Path(found["manifest_path"]).parent for found in packages if found["name"] == package)


def locate_module(package: str, version: str, scratch: Path) -> Path:
    return Path(json.loads(call(scratch, "go", "mod", "download", "-json", f"{package}@{version}"))["Dir"])


def locate_zod(package: str, version: str, scratch: Path) -> Path:
    """Its sources and two folders of its tests, without the build that they would otherwise import."""
    call(scratch, "npm", "pack", f"{package}@{version}")
    with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
        archive.extractall(scratch, filter="data")
    root = scratch / "root"
    shutil.copytree(scratch / "package/src", root / "src")
    (root / "package.json").write_text(json.dumps({"type": "module", "scripts": {"test": "vitest"}}))
    aliases = {f"zod{path}": f"/src{path}/index.ts" for path in ("/v3", "/v4/core", "/v4/mini", "/v4", "/mini", "")}
    tests = ["src/v3/tests/[a-c]*.test.ts", "src/v4/core/tests/locales/[a-f]*.test.ts"]
    (root / "vitest.config.js").write_text(
        f"export default {json.dumps({'test': {'alias': aliases, 'include': tests}})}"
    )
    return root


def vitest_suite(
    package: str, version: str, locate: Callable[[str, str, Path], Path], npm: tuple[str, ...], *edits: Edit
) -> Suite:
    vitest = "node_modules/.bin/vitest"
    return Suite(
        package=package,
        version=version,
        locate=locate,
        peer="vitest",
        everything=((vitest, "run"),),
        passes=lambda output: sum(map(int, re.findall(r"Tests +(\d+) passed", output))),
        changes=tuple(
            Change(f"edit of {edit.file}", ((vitest, "related", "--run", edit.file),), edit) for edit in edits
        ),
        npm=npm,
    )


VITEST = ("vitest@4.0.18", "vite@7.3.1")
SUITES = {
    "kiosk": vitest_suite(
        "kiosk",
        "0",
        lambda package, _version, _scratch: REPOSITORY / "tests/projects" / package,
        (*VITEST, "@vitejs/plugin-react@4.7.0", "jsdom@26.1.0", "react@18.3.1", "react-dom@18.3.1"),
        Edit("src/lib/slug.ts", r"=> title", "=> title.slice(0, NUMBER)"),
        Edit("src/App.tsx", r"useState\(1\)", "useState(Math.min(1, NUMBER))"),
    ),
    "zod": vitest_suite(
        "zod",
        "4.6.7",
        locate_zod,
        VITEST,
        Edit("src/v4/locales/es.ts", r"return \(issue\) => \{\n", r"\g<0>    if (!issue) throw NUMBER;\n"),
    ),
    "indexmap": Suite(
        package="indexmap",
        version="2.15.0",
        locate=locate_crate,
        peer="cargo",
        everything=(("cargo", "test"),),
        passes=lambda output: output.count(" ... ok\n"),
        changes=(
            Change(
                "edit of a test",
                (("cargo", "test", "set::tests::it_works"),),
                Edit("src/set/tests.rs", r"fn it_works\(\) \{\n", r"\g<0>    assert_ne!(0, NUMBER_u64);\n"),
            ),
            Change(
                "edit of a core module",
                (("cargo", "test", "set"),),
                Edit(
                    "src/set/slice.rs",
                    r"(?s)pub fn partition_point.*?\{\n",
                    r"\g<0>        assert_ne!(self.len(), NUMBER_000_000);\n",
                ),
            ),
        ),
    ),
    "go-cmp": Suite(
        package="github.com/google/go-cmp",
        version="v0.7.0",
        locate=locate_module,
        peer="go",
        everything=(("go", "test", "-v", "-count=1", "./..."),),
        passes=lambda output: output.count("--- PASS: "),
        changes=(
            Change(
                "edit of a package",
                (
                    # The module's own tests fail that one check.
                    ("go", "vet", "-composites=false", "./cmp/cmpopts", "./cmp"),
                    ("go", "test", "-v", "./cmp/cmpopts", "./cmp"),
                ),
                Edit(
                    "cmp/cmpopts/equate.go",
                    r"func EquateNaNs.*\n",
                    r"\g<0>\tif time.Now().Year() == NUMBER000 {\n\t\treturn nil\n\t}\n",
                ),
            ),
        ),
    ),
}


def measure_peer(suite: Suite, commands: Commands, root: Path, environment: Environment) -> Sample:
    runs = [timed(root, [shutil.which(program) or program, *rest], environment) for program, *rest in commands]
    return Sample(sum(seconds for seconds, _ in runs), sum(suite.passes(output) for _, output in runs))


def measure_tctx(tctx: Tctx, root: Path, environment: Environment, tests: int, must_execute: bool) -> Sample:
    seconds, output = timed(root, tctx.command(root), environment)
    reported, executed = tctx.count(output)
    if reported < tests or bool(executed) != must_execute:
        raise BenchmarkError(f"tctx executed {executed} and reports {reported} of {tests} tests\n{output[-500:]}")
    return Sample(seconds, executed)


def benchmark(suite: Suite, binary: Path, rounds: int, environment: Environment) -> None:
    root = suite.root()
    tctx = Tctx(binary)
    samples: Samples = defaultdict(list)
    for number in announced_rounds(rounds):
        restore(root)
        # Not timed: it builds.
        tests = measure_peer(suite, suite.everything, root, environment).executed
        with tctx.fresh_state(root, environment) as own:
            whole = measure_peer(suite, suite.everything, root, environment)
            first = measure_tctx(tctx, root, own, tests, must_execute=True)
            hits = [measure_tctx(tctx, root, own, tests, must_execute=False) for _ in range(UNCHANGED_REPEATS)]
            hits.sort(key=lambda sample: sample.seconds)
            for case, sample in (("first run", first), ("unchanged", hits[len(hits) // 2])):
                samples[case, suite.peer].append(whole)
                samples[case, tctx.name].append(sample)
            for change, is_tctx in itertools.product(suite.changes, (bool(number % 2), not number % 2)):
                restore(root)
                # Not timed: so that both start from a build of the pristine sources.
                call(root, *tctx.command(root), environment=own)
                call(root, *change.peer[-1], environment=environment)
                change.save(root)
                if is_tctx:
                    samples[change.name, tctx.name].append(measure_tctx(tctx, root, own, tests, True))
                else:
                    samples[change.name, suite.peer].append(measure_peer(suite, change.peer, root, environment))
    print_table(f"{suite.package} {suite.version}", samples, suite.peer)
