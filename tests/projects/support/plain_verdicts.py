"""A pytest plugin that writes down plain pytest's verdicts, in tctx's words."""

import json
import os

verdicts = {}
uncollectable = []


def pytest_collectreport(report):
    if report.failed:
        uncollectable.append(report.nodeid)


def pytest_runtest_logreport(report):
    verdict = verdicts.setdefault(report.nodeid, "passed")
    is_subtest = hasattr(report, "context")
    if report.failed:
        verdicts[report.nodeid] = "failed"
    elif report.skipped and verdict != "failed" and not is_subtest:
        verdicts[report.nodeid] = "skipped"


def pytest_sessionfinish():
    with open(os.path.join(os.environ["E2E_SIDE"], "verdicts.json"), "w") as file:
        json.dump({"verdicts": verdicts, "uncollectable": uncollectable}, file)
