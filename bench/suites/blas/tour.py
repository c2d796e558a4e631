"""A contest on the CPU, which comes back to each problem for each sample.

Another program, or another guest on the same core, halves a rate for tenths of a second on end.
Samples taken in one stretch then agree with each other and are all wrong.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from bench.devices.timing import Samples
from bench.results import stats
from bench.results.estimate import Estimate
from bench.suites.blas.contender import Contender
from bench.suites.blas.contest import Contest, label_of
from bench.suites.blas.plan import Task

VISITS = stats.MIN_SAMPLES


@dataclass
class Tour(Contest):
    """`run` is a problem's first visit. Nothing is reported before `finish`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._stops: list[tuple[Task, deque[Contender]]] = []
        self._seconds: dict[tuple[Task, Contender], list[float]] = {}
        self._held: dict[tuple[Task, Contender], tuple[Estimate, ...]] = {}

    def _sample(self, task: Task, field: list[Contender]) -> dict[Contender, Samples]:
        found = self._each(task, field, lambda each: [each.sample()])
        self._stops.append((task, deque(found)))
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
            for each in field:
                each.unload()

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
        self._stops, self._seconds, self._held = [], {}, {}
