"""The suites on which tctx meets its peers: where each comes from, and how it is edited."""

from __future__ import annotations

import json
import re
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .contenders import CargoTest, Contender, GoTest, Pytest, Testmon, Vitest
from .processes import Environment, call
from .projects import (
    PYTEST,
    REPOSITORY,
    SUITES_FOLDER,
    VITEST,
    Edit,
    create_environment,
    install,
    install_packages,
    prepare,
)


@dataclass(frozen=True)
class Suite:
    package: str
    version: str
    # Takes the package, its version and a scratch folder, and returns the folder of its sources.
    fetch: Callable[[str, str, Path], Path]
    peers: tuple[type[Contender], ...]
    tests: int
    # Both are of one file, and leave the tests passing. `NUMBER` in a replacement differs every time.
    comment_edit: Edit
    real_edit: Edit
    # The largest share of the tests that tctx may execute after the real edit.
    most_executed: float
    preparation: tuple[Edit, ...] = ()
    pip: tuple[str, ...] = ()
    npm: tuple[str, ...] = ()
    # Run off the clock before a round, since a revert that is served from a cache leaves the edit's build behind.
    build: tuple[str, ...] = ()
    variables: Environment = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.package.rpartition('/')[2]} {self.version}".strip()

    def root(self, contender: Contender) -> Path:
        """The contender's own copy."""
        pip = self.pip + contender.pins

        def fill(root: Path) -> None:
            with tempfile.TemporaryDirectory() as scratch:
                sources = self.fetch(self.package, self.version, Path(scratch))
                shutil.copytree(sources, root, copy_function=shutil.copyfile)
            for folder in (root, *root.rglob("*/")):
                folder.chmod(0o755)
            for edit in self.preparation:
                edit.apply(root)
            if pip:
                create_environment(root, pip)
                install(root, "--no-deps", "--no-build-isolation", "--editable", ".")
            if self.npm:
                install_packages(root, self.npm)

        name = "-".join(re.findall(r"[\w.]+", f"{self.title} {contender.name}"))
        return prepare(name, (sys.version, self.preparation, pip, self.npm), fill)


def unpack(scratch: Path, pattern: str) -> Path:
    with tarfile.open(next(scratch.glob(pattern))) as archive:
        archive.extractall(scratch / "unpacked", filter="data")
    return next((scratch / "unpacked").iterdir())


def fetch_distribution(package: str, version: str, scratch: Path) -> Path:
    call(scratch, sys.executable, "-m", "venv", "venv")
    pip = (scratch / "venv/bin/python", "-m", "pip", "download", "--no-deps", "--no-binary", package)
    call(scratch, *pip, f"{package}=={version}")
    return unpack(scratch, "*.tar.gz")


def fetch_crate(package: str, version: str, scratch: Path) -> Path:
    call(scratch, "cargo", "init", "--name=scratch", "--vcs=none")
    call(scratch, "cargo", "add", f"{package}@={version}")
    packages = json.loads(call(scratch, "cargo", "metadata", "--format-version=1"))["packages"]
    return next(Path(found["manifest_path"]).parent for found in packages if found["name"] == package)


def fetch_module(package: str, version: str, scratch: Path) -> Path:
    return Path(json.loads(call(scratch, "go", "mod", "download", "-json", f"{package}@{version}"))["Dir"])


def fetch_zod(package: str, version: str, scratch: Path) -> Path:
    """Its sources and two folders of its tests, without the build that they would otherwise import."""
    call(scratch, "npm", "pack", f"{package}@{version}")
    root = scratch / "root"
    shutil.copytree(unpack(scratch, "*.tgz") / "src", root / "src")
    (root / "package.json").write_text(json.dumps({"type": "module", "scripts": {"test": "vitest"}}))
    aliases = {f"zod{path}": f"/src{path}/index.ts" for path in ("/v3", "/v4/core", "/v4/mini", "/v4", "/mini", "")}
    tests = ["src/v3/tests/[a-c]*.test.ts", "src/v4/core/tests/locales/[a-f]*.test.ts"]
    (root / "vitest.config.js").write_text(
        f"export default {json.dumps({'test': {'alias': aliases, 'include': tests}})}"
    )
    return root


def edits(file: str, place: str, comment: str, code: str) -> tuple[Edit, Edit]:
    """Each adds its line after the place."""
    return Edit(file, place, rf"\g<0>{comment}\n"), Edit(file, place, rf"\g<0>{code}\n")


STRESS_TEST = r"(?ms)^@pytest\.mark\.stress\n.*?^def .*?(?=^\n\n\S|\Z)"
SUITES = {
    "click": Suite(
        "click",
        "8.5.1",
        fetch_distribution,
        (Pytest, Testmon),
        2459,
        *edits("src/click/formatting.py", r"def measure_table.*\n", "    # NUMBER", "    assert rows != NUMBER"),
        most_executed=0.15,
        # The stress tests are deselected by default, but are slow to collect, which would flatter any cache.
        preparation=(
            Edit("tests/test_stream_lifecycle.py", STRESS_TEST, ""),
            Edit("tests/test_utils/test_echo_via_pager.py", STRESS_TEST, ""),
            Edit("pyproject.toml", r"(?m)^addopts = .*\n", ""),
        ),
        pip=("flit_core==3.12.0", *PYTEST),
    ),
    "zod": Suite(
        "zod",
        "4.6.7",
        fetch_zod,
        (Vitest,),
        127,
        *edits("src/v4/locales/es.ts", r"return \(issue\) => \{\n", "    // NUMBER", "    if (!issue) throw NUMBER;"),
        most_executed=0.15,
        npm=VITEST,
    ),
    "indexmap": Suite(
        "indexmap",
        "2.15.0",
        fetch_crate,
        (CargoTest,),
        232,
        *edits(
            "src/set/slice.rs",
            r"(?s)pub fn partition_point.*?\{\n",
            "        // NUMBER",
            "        assert_ne!(self.len(), NUMBER_000_000);",
        ),
        most_executed=0.25,
        # Without this, cargo would look for a workspace in the folders above.
        preparation=(Edit("Cargo.toml", r"\Z", r"\n[workspace]\n"),),
        build=("cargo", "test", "--no-run"),
    ),
    "go-cmp": Suite(
        "github.com/google/go-cmp",
        "v0.7.0",
        fetch_module,
        (GoTest,),
        710,
        *edits(
            "cmp/cmpopts/equate.go",
            r"func EquateNaNs.*\n",
            r"\t// NUMBER",
            r"\tif time.Now().Year() == NUMBER000 {\n\t\treturn nil\n\t}",
        ),
        most_executed=0.7,
        # Each round empties Go's cache of results, which must not be the user's.
        variables={"GOCACHE": str(SUITES_FOLDER / "go-cache")},
    ),
    "kiosk": Suite(
        "kiosk",
        "",
        lambda package, _version, _scratch: REPOSITORY / "tests/projects" / package,
        (Vitest,),
        5,
        Edit("src/lib/slug.ts", r"\A", r"// NUMBER\n"),
        Edit("src/lib/slug.ts", r"=> title", "=> title.slice(0, NUMBER)"),
        most_executed=0.6,
        npm=(*VITEST, "@vitejs/plugin-react@4.7.0", "jsdom@26.1.0", "react@18.3.1", "react-dom@18.3.1"),
    ),
}
