"""Turns pytest's items, reports and exceptions into what the daemon keeps."""

from __future__ import annotations

import itertools
import traceback
from inspect import CO_GENERATOR
from types import CodeType
from typing import Any

import pytest
from _pytest.mark import KeywordMatcher

from .places import MODULE, TESTS, Places, Scope

# Characters kept of one failure, half from each end.
KEPT_OUTPUT = 64_000
_KEPT_MESSAGE = 2_000
_KEPT_FRAMES = 50

Frame = tuple[str, int, Any]


def describe_item(item: pytest.Item) -> dict[str, Any]:
    line = item.location[1]
    name = item.nodeid.partition("::")[2] or item.name
    return {
        "file": str(item.path),
        "name": name,
        "line": line + 1 if isinstance(line, int) and line >= 0 else 1,
        "keywords": sorted(map(str, KeywordMatcher.from_item(item)._names)),
        "markers": sorted({marker.name for marker in item.iter_markers()}),
    }


def own_code(fixture: Any, places: Places) -> CodeType | None:
    """The fixture's code, if it is the project's."""
    code: CodeType | None = getattr(getattr(fixture, "func", None), "__code__", None)
    return code if code and places.classify(code.co_filename)[0] in (MODULE, TESTS) else None


def has_shared_teardown(fixture: Any, places: Places) -> bool:
    """Whether the project's code may run when the last of several tests is done with the fixture."""
    if fixture.scope == "function":
        return False
    # pytest makes these of `setup_module`, `setUpClass` and their kin.
    if fixture.argname.startswith(("_xunit_", "_unittest_")):
        return True
    code = own_code(fixture, places)
    return code is not None and ("request" in fixture.argnames or bool(code.co_flags & CO_GENERATOR))


def scope_of_fixture(fixture: Any) -> Scope:
    return "shared", f"fixture {fixture.baseid}::{fixture.argname}"


def _fixtures(item: pytest.Item) -> list[Any]:
    return [fixture for *_, fixture in getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {}).values()]


def shares_fixture(item: pytest.Item, places: Places) -> bool:
    """Whether the test gets a value that the project keeps for a whole class or file, and that it could change."""
    return any(fixture.scope in ("class", "module") and own_code(fixture, places) for fixture in _fixtures(item))


def lasting_fixtures(item: pytest.Item, places: Places) -> list[tuple[str, Scope]]:
    """The project's fixtures whose values outlive the test, each with its file."""
    lasting = ((own_code(it, places), it) for it in _fixtures(item) if it.scope != "function")
    return [(code.co_filename, scope_of_fixture(fixture)) for code, fixture in lasting if code]


def frames_of(error: BaseException, places: Places) -> list[Frame]:
    """The project's frames, outermost first. An error that only wraps another gives that one's."""
    for _ in range(_KEPT_FRAMES):
        frames: list[Frame] = []
        entry = error.__traceback__
        while entry is not None:
            code = entry.tb_frame.f_code
            kind, scope = places.classify(code.co_filename)
            if kind in (MODULE, TESTS) and scope:
                positions: Any = getattr(code, "co_positions", tuple)()
                column = next(itertools.islice(positions, max(entry.tb_lasti, 0) // 2, None), (None,) * 4)[2]
                frames.append((scope[1], entry.tb_lineno or 1, None if column is None else column + 1))
            entry = entry.tb_next
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            before = (error.text or "")[: max((error.offset or 1) - 1, 0)]
            frames.append((error.filename, error.lineno, len(before.encode(errors="replace")) + 1))
        inner = error.__cause__ or next(iter(getattr(error, "exceptions", ())), None)
        if frames or not isinstance(inner, BaseException):
            break
        error = inner
    return frames[-_KEPT_FRAMES:]


def failure_of_report(report: Any, error: BaseException | None, places: Places) -> dict[str, Any]:
    text = report.longreprtext
    frames = frames_of(error, places) if error else []
    message = getattr(getattr(report.longrepr, "reprcrash", None), "message", None)
    for location, _ in getattr(report.longrepr, "reprlocation_lines", ())[:1]:
        frames = [(location.path, location.lineno or 1, None)]
        message = text[text.find("\nExpected") + 1 :] if "\nExpected" in text else location.message
    if not message:
        marked = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
        message = marked[-1] if marked else text.strip().partition("\n")[0]
    sections = [f"--- {title} ---\n{content.rstrip()}" for title, content in report.sections]
    return _failure(message, "\n\n".join([text, *sections]), frames)


def failure_of_error(error: BaseException, places: Places) -> dict[str, Any]:
    error = error.__cause__ or error
    start = error.__traceback__
    while start is not None and places.classify(start.tb_frame.f_code.co_filename)[0] not in (MODULE, TESTS):
        start = start.tb_next
    message = traceback.format_exception_only(type(error), error)[-1]
    return _failure(message, "".join(traceback.format_exception(type(error), error, start)), frames_of(error, places))


def skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}".rstrip(": ")
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return _shortened(str(reason).removeprefix("Skipped: "), _KEPT_MESSAGE)


def _failure(message: str, output: str, frames: list[Frame]) -> dict[str, Any]:
    message = _shortened(message.strip(), _KEPT_MESSAGE)
    return {"message": message, "output": _shortened(output.strip(), KEPT_OUTPUT), "frames": frames}


def _shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n… {len(text) - limit} characters left out …\n{text[-limit // 2 :]}"
