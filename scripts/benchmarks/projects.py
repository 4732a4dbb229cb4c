"""The work trees that are timed, and edits of them."""

from __future__ import annotations

import hashlib
import itertools
import re
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .processes import BenchmarkError, call

REPOSITORY = Path(__file__).resolve().parents[2]
SUITES_FOLDER = (REPOSITORY / "target" / "benchmark").resolve()
GIT = ("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgsign=false")
IGNORED = (".venv/", "__pycache__/", ".pytest_cache/", "node_modules/", "target/")
PYTEST = ("iniconfig==2.3.1", "packaging==26.4", "pluggy==1.7.0", "Pygments==2.21.1", "pytest==9.0.2")
VITEST = ("vitest@4.0.18", "vite@7.3.1")
# For edits that no cache has seen, not even in an earlier benchmark.
UNSEEN_NUMBERS = itertools.count(time.time_ns() % 10**9)


@dataclass(frozen=True)
class Edit:
    """Replaces every match of a regular expression in a file."""

    file: str
    pattern: str
    replacement: str

    def applied_to(self, text: str) -> str:
        edited, count = re.subn(self.pattern, self.replacement, text)
        if not count:
            raise BenchmarkError(f"{self.pattern!r} matches nothing in {self.file}")
        return edited

    def apply(self, root: Path) -> None:
        path = root / self.file
        path.write_text(self.applied_to(path.read_text("utf-8")), "utf-8")


def kept_folder(name: str, recipe: object) -> Path:
    digest = hashlib.sha256(repr((recipe, SUITES_FOLDER)).encode()).hexdigest()[:8]
    return SUITES_FOLDER / f"{name}-{digest}"


def prepare(name: str, recipe: object, fill: Callable[[Path], None]) -> Path:
    """Return the root of a pristine git work tree, which `fill` makes once for each recipe."""
    root = kept_folder(name, recipe)
    ready = root / ".git" / "ready"
    if not ready.exists():
        print(f"preparing {root}", file=sys.stderr)
        shutil.rmtree(root, ignore_errors=True)
        fill(root)
        (root / ".gitignore").write_text("".join(f"{pattern}\n" for pattern in IGNORED))
        call(root, *GIT, "init")
        call(root, *GIT, "add", "--all")
        # Packing a large tree would go on in the background, on the clock.
        call(
            root, *GIT, "-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "--no-verify", "--message=Pristine"
        )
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


def install_packages(root: Path, pins: tuple[str, ...]) -> None:
    call(root, "npm", "install", "--save-dev", "--save-exact", "--no-audit", "--no-fund", *pins)
