"""The measuring loop: the libraries of one device take turns on each problem."""

import itertools
import math
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bench.blas import quantities, residuals
from bench.blas.implementation import Implementation
from bench.blas.options import Options
from bench.blas.plan import Task
from bench.blas.routines import Problem
from siliscope.devices import energy
from siliscope.devices.vendor_libraries import LibraryError
from siliscope.harness.sampling import Samples, Stopping
from siliscope.harness.session import Session
from siliscope.results import stats
from siliscope.results.estimate import Estimate
from siliscope.results.record import Params
from siliscope.results.units import quantity

RESIDUALS_FILE = "residuals.json.gz"

_CLOSE_RIVAL = 1.5  # times as slow
_TELLING_FLOPS = 1e7  # a smaller problem's rate is that of starting threads
_FORECAST_SLACK = 1.5  # by which a real call may pass the limit that its forecast kept
_USUAL = Stopping(seconds=0.025, min_samples=8, max_samples=200, warm_ups=0)
_OF_A_HEADLINE = Stopping.exactly(9, warm_ups=0)  # the fewest whose interval is not their range
_QUICK = replace(_USUAL, tolerance=0.03, seconds=0.015, min_samples=stats.MIN_SAMPLES)


def stopping_rule(options: Options, quick: bool) -> Stopping:
    if options.num_repeats:
        return Stopping.exactly(options.num_repeats, warm_ups=0)
    return _QUICK if quick else _USUAL


class _FailedInTurnError(Exception):
    def __init__(self, implementation: Implementation, cause: LibraryError) -> None:
        self.implementation, self.cause = implementation, cause


def _take_turn(implementation: Implementation) -> float:
    try:
        return implementation.sample()
    except LibraryError as error:
        raise _FailedInTurnError(implementation, error) from None


@dataclass
class Comparison:
    """`meter` is None where no energy was asked for. `checked` gains each result's residual."""

    session: Session
    device: str
    rule: Stopping
    meter: energy.Meter | None
    longest_call: float | None
    checked: list[tuple[Params, float]]

    def __post_init__(self) -> None:
        self._best_rates: dict[tuple[str, str], float] = defaultdict(float)  # at any thread count
        self._last_paces: dict[tuple[Implementation, str], float] = defaultdict(float)
        self.reached: dict[tuple[str, int], float] = defaultdict(float)  # by precision and threads
        self._rotations = itertools.count()
        self._failed: set[tuple[str, str]] = set()

    def measure_idle_power(self) -> None:
        if self.meter:
            watts = self.session.guard.run(self.meter.at_rest)
            self.session.metric(quantities.IDLE_POWER, watts, device=self.device)
            if watts.value is not None:
                self.session.fact(
                    "energy_scope", self.meter.scope, source="api", device=self.device
                )

    def run(self, task: Task, implementations: Sequence[Implementation]) -> None:
        problem = task.problem
        libraries = self._fast_enough(
            task, {each: self._forecast(problem, each) for each in implementations}
        )
        paces = self._each(task, self._load(task, libraries), lambda each: each.calibrate())
        for each, seconds in paces.items():
            self._last_paces[each, problem.name] = seconds / problem.flops ** (1 / 3)
        samples = self._sample(task, self._fast_enough(task, paces, _FORECAST_SLACK))
        # Energy is taken one library after another, and the first meets the coolest chip.
        order = deque(samples)
        order.rotate(next(self._rotations))
        self._each(task, order, lambda each: self._conclude(task, each, samples[each]))
        self._leave(task, libraries)

    def _leave(self, task: Task, libraries: Sequence[Implementation]) -> None:
        for each in libraries:
            each.unload()

    def has_room(self, task: Task, implementations: Sequence[Implementation]) -> bool:
        """Whether `run` may take this on before `finish`."""
        return True

    def revisit(self, heartbeat: Callable[[], None]) -> None:
        """Nothing to do where `run` takes all of a problem's samples."""

    def finish(self) -> None:
        """Nor here, as `run` has reported them."""

    def _load(self, task: Task, libraries: Sequence[Implementation]) -> list[Implementation]:
        waits = self._each(task, libraries, lambda each: each.load(task.problem))
        return list(self._each(task, list(waits), lambda each: waits[each]()))

    def _each(
        self, task: Task, libraries: Sequence[Implementation], step: Callable[[Implementation], Any]
    ) -> dict[Implementation, Any]:
        """The step's result for each implementation that survives it."""
        results = {}
        for implementation in libraries:
            try:
                results[implementation] = step(implementation)
            except LibraryError as error:
                self._fail(task, implementation, error)
        return results

    def _fast_enough(
        self, task: Task, seconds: dict[Implementation, float], slack: float = 1.0
    ) -> list[Implementation]:
        """A close rival of one that runs does run too, or the limit would pick the winner."""
        limit = self.longest_call or math.inf
        allowed = limit * slack
        if (fastest := min(seconds.values(), default=0)) <= allowed:
            allowed = max(allowed, _CLOSE_RIVAL * fastest)
        for each in seconds:
            if seconds[each] > allowed:
                reason = f"Not run: a call would take over {quantity(limit, 's')}."
                self._report_unknown(task, each, reason, left_out=True)
        return [each for each in seconds if seconds[each] <= allowed]

    def _forecast(self, problem: Problem, implementation: Implementation) -> float:
        """Seconds a call: its arithmetic, or else its overhead, which grows as a matrix's side."""
        rate = self._best_rates[implementation.name, problem.name] or math.inf
        overhead = self._last_paces[implementation, problem.name] * problem.flops ** (1 / 3)
        return float(max(problem.flops / rate, overhead))

    def _sample(self, task: Task, libraries: list[Implementation]) -> dict[Implementation, Samples]:
        rule = _OF_A_HEADLINE if task.is_headline and self.rule is _USUAL else self.rule
        while libraries:
            labels = {each: label_of(task.problem, each) for each in libraries}
            timers = {labels[each]: partial(_take_turn, each) for each in libraries}
            try:
                found = self.session.sample_together(timers, rule)
                return {each: found[labels[each]] for each in libraries}
            except _FailedInTurnError as failure:
                self._fail(task, failure.implementation, failure.cause)
                libraries.remove(failure.implementation)
        return {}

    def _conclude(self, task: Task, implementation: Implementation, samples: Samples) -> None:
        problem = task.problem
        if not (residual := implementation.residual()) <= residuals.LIMIT:
            raise LibraryError(
                f"its result is wrong, with a residual of {residual:.3g} times the rounding error"
            )
        self.checked.append((_params(problem, implementation), float(f"{residual:.3g}")))
        if problem.flops >= _TELLING_FLOPS:
            key, rate = (implementation.name, problem.name), problem.flops / min(samples.values)
            self._best_rates[key] = max(self._best_rates[key], rate)
        of_energy: tuple[Estimate, ...] = ()
        if self.meter and task.energy:
            of_energy = self.session.guard.run(
                partial(_energy, self.meter, implementation, samples)
            )
        self._report(task, implementation, samples.rate(problem.flops), *of_energy)

    def _fail(self, task: Task, implementation: Implementation, error: LibraryError) -> None:
        reason = (
            f"{implementation.params(task.problem)['library']} failed on {task.problem}: {error}."
        )
        self._report_unknown(task, implementation, reason)
        # A broken routine fails at every size, and once is enough to say so.
        if (implementation.name, task.problem.name) not in self._failed:
            self._failed.add((implementation.name, task.problem.name))
            self.session.fall_short(reason)

    def _report_unknown(
        self, task: Task, implementation: Implementation, reason: str, left_out: bool = False
    ) -> None:
        unknown = Estimate(kind="unknown", value=None, reason=reason, left_out=left_out)
        of_energy = (unknown, unknown) if self.meter and task.energy else ()
        self._report(task, implementation, unknown, *of_energy)

    def _report(
        self, task: Task, implementation: Implementation, rate: Estimate, *energy: Estimate
    ) -> None:
        params = _params(task.problem, implementation)
        metric = partial(self.session.metric, params=params, device=self.device)
        metric(quantities.RATE, rate)
        key = task.problem.routine.precision, int(params.get("threads", 0))
        self.reached[key] = max(self.reached[key], rate.value or 0)
        if energy:
            watts, joules = energy
            metric(quantities.POWER, watts)
            metric(quantities.ENERGY, joules)
            efficiency = stats.rate(task.problem.flops, joules)
            metric(quantities.EFFICIENCY, efficiency)


def _energy(
    meter: energy.Meter, implementation: Implementation, samples: Samples
) -> tuple[Estimate, ...]:
    if meter.absent:
        return (Estimate.unknown(meter.absent),) * 2
    # Power varies within a call, as in the phases of a factorisation: take in a whole one.
    window, batches = implementation.under_load(partial(meter.window, min(samples.values)))
    return window.watts, energy.joules_a_call(window, batches)


def label_of(problem: Problem, implementation: Implementation) -> str:
    return " ".join(map(str, _params(problem, implementation).values()))


def _params(problem: Problem, implementation: Implementation) -> Params:
    return {"routine": problem.name, **implementation.params(problem), **problem.sizes}
