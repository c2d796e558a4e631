"""Power from an energy counter, in windows that start and end on the counter's ticks.

NVML's counter moves ten times a second. Read at arbitrary moments 2 s apart, it is up to 5% off.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bench.results import stats
from bench.results.estimate import Estimate
from bench.suites.blas.trial import Batch

_PARTS = 4  # of a window, whose scatter gives its interval
_LONGEST_TICK = 1.5
_LONGEST_SLEEP = 5.0  # far below the time in which a RAPL counter wraps


@dataclass(frozen=True)
class Window:
    start: float
    stop: float
    watts: Estimate


@dataclass(frozen=True)
class _Tick:
    at: float
    joules: float
    doubt: float  # seconds by which `at` may be off


class _NoReadingError(Exception):
    pass


@dataclass
class Meter:
    """`absent` says why there is nothing to read. `settle` lets clocks and power follow a load."""

    joules: Callable[[], float | None]
    scope: str
    seconds: float
    settle: float
    absent: str | None = None
    clock: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep

    def _read(self) -> tuple[float, float]:
        began, joules = self.clock(), self.joules()
        if joules is None:
            raise _NoReadingError("The energy counter stopped answering.")
        return (began + self.clock()) / 2, joules

    def _next_tick(self, not_before: float) -> _Tick:
        while (left := not_before - self.clock()) > 0:
            self.sleep(min(left, _LONGEST_SLEEP))
            if left > _LONGEST_SLEEP:
                self._read()
        began, before = self._read()
        unchanged_at = began
        while unchanged_at - began < _LONGEST_TICK:
            at, joules = self._read()
            if joules != before:
                return _Tick((unchanged_at + at) / 2, joules, (at - unchanged_at) / 2)
            unchanged_at = at
        self.absent = "The energy counter does not advance."
        raise _NoReadingError(self.absent)

    def window(self, at_least: float = 0.0) -> Window:
        """The mean power of what runs now."""
        seconds = max(self.seconds, at_least)
        try:
            if self.absent:
                raise _NoReadingError(self.absent)
            ticks = [self._next_tick(self.clock() + self.settle)]
            for part in range(1, _PARTS + 1):
                ticks.append(self._next_tick(ticks[0].at + seconds * part / _PARTS))
        except _NoReadingError as error:
            return Window(0, 0, Estimate.unknown(str(error)))
        return Window(ticks[0].at, ticks[-1].at, _watts(ticks))


def _watts(ticks: Sequence[_Tick]) -> Estimate:
    parts = [(late.joules - early.joules) / (late.at - early.at) for early, late in pairwise(ticks)]
    if min(parts) <= 0:
        return Estimate.unknown("The energy counter ran backwards.")
    first, last = ticks[0], ticks[-1]
    watts = (last.joules - first.joules) / (last.at - first.at)
    low, high = stats.mean(parts).bounds
    margin = max((high - low) / 2, watts * (first.doubt + last.doubt) / (last.at - first.at))
    return Estimate.between(watts, max(watts - margin, 0), watts + margin, "mean", len(parts))


def joules_a_call(window: Window, batches: Sequence[Batch]) -> Estimate:
    """The window's power, times what a call took within that same window."""
    if window.watts.value is None:
        return window.watts
    paces = [pace for began, ended, pace in batches if ended > window.start and began < window.stop]
    if not paces:
        return Estimate.unknown("No call ran while the counter was read.")
    pace, (low, high) = sum(paces) / len(paces), stats.mean(paces).bounds
    # The batches cover the window, so its mean pace lies between the fastest and the slowest.
    low, high = min(max(low, min(paces)), pace), max(min(high, max(paces)), pace)
    least, most = window.watts.bounds
    return Estimate.between(window.watts.value * pace, least * low, most * high, "mean", len(paces))
