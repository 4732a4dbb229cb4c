"""The pytest plugin. Importing it connects to the daemon and starts observing, in each xdist worker too.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from typing import Any, NoReturn

import pytest

from . import bytecode, django_support, native, parent, reports, variables
from .cautions import Cautions
from .channel import Channel
from .children import Children
from .collection import Collection
from .execution import Execution
from .files import Files
from .functions import Functions
from .imports import Imports
from .ledger import CLOSING, Ledger
from .lessons import Lessons
from .patches import Patches
from .places import Places, absolute
from .preloading import Preloader
from .services import Services
from .work import Work

_is_worker = "PYTEST_XDIST_WORKER" in os.environ
_channel = Channel()
_ledger = Ledger(Places(_channel.job))
_files = Files(_ledger)
_services = Services(_ledger, _files)
# A child process is not probed, so it would leave bytecode in the work tree, and trust it after a quick edit.
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
_children = Children(_ledger, _files)
_patches = Patches()
native.install(_patches, _ledger, _files, _services)
django_support.install(_patches, _ledger)
_lessons = Lessons(_ledger.places)
_functions = Functions(_ledger)
_work = Work(_ledger, _functions)
_imports = Imports(_ledger, _files, _patches, _lessons, _work)
variables.install(_ledger)
bytecode.install(
    _files, _channel.job["bytecode"], _channel.job["salt"], lambda code: _ledger.unobserved(_functions.prepare, code)
)
sys.addaudithook(_ledger.audit_hook())
# Set in a run that was forked from a warm parent.
preloader: Preloader | None = None


def _before_reporting() -> None:
    """Leaves a forked run that could differ from a cold one, so that the daemon starts that instead."""
    _ledger.keep_books(_work.settle)
    if preloader and (objection := _ledger.unobserved(preloader.objection)):
        _channel.send({"unfit": objection})
        os._exit(0)


def leave_quickly(code: object) -> NoReturn:
    parent.leave_quickly(_channel, code)


def _teach() -> None:
    # xdist starts its workers cold, so what they import is of no use to a parent.
    if not _is_worker:
        _channel.send({"learned": _ledger.unobserved(_lessons.take)})


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Generator[None, Any, None]:
    # A module that parses the command line as it loads must find what it would under plain pytest.
    if sys.argv[1:3] == ["-p", __name__]:
        del sys.argv[1:3]
    _lessons.start()
    if _channel.job["is_parent"]:
        global preloader
        preloader = Preloader(_ledger, _imports, _lessons, early_config.pluginmanager.rewrite_hook)
        arguments = parent.Parent(_channel, _ledger, preloader).serve()
        args += arguments
        sys.argv += arguments
        _ledger.unobserved(_children.note_variables)
    # Coverage of some of the tests means nothing, and would trip a threshold.
    if getattr(early_config.known_args_namespace, "cov_fail_under", None):
        _channel.send({"notice": "coverage is off under tctx, so only pytest itself checks --cov-fail-under"})
    if hasattr(early_config.known_args_namespace, "no_cov"):
        early_config.known_args_namespace.no_cov = True
        args.append("--no-cov")
    # A fresh cache leaves the work tree alone, and gives `--last-failed` and its kin nothing to narrow by.
    early_config._inicache["cache_dir"] = _channel.job["scratch"]
    _files.scratch.add(_channel.job["scratch"])

    collection = Collection(_channel, _ledger, _before_reporting, _teach)
    early_config.pluginmanager.register(collection, "tctx-collection")
    execution = Execution(_channel, _ledger, _services, _children, _work, collection.scopes, _lessons.imports)
    early_config.pluginmanager.register(execution, "tctx-execution")
    # xdist hands its workers' warnings to the controller.
    if not _is_worker:
        early_config.pluginmanager.register(Cautions(_channel), "tctx-cautions")
    outcome = yield
    error = outcome.excinfo[1] if outcome.excinfo else None
    if type(error).__name__ == "ConftestImportFailure" and error is not None:
        _before_reporting()
        failure = reports.failure_of_error(error, _ledger.places)
        _channel.send({"broken": {"at": str(error.path), "hides": os.getcwd(), "failure": failure}})


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    home = os.path.dirname(os.path.dirname(__file__))
    sys.path[:] = [folder for folder in sys.path if folder != home]
    # Nobody is at a debugger's prompt, and a report on some of the tests must not replace one on all of them.
    for option, value in {"usepdb": False, "trace": False, "xmlpath": None, "htmlpath": None}.items():
        if hasattr(config.option, option):
            setattr(config.option, option, value)
    config.option.continue_on_collection_errors = True
    config.option.color = "no"
    config.option.no_header = True
    if config.option.basetemp:
        _files.scratch.add(absolute(config.option.basetemp))
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_sessionfinish() -> Generator[None, Any, None]:
    # Unlike the rest of what they do, the project's functions that run in these hooks count for every test.
    _ledger.scopes.append(CLOSING)
    yield
    _ledger.keep_books(_work.settle)
    _teach()
    _channel.send(_ledger.take())
