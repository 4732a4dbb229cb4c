"""A tracer, as coverage and debuggers use, sees the same in a watched module as in a copy that nobody watches."""

import sys
import traceback
from pathlib import Path


def events_of(sample):
    events = []

    def note(frame, event, _):
        events.append((frame.f_code.co_name, event, frame.f_lineno))
        return note

    sys.settrace(note)
    try:
        sample(4)
    except ValueError as error:
        sys.settrace(None)
        return events, str(error), traceback.extract_tb(error.__traceback__)[-1].lineno


def test_traced():
    from shop import sample

    plain = {}
    exec(compile(Path(sample.__file__).read_text(), "<plain>", "exec"), plain)
    assert events_of(sample.sample) == events_of(plain["sample"])
