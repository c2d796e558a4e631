"""A comparison on the CPU, which comes back to each problem for each sample.

Another program, or another guest on the same core, halves a rate for tenths of a second on end.
Samples taken in one stretch then agree with each other and are all wrong.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import nan

from bench.blas.comparison import Comparison, label_of
from bench.blas.implementation import Implementation
from bench.blas.plan import Task
from siliscope.devices import host
from siliscope.harness.sampling import Sampler, Samples
from siliscope.results import stats
from siliscope.results.estimate import Estimate

VISITS = stats.MIN_SAMPLES
# A batch's operands stay in memory, and a crash would lose its results.
_BATCH_SECONDS, _BATCH_SHARE_OF_MEMORY = 60, 0.25


@dataclass
class InRounds(Comparison):
    """`run` is a problem's first visit. The others, and the reports, end each batch of problems."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._start_batch()

    def _start_batch(self) -> None:
        self._problems: list[tuple[Task, Sequence[Implementation]]] = []
        self._samplers: dict[Task, Sampler[Implementation]] = defaultdict(Sampler)
        self._held: dict[tuple[Task, Implementation], tuple[Estimate, ...]] = {}
        self._deadline = time.monotonic() + _BATCH_SECONDS
        self._room = _BATCH_SHARE_OF_MEMORY * host.available_memory()

    def has_room(self, task: Task, implementations: Sequence[Implementation]) -> bool:
        fits = task.problem.footprint * len(implementations) <= self._room
        return not self._problems or (fits and time.monotonic() < self._deadline)

    def _leave(self, task: Task, libraries: Sequence[Implementation]) -> None:
        self._problems.append((task, libraries))
        self._room -= task.problem.footprint * len(libraries)

    def _sample(self, task: Task, libraries: list[Implementation]) -> dict[Implementation, Samples]:
        def take(library: Implementation) -> float:
            seconds: float = self._each(task, [library], lambda e: e.sample()).get(library, nan)
            return seconds

        sampler = self._samplers[task]
        sampler.round({each: partial(take, each) for each in libraries})
        taken = {each: sampler.values[each] for each in libraries if sampler.values[each]}
        return {each: Samples(seconds, stats.median(seconds)) for each, seconds in taken.items()}

    def _report(
        self, task: Task, implementation: Implementation, rate: Estimate, *energy: Estimate
    ) -> None:
        self._held[task, implementation] = rate, *energy

    def revisit(self, heartbeat: Callable[[], None]) -> None:
        """The headline's problem, at the most threads, also opens each round."""
        headlines = [each for each in self._problems if each[0].is_headline]
        for task, libraries in headlines[-1:] + self._problems:
            heartbeat()
            working = [each for each in libraries if self._held[task, each][0].value]
            self._sample(task, self._load(task, working))

    def finish(self) -> None:
        timed = [key for key, (rate, *_) in self._held.items() if rate.value]
        counts = (len(self._samplers[task].values[library]) for task, library in timed)
        if min(counts, default=VISITS) < VISITS:
            self.session.warn(
                f"The run was cut short, so CPU rates rest on fewer than {VISITS} samples and "
                "their intervals are too narrow."
            )
        for (task, implementation), (rate, *energy) in self._held.items():
            if rate.value:
                label = label_of(task.problem, implementation)
                samples = self.session.keep(label, self._samplers[task].values[implementation])
                rate = samples.rate(task.problem.flops)
            super()._report(task, implementation, rate, *energy)
        self._held = {}
        for task, libraries in self._problems:
            super()._leave(task, libraries)
        self._start_batch()
