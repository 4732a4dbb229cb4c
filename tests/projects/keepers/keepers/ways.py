"""Each way of keeping an answer calls its function in `work` only once."""

import array
import builtins
import codecs
import contextvars
import enum
import functools
import io
import logging
import os
import queue
import sqlite3
import tempfile
import threading
import weakref
from collections import defaultdict

from . import models, work

_answers = {}


def dictionary():
    if "key" not in _answers:
        _answers["key"] = work.dictionary()
    return _answers["key"]


_width = 80


def variable():
    global _width
    if _width == 80:
        _width = 100 * work.variable()
    return _width // 100


class Single:
    def __new__(cls):
        if not hasattr(cls, "instance"):
            cls.instance = super().__new__(cls)
            cls.instance.answer = work.singleton()
        return cls.instance


def singleton():
    return Single().answer


def default(kept=[]):  # noqa: B006
    if not kept:
        kept.append(work.default())
    return kept[0]


def once(function):
    answer = None

    def wrapper():
        nonlocal answer
        if answer is None:
            answer = function()
        return answer

    return wrapper


_enclosed = once(work.closure)


def closure():
    return _enclosed()


def attribute():
    if not hasattr(attribute, "answer"):
        attribute.answer = work.attribute()
    return attribute.answer


def _shelf():
    pass


def other_attribute():
    if not hasattr(_shelf, "shelved"):
        _shelf.shelved = work.other_attribute()
    return _shelf.shelved


def marking(function):
    def wrapper():
        if not hasattr(function, "mark"):
            function.mark = function()
        return function.mark

    return wrapper


@marking
def wrapped_attribute():
    return work.wrapped_attribute()


__private = {}


def private_name():
    if not __private:
        __private[0] = work.private_name()
    return __private[0]


class Record:
    __columns__ = None


def special_name():
    if Record.__columns__ is None:
        Record.__columns__ = work.special_name()
    return Record.__columns__


class Code(enum.Enum):
    KNOWN = 0

    @classmethod
    def _missing_(cls, value):
        made = cls._value2member_map_[value] = object.__new__(cls)
        made.weight = work.made_member()
        return made


def made_member():
    return Code(7).weight


def _layout_of(model):
    if not hasattr(model, "layout"):
        model.layout = work.handed_class()
    return model.layout


def handed_class():
    return _layout_of(models.Order)


_candidates = [1, 2]


def sifted():
    if len(_candidates) > 1:
        _candidates.remove(3 - work.sifted())
    return _candidates[0]


class Settings:
    @functools.cached_property
    def depth(self):
        return work.cached_property()


settings = Settings()


def cached_property():
    return settings.depth


@functools.cache
def _remembered():
    return work.cache()


def cache():
    return _remembered()


class Colour(enum.Enum):
    RED = 0

    def shade(self):
        if not hasattr(self, "_shade"):
            self._shade = work.member()
        return self._shade


def member():
    return Colour(0).shade()


_table = defaultdict(work.factory)


def factory():
    return _table[0]


def _repeat():
    answer = work.generator()
    while True:
        yield answer


_repeated = _repeat()


def generator():
    return next(_repeated)


_context = contextvars.ContextVar("context", default=None)


def context():
    if _context.get() is None:
        _context.set(work.context())
    return _context.get()


_local = threading.local()


def thread_local():
    if not hasattr(_local, "answer"):
        _local.answer = work.thread_local()
    return _local.answer


_by_class = weakref.WeakKeyDictionary()


def weak_entry():
    if int not in _by_class:
        _by_class[int] = [work.weak_entry()]
    return _by_class[int][0]


def other_weak_entry():
    if _by_class.get(str) is None:
        _by_class[str] = [work.other_weak_entry()]
    return _by_class.get(str)[0]


_numbers = array.array("i", [0])


def buffer():
    if not _numbers[0]:
        _numbers[0] = work.buffer()
    return _numbers[0]


_text = io.StringIO()


def stream():
    if not _text.getvalue():
        _text.write(str(work.stream()))
    return int(_text.getvalue())


_connection = sqlite3.connect(":memory:")
_connection.execute("create table answers (answer)")


def database():
    if not _connection.execute("select * from answers").fetchall():
        _connection.execute("insert into answers values (?)", (work.database(),))
    return _connection.execute("select * from answers").fetchone()[0]


def logger():
    log = logging.getLogger("keepers")
    if not log.handlers:
        log.addHandler(logging.NullHandler(work.logger()))
    return log.handlers[0].level


def environment():
    if "KEPT" not in os.environ:
        os.environ["KEPT"] = str(work.environment())
    return int(os.environ["KEPT"])


def builtin():
    if not hasattr(builtins, "kept"):
        builtins.kept = work.builtin()
    return builtins.kept


_scratch = os.path.join(tempfile.mkdtemp(), "answer")


def scratch_file():
    if not os.path.exists(_scratch):
        with open(_scratch, "w") as file:
            file.write(str(work.scratch_file()))
    with open(_scratch) as file:
        return int(file.read())


def late_import():
    from .late import ANSWER

    return ANSWER


class Held:
    """Only the library holds one."""

    def __init__(self):
        self._answer, self._entries = None, {}

    def __call__(self, error):
        raise error

    def answer(self):
        if self._answer is None:
            self._answer = work.held_attribute()
        return self._answer

    def entry(self, key):
        if key not in self._entries:
            self._entries[key] = work.held_entry()
        return self._entries[key]

    @functools.cached_property
    def remembered(self):
        return work.held_property()


codecs.register_error("held", Held())


def held_attribute():
    return codecs.lookup_error("held").answer()


def held_entry():
    return codecs.lookup_error("held").entry("key")


def held_property():
    return codecs.lookup_error("held").remembered


_module = None


def kept_module():
    global _module
    if _module is None:
        from . import later as _module
    return _module.ANSWER


_questions, _replies = queue.SimpleQueue(), queue.SimpleQueue()


def _serve():
    answer = work.worker()
    while _questions.get():
        _replies.put(answer)


def worker():
    if all(thread.name != "worker" for thread in threading.enumerate()):
        threading.Thread(target=_serve, name="worker", daemon=True).start()
    _questions.put(True)
    return _replies.get()
