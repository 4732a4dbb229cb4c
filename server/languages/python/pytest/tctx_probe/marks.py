"""Before Python 3.12: makes a function note its own number when it is called.

Four instructions go in front of the compiled code. They are on no line of their own, so tracebacks, debuggers and
coverage see what they would have seen.
"""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Callable
from opcode import EXTENDED_ARG, hasjabs, hasjrel, opmap
from types import CodeType
from typing import Any

IS_POSSIBLE = sys.implementation.name == "cpython" and sys.version_info < (3, 12)

_NO_LINE = 0x80
_NO_LOCATION = 0xF8
_JUMPS = {*hasjabs, *hasjrel}


class Notes(dict[int, int]):
    """A dictionary that can be a constant: code is hashed by its constants, and may be pickled."""

    def __hash__(self) -> int:  # type: ignore[override]
        return 0

    def __eq__(self, other: object) -> bool:
        return self is other

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()


def marked(code: CodeType, constants: tuple[Any, ...], notes: Notes, number: int) -> CodeType:
    """The code with these constants, doing `notes[number] = number` first."""
    load_number, load_notes = (_instruction(opmap["LOAD_CONST"], len(constants) + at) for at in (0, 1))
    mark = load_number + load_notes + load_number + _instruction(opmap["STORE_SUBSCR"], 0)
    changes = _in_front_of_relative_code if sys.version_info >= (3, 11) else _in_front_of_absolute_code
    return code.replace(
        co_consts=(*constants, number, notes), co_stacksize=code.co_stacksize + 3, **changes(mark, code)
    )


def _instruction(operation: int, argument: int, size: int = 2) -> bytes:
    if argument < 256 and size <= 2:
        return bytes((operation, argument))
    return _instruction(EXTENDED_ARG, argument >> 8, size - 2) + bytes((operation, argument & 255))


def _in_front_of_relative_code(mark: bytes, code: Any) -> dict[str, Any]:
    """Python 3.11, where only the table of exception handlers holds offsets."""
    mark += _instruction(opmap["CACHE"], 0)
    units = len(mark) // 2
    table, field, value = bytearray(), 0, 0
    for byte in code.co_exceptiontable:
        value = value << 6 | byte & 63
        if not byte & 64:
            # An entry is a start, a length, a target and a depth. Its first byte is flagged.
            value += 0 if field % 2 else units
            digits = [value >> shift & 63 | 64 for shift in range((value.bit_length() - 1) // 6 * 6, 0, -6)]
            digits.append(value & 63)
            digits[0] |= 0 if field % 4 else 128
            table += bytes(digits)
            field, value = field + 1, 0
    lines = bytes([_NO_LOCATION]) * units + code.co_linetable
    return {"co_code": mark + code.co_code, "co_linetable": lines, "co_exceptiontable": bytes(table)}


def _in_front_of_absolute_code(mark: bytes, code: Any) -> dict[str, Any]:
    """Python 3.9 and 3.10, where a jump may need a longer argument, which moves what follows it."""
    old, unit = code.co_code, 2 if sys.version_info >= (3, 10) else 1
    jumps, start, argument = [], 0, 0
    for at in range(0, len(old), 2):
        operation, argument = old[at], argument << 8 | old[at + 1]
        if operation in _JUMPS:
            jumps.append((start, at + 2, operation, argument * unit + (at + 2 if operation in hasjrel else 0)))
        if operation != EXTENDED_ARG:
            start, argument = at + 2, 0

    starts, shifts = [start for start, *_ in jumps], [len(mark)] * (len(jumps) + 1)

    def moved(offset: int) -> int:
        return offset + shifts[bisect_left(starts, offset)]

    while True:
        pieces, needed, copied = [mark], [len(mark)], 0
        for start, end, operation, target in jumps:
            distance = moved(target) - (moved(end) if operation in hasjrel else 0)
            pieces += old[copied:start], _instruction(operation, distance // unit, moved(end) - moved(start))
            needed.append(needed[-1] + len(pieces[-1]) - (end - start))
            copied = end
        if needed == shifts:
            return {"co_code": b"".join([*pieces, old[copied:]]), **_moved_lines(code, moved)}
        shifts = needed


def _moved_lines(code: Any, moved: Callable[[int], int]) -> dict[str, bytes]:
    """Both tables are pairs of steps, in bytes and in lines. Python 3.9 takes the former first, and 3.10 the latter."""
    is_newer = sys.version_info >= (3, 10)
    name = "co_linetable" if is_newer else "co_lnotab"
    old, table, offset = getattr(code, name), [moved(0), _NO_LINE] if is_newer else [], 0
    for size, lines in zip(old[::2], old[1::2]):
        # In Python 3.9 the mark is part of the first line.
        step = moved(offset + size) - (moved(offset) if offset or is_newer or not size else 0)
        offset += size
        while step > 254:
            table += 254, lines if is_newer else 0
            step, lines = step - 254, 0 if is_newer and lines != _NO_LINE else lines
        table += step, lines
    return {name: bytes(table)}
