"""Samples, and the table that compares them."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Sample:
    seconds: float
    executed: int


# By the names of the case and the contender, one sample for each round.
Samples = dict[tuple[str, str], list[Sample]]


def announced_rounds(rounds: int) -> Iterator[int]:
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}, load average {os.getloadavg()[0]:.2f}", file=sys.stderr)
        yield number


def print_table(title: str, samples: Samples, baseline: str) -> None:
    rounds = len(next(iter(samples.values())))
    width = max(len(case) for case, _ in samples) + 2
    print(f"\n{title}: medians of {rounds}, and the range of the ratios\n")
    print(f"{'case':<{width}}{'contender':<11}{'executed':>8}{'time':>13}   against {baseline}")
    for (case, name), own in samples.items():
        executed = median(sample.executed for sample in own)
        milliseconds = median(sample.seconds for sample in own) * 1000
        comparison = "" if name == baseline else compare(own, samples[case, baseline])
        print(f"{case:<{width}}{name:<11}{executed:>8.0f}{milliseconds:>10.2f} ms   {comparison}".rstrip())


def compare(own: list[Sample], baseline: list[Sample]) -> str:
    ratios = [mine.seconds / theirs.seconds for mine, theirs in zip(own, baseline)]
    if median(ratios) > 0.5:
        return f"{median(ratios):.2f} times as long ({min(ratios):.2f} to {max(ratios):.2f})"
    return f"{1 / median(ratios):.1f} times as fast ({1 / max(ratios):.1f} to {1 / min(ratios):.1f})"
