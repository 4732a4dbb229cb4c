"""The hooks that narrow collection to the files asked for, list what pytest finds and apply the daemon's choice."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest

from . import reports
from .channel import Channel
from .ledger import Ledger
from .places import PROCESS, Scope


class Collection:
    """pytest walks the project as it would with no arguments, so its own rules decide what is a test file."""

    def __init__(
        self, channel: Channel, ledger: Ledger, before_reporting: Callable[[], None], teach: Callable[[], None]
    ) -> None:
        self._before_reporting = before_reporting
        self._teach = teach
        self._channel = channel
        self._ledger = ledger
        self._places = ledger.places
        job = channel.job
        self._only: set[str] | None = None if job["only"] is None else set(job["only"])
        self._without = set(job["without"])
        self._foreign = tuple(f"{folder}/" for folder in job["foreign"])
        self._folders = {
            str(folder) for file in (*(job["only"] or ()), *job["shared"]) for folder in Path(file).parents
        }
        self._files: dict[str, dict[str, Any]] = {}
        self.scopes: dict[pytest.Item, Scope] = {}

    def _wants(self, file: str) -> bool:
        if self._only is not None:
            return file in self._only
        return file not in self._without and not file.startswith(self._foreign)

    def _listing(self, file: str) -> dict[str, Any]:
        return self._files.setdefault(file, {"file": file, "error": None, "skipped": None, "together": False})

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        path = str(collection_path)
        # pytest 7 makes a package of a folder through its `__init__.py`.
        if path in self._folders or path.endswith("/__init__.py"):
            return None
        return None if self._wants(path) and f"{path}/" not in self._foreign else True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self, file_path: Path) -> Generator[None, Any, None]:
        """A file that is named in the settings is collected without a word to the hook above."""
        outcome = yield
        if outcome.excinfo is None and not self._wants(str(file_path)):
            outcome.force_result([node for node in outcome.get_result() if isinstance(node, pytest.Package)])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        path = str(collector.path)
        # In pytest 7 a package is a file too.
        file = collector.getparent(pytest.File)  # type: ignore[type-abstract]
        in_file = file is not None and not isinstance(file, pytest.Package)
        if type(collector).__name__ != "DoctestModule" and isinstance(collector, pytest.Module) and in_file:
            self._places.mark_as_tests(path)
        if in_file:
            self._ledger.enter(("listing", path))
        outcome = yield
        if in_file:
            self._ledger.leave()
        if outcome.excinfo is not None:
            return
        report = outcome.get_result()
        call = getattr(report, "call", None)
        error = call.excinfo.value if call is not None and call.excinfo else None
        failure = reports.failure_of_report(report, error, self._places) if report.failed else None
        if in_file:
            listing = self._listing(path)
            listing["error"] = listing["error"] or failure
            if report.skipped and isinstance(collector, pytest.File):
                listing["skipped"] = reports.skip_reason(report)
        elif failure:
            folder = os.path.dirname(path) if path.endswith("/__init__.py") else path
            at = failure["frames"][0][0] if failure["frames"] else path
            self._before_reporting()
            self._channel.send({"broken": {"at": at, "hides": folder, "failure": failure}})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[Any]) -> Generator[None, Any, None]:
        """Comes after every other plugin has dropped and ordered what it wants to."""
        places = {id(item): place for place, item in enumerate(items)}
        outcome = yield
        self._before_reporting()
        if outcome.excinfo is not None:
            return
        order = [places.get(id(item), -1) for item in items]
        # Django's tests that empty the database must come last, also where they did so to begin with.
        is_ordered = order != sorted(order) or "django.test" in sys.modules
        for item in items:
            listing = self._listing(str(item.path))
            listing["together"] = listing["together"] or reports.shares_fixture(item, self._places)
        tests = [reports.describe_item(item) for item in items]
        collected = {
            "patterns": _patterns(config),
            "files": list(self._files.values()),
            "tests": tests,
            "is_ordered": is_ordered,
        }
        self._channel.send(self._ledger.take(), {"collected": collected})
        self._teach()
        chosen = self._channel.receive()
        self.scopes.update((items[index], ("test", index)) for index in chosen)
        items[:] = [items[index] for index in chosen]

    def pytest_plugin_registered(self, plugin: object) -> None:
        file = getattr(plugin, "__file__", None) if isinstance(plugin, type(os)) else None
        if file and self._places.is_tracked(file):
            self._places.mark_as_tests(file)
            # A conftest.py counts for the tests below it, which the daemon sees to.
            if os.path.basename(file) != "conftest.py":
                self._ledger.add(PROCESS, ("uses", ("module", file)))


def _patterns(config: pytest.Config) -> list[str]:
    """The names of the files that pytest may find tests in."""
    patterns = list(config.getini("python_files"))
    for hook in config.pluginmanager.hook.pytest_collect_file.get_hookimpls():
        if hook.plugin_name == "doctest":
            patterns += config.getoption("doctestglob") or ["test*.txt"]
            patterns += ["*.py"] if config.getoption("doctestmodules") else []
        elif hook.plugin_name != "python" and not isinstance(hook.plugin, Collection):
            return ["*"]
    return patterns
