"""The work trees that are timed, and edits of them."""

from __future__ import annotations

import hashlib
import re
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .processes import BenchmarkError, call

REPOSITORY = Path(__file__).resolve().parents[2]
SUITES_FOLDER = REPOSITORY / "target" / "benchmark"
GIT = ("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgsign=false")


@dataclass(frozen=True)
class Edit:
    """Replaces every match of a regular expression in a file."""

    file: str
    pattern: str
    replacement: str

    def apply(self, root: Path) -> None:
        path = root / self.file
        text, count = re.subn(self.pattern, self.replacement, path.read_text("utf-8"))
        if not count:
            raise BenchmarkError(f"{self.pattern!r} matches nothing in {path}")
        path.write_text(text, "utf-8")


def prepare(name: str, recipe: object, fill: Callable[[Path], None]) -> Path:
    """Return the root of a pristine git work tree, which `fill` makes once for each recipe."""
    digest = hashlib.sha256(repr((recipe, SUITES_FOLDER)).encode()).hexdigest()[:8]
    root = SUITES_FOLDER / f"{name}-{digest}"
    ready = root / ".git" / "ready"
    if not ready.exists():
        print(f"preparing {root}", file=sys.stderr)
        shutil.rmtree(root, ignore_errors=True)
        fill(root)
        (root / ".gitignore").write_text(".venv/\n__pycache__/\n.pytest_cache/\nnode_modules/\ntarget/\n")
        call(root, *GIT, "init")
        call(root, *GIT, "add", "--all")
        call(root, *GIT, "commit", "--no-verify", "--message=Pristine")
        ready.touch()
    restore(root)
    call(root, *GIT, "clean", "-fdx", "--exclude=/.venv", "--exclude=/node_modules", "--exclude=/target")
    return root


def restore(root: Path) -> None:
    call(root, *GIT, "checkout", "--", ".")


def create_environment(root: Path, pins: tuple[str, ...]) -> None:
    call(root, sys.executable, "-m", "venv", ".venv")
    install(root, *pins)


def install(root: Path, *arguments: str) -> None:
    call(root, root / ".venv/bin/python", "-m", "pip", "install", *arguments)


def download(package: str, version: str, root: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        call(scratch, sys.executable, "-m", "venv", "venv")
        pip = (scratch / "venv/bin/python", "-m", "pip", "download", "--no-deps", "--no-binary", package)
        call(scratch, *pip, f"{package}=={version}")
        with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
            archive.extractall(scratch / "unpacked", filter="data")
        shutil.copytree(next((scratch / "unpacked").iterdir()), root)
