"""The hooks that follow each test and shared fixture, and send the verdicts."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping
from typing import Any

import pytest

from . import reports
from .channel import Channel
from .children import Children
from .ledger import Ledger
from .places import Scope
from .services import Services
from .stores import Leftovers, Stores
from .work import Work

# A fixture that names one of these has somewhere to keep its work for the next test, whatever its scope.
_LASTING_PLACES = {"config", "pytestconfig", "session", "stash", "tmp_path_factory", "tmpdir_factory", "cache"}


class Execution:
    def __init__(
        self,
        channel: Channel,
        ledger: Ledger,
        services: Services,
        children: Children,
        work: Work,
        scopes: dict[pytest.Item, Scope],
        imports: Mapping[str, Iterable[str]],
    ) -> None:
        self._children = children
        self._work = work
        self._imports = imports
        # Those of the running test's file. There are none once they have been seen to change.
        self._stores: tuple[str, Stores | None] = ("", None)
        self._leftovers = Leftovers()
        self._channel = channel
        self._ledger = ledger
        self._services = services
        self._scope_of = scopes.get
        self._verdict: dict[str, Any] | None = None
        self._error: BaseException | None = None
        self._torn_down: list[Scope] = []
        # The shared fixtures whose teardown could yet fail the run.
        self._open: set[Scope] = set()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        scope = self._scope_of(item)
        if scope is None:
            yield
            return
        verdict = self._verdict = {"test": scope[1], **_undecided()}
        self._channel.send({"started": scope[1]})
        self._ledger.enter(scope)
        self._ledger.test_file = str(item.path)
        self._ledger.lasting_fixtures = reports.lasting_fixtures(item, self._ledger.places)
        self._children.before_test()
        if self._stores[0] != self._ledger.test_file:
            self._ledger.observe(self._note_stores, item)
        outcome = yield
        while len(self._ledger.scopes) > 1:
            self._ledger.leave()
        self._ledger.test_file, self._ledger.lasting_fixtures = None, []
        self._services.after_test()
        self._ledger.observe(self._check_stores)
        self._verdict = self._error = None
        # A test that was interrupted, or never got as far as a verdict, has not passed.
        if outcome.excinfo is not None and verdict["status"] != "failed":
            verdict["status"] = "unknown"
        self._channel.send(self._ledger.take(), {"finished": verdict})

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        self._leftovers.begin_call()
        yield
        self._leftovers.end_call()

    def _note_stores(self, _: object, item: pytest.Item) -> None:
        module = getattr(getattr(item, "module", None), "__name__", "")
        self._stores = (str(item.path), Stores(self._imports.get(module, ()), self._ledger.places))

    def _check_stores(self, _: object) -> None:
        file, stores = self._stores
        if stores is not None and (self._leftovers.remain() or file in self._work.sharing or stores.have_changed()):
            self._stores = (file, None)
            self._channel.send({"shares_state": file})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, None]:
        scope = self._scope_of(item)
        if scope is not None:
            fixtures = self._lasting_scopes(getattr(item, "_request", None))
            for fixture in fixtures:
                self._ledger.add(scope, ("uses", fixture))
            self._work.use_fixtures(fixtures)
        self._torn_down.clear()
        outcome = yield
        # pytest blames whichever test ran last. Run alone, that one may not even use the fixture.
        if outcome.excinfo is not None and self._torn_down and scope is not None:
            self._ledger.add_all([scope, *self._torn_down], ("spoiled", "a shared fixture failed to tear down"))
        if outcome.excinfo is None:
            self._close()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_sessionfinish(self) -> Generator[None, Any, None]:
        """After an interrupt, pytest tears down here what is left."""
        self._torn_down.clear()
        outcome = yield
        if outcome.excinfo is None:
            self._close()

    def _close(self) -> None:
        for scope in self._open.intersection(self._torn_down):
            self._open.remove(scope)
            self._channel.send({"closed": scope[1]})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        if not self._outlives_test(fixturedef):
            yield
            return
        scope, ledger = reports.scope_of_fixture(fixturedef), self._ledger

        def leave() -> None:
            if ledger.scopes[-1] == scope:
                ledger.leave()

        def begin_teardown() -> None:
            ledger.enter(scope)
            ledger.keep_books(self._work.drop_fixture, scope)
            if fixturedef.scope != "function":
                self._torn_down.append(scope)

        # Finalizers run last to first, so these two enclose the fixture's own.
        fixturedef.addfinalizer(leave)
        ledger.enter(scope)
        outcome = yield
        self._work.use_fixtures(self._lasting_scopes(request))
        leave()
        if outcome.excinfo is None and fixturedef.scope != "function" and reports.own_code(fixturedef, ledger.places):
            ledger.keep_books(self._work.keep_fixture, scope, outcome.get_result())
        fixturedef.addfinalizer(begin_teardown)
        if (
            outcome.excinfo is None
            and scope not in self._open
            and reports.has_shared_teardown(fixturedef, ledger.places)
        ):
            self._open.add(scope)
            self._channel.send({"opened": scope[1]})
        # What it asked for by name will not be asked for again when a later test is handed its value.
        if "request" in fixturedef.argnames:
            for fixture in self._lasting_scopes(request):
                ledger.add(scope, ("uses", fixture))

    def _lasting_scopes(self, request: Any) -> list[Scope]:
        fixtures = list(getattr(request, "_fixture_defs", {}).values())
        return [reports.scope_of_fixture(fixture) for fixture in fixtures if self._outlives_test(fixture)]

    def _outlives_test(self, fixture: Any) -> bool:
        if getattr(fixture, "scope", "function") != "function":
            return True
        code = reports.own_code(fixture, self._ledger.places)
        return code is not None and not _LASTING_PLACES.isdisjoint((*code.co_names, *fixture.argnames))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        self._error = call.excinfo.value if call.excinfo else None

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        verdict, error, self._error = self._verdict, self._error, None
        if verdict is None:
            return
        is_subtest = hasattr(report, "context")
        if not is_subtest:
            verdict["seconds"] += report.duration
        if str(report.outcome) == "rerun":
            verdict.update(_undecided())
            self._ledger.add(("test", verdict["test"]), ("spoiled", "it passed only when it was tried again"))
        elif report.failed:
            failure = reports.failure_of_report(report, error, self._ledger.places)
            if verdict["failure"] is None:
                verdict.update(status="failed", failure=failure)
            elif len(verdict["failure"]["output"]) < reports.KEPT_OUTPUT:
                verdict["failure"]["output"] += f"\n\n{failure['output']}"
        elif is_subtest or verdict["status"] == "failed":
            pass
        elif report.skipped and verdict["status"] != "passed":
            verdict.update(status="skipped", reason=reports.skip_reason(report))
        elif report.when == "call":
            verdict["status"] = "passed"


def _undecided() -> dict[str, Any]:
    return {"status": "unknown", "seconds": 0.0, "failure": None, "reason": None}
