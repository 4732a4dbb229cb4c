"""Samples, the ratios of their pairs, and Markdown tables of them."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev

# The 97.5th percentile of Student's t, by degrees of freedom. Between two entries the wider interval is taken.
STUDENT = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571, 6: 2.447, 7: 2.365, 9: 2.262, 14: 2.145, 29: 2.045}
RATIOS = "Times are medians, and ratios are geometric means of pairs, with 95% intervals."


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu_seconds: float
    executed: int


# By the names of the case and the contender, one sample for each round.
Samples = dict[tuple[str, str], list[Sample]]


@dataclass(frozen=True)
class Ratio:
    """The geometric mean of paired ratios, and Student's 95% interval on their logarithms. One pair gives none."""

    value: float
    interval: tuple[float, float] | None

    @staticmethod
    def of(these: Sequence[float], those: Sequence[float]) -> Ratio:
        logarithms = [math.log(this / that) for this, that in zip(these, those)]
        mean, pairs = fmean(logarithms), len(logarithms)
        if pairs == 1:
            return Ratio(math.exp(mean), None)
        margin = STUDENT[max(it for it in STUDENT if it < pairs)] * stdev(logarithms) / math.sqrt(pairs)
        return Ratio(math.exp(mean), (math.exp(mean - margin), math.exp(mean + margin)))

    def __str__(self) -> str:
        interval = " ({} to {})".format(*map(figure, self.interval)) if self.interval else ""
        return f"{figure(self.value)}×{interval}"  # noqa: RUF001


class Rounds:
    """Counts the rounds, and notes the load average around them."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.loads: list[float] = []

    def __iter__(self) -> Iterator[int]:
        for number in range(self.count):
            self.loads.append(os.getloadavg()[0])
            print(f"round {number + 1} of {self.count}, load average {self.loads[-1]:.2f}", file=sys.stderr)
            yield number
        self.loads.append(os.getloadavg()[0])

    def __str__(self) -> str:
        return f"Rounds: {self.count}. Load average: {min(self.loads):.2f} to {max(self.loads):.2f}."


def figure(value: float) -> str:
    """Three digits, or all those of a whole number."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0}f}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


def print_table(title: str, note: str, head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n## {title}\n\n{note}\n")
    for row in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def print_comparison(title: str, rounds: Rounds, samples: Samples, own: str) -> None:
    """Each peer's row has its time over that of `own`, so above 1 the peer is the slower."""
    rows = []
    for case in dict.fromkeys(case for case, _ in samples):
        ours = samples[case, own]
        for name in (own, *sorted(name for of, name in samples if of == case and name != own)):
            theirs = samples[case, name]
            walls, cpus = [it.seconds for it in theirs], [it.cpu_seconds for it in theirs]
            row = [case if name == own else "", name, f"{median(it.executed for it in theirs):,.0f}"]
            row += [duration(median(walls)), duration(median(cpus))]
            ratios = Ratio.of(walls, [it.seconds for it in ours]), Ratio.of(cpus, [it.cpu_seconds for it in ours])
            rows.append([*row, *(("", "") if name == own else ratios)])
    head = ("case", "contender", "executed", "wall", "CPU", f"wall, over {own}'s", f"CPU, over {own}'s")
    print_table(title, f"{rounds} {RATIOS}", head, rows)
