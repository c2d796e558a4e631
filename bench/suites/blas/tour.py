"""A contest on the CPU, which comes back to each problem for each sample.

Another program, or another guest on the same core, halves a rate for tenths of a second on end.
Samples taken in one stretch then agree with each other and are all wrong.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench.devices import host
from bench.devices.timing import Samples
from bench.results import stats
from bench.results.estimate import Estimate
from bench.suites.blas.contender import Contender
from bench.suites.blas.contest import Contest, label_of
from bench.suites.blas.plan import Task

VISITS = stats.MIN_SAMPLES
# A leg's operands stay in memory, and a crash would lose its results.
_LEG_SECONDS, _LEG_SHARE_OF_MEMORY = 60, 0.25


@dataclass
class Tour(Contest):
    """`run` is a problem's first visit. The others, and the reports, end each leg."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._start_leg()

    def _start_leg(self) -> None:
        self._stops: list[tuple[Task, deque[Contender]]] = []
        self._seconds: dict[tuple[Task, Contender], list[float]] = {}
        self._held: dict[tuple[Task, Contender], tuple[Estimate, ...]] = {}
        self._deadline = time.monotonic() + _LEG_SECONDS
        self._room = _LEG_SHARE_OF_MEMORY * host.available_memory()

    def has_room(self, task: Task, contenders: Sequence[Contender]) -> bool:
        fits = task.problem.footprint * len(contenders) <= self._room
        return not self._stops or (fits and time.monotonic() < self._deadline)

    def _leave(self, task: Task, field: Sequence[Contender]) -> None:
        self._stops.append((task, deque(field)))
        self._room -= task.problem.footprint * len(field)

    def _sample(self, task: Task, field: list[Contender]) -> dict[Contender, Samples]:
        found = self._each(task, field, lambda each: [each.sample()])
        self._seconds |= {(task, each): seconds for each, seconds in found.items()}
        return {each: Samples(seconds, stats.median(seconds)) for each, seconds in found.items()}

    def _report(self, task: Task, contender: Contender, rate: Estimate, *energy: Estimate) -> None:
        self._held[task, contender] = rate, *energy

    def revisit(self, heartbeat: Callable[[], None]) -> None:
        for task, order in self._stops:
            heartbeat()
            order.rotate()
            field = [each for each in order if self._held[task, each][0].value]
            found = self._each(task, self._load(task, field), lambda each: each.sample())
            for each, seconds in found.items():
                self._seconds[task, each].append(seconds)

    def finish(self) -> None:
        counts = (len(self._seconds[at]) for at, (rate, *_) in self._held.items() if rate.value)
        if min(counts, default=VISITS) < VISITS:
            self.session.warn(
                f"The run was cut short, so CPU rates rest on fewer than {VISITS} samples and "
                "their intervals are too narrow."
            )
        for (task, contender), (rate, *energy) in self._held.items():
            if rate.value:
                label = label_of(task.problem, contender)
                samples = self.session.keep(label, self._seconds[task, contender])
                rate = samples.rate(task.problem.flops)
            super()._report(task, contender, rate, *energy)
        self._held = {}
        for task, field in self._stops:
            super()._leave(task, field)
        self._start_leg()
