"""The one timing loop: warm up, then sample until the interval is tight or time is up."""

import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from bench.results import stats
from bench.results.estimate import Estimate

Timer = Callable[[], float]  # does the work once, and returns what it cost by the best clock
Label = TypeVar("Label", bound=Hashable)


@dataclass(frozen=True)
class Stopping:
    """`tolerance` is the half-width to reach, as a share of the median; `seconds` is a timer's."""

    tolerance: float = 0.01
    seconds: float = 0.5
    min_samples: int = 10
    max_samples: int = 2000
    warm_ups: int = 2
    warm_up_seconds: float = 0.0

    @classmethod
    def exactly(cls, rounds: int, warm_ups: int = 1) -> "Stopping":
        return cls(seconds=float("inf"), min_samples=rounds, max_samples=rounds, warm_ups=warm_ups)


@dataclass(frozen=True)
class Samples:
    values: list[float]
    median: Estimate

    def rate(self, amount: float) -> Estimate:
        return stats.rate(amount, self.median)


def sample(
    timers: Mapping[Label, Timer], rule: Stopping, clock: Callable[[], float] = time.perf_counter
) -> dict[Label, Samples]:
    """The timers take turns, each round led by the next, so that drift favours none."""
    stats.median([0.0])  # loads SciPy now, and not between two samples
    began, warmed = clock(), 0
    while warmed < rule.warm_ups or clock() - began < rule.warm_up_seconds:
        for timer in timers.values():
            timer()
        warmed += 1

    values: dict[Label, list[float]] = {label: [] for label in timers}
    order = list(timers)
    deadline = clock() + rule.seconds * len(timers)
    next_look = rule.min_samples
    for rounds in range(1, rule.max_samples + 1):
        for label in order:
            values[label].append(float(timers[label]()))
        order = order[1:] + order[:1]
        if rounds >= min(stats.MIN_SAMPLES, rule.min_samples) and clock() >= deadline:
            break
        if rounds >= next_look:
            if all(stats.median(each).spread <= rule.tolerance for each in values.values()):
                break
            # Looking after every sample would stop at a lucky moment, with too tight an interval.
            next_look = rounds * 3 // 2 + 1
    return {label: Samples(each, stats.median(each)) for label, each in values.items()}
