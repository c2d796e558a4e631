"""The measuring loop: the libraries of one device take turns on each problem."""

import itertools
import math
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bench.devices.timing import Samples, Stopping
from bench.results import stats
from bench.results.estimate import Estimate
from bench.results.record import Params
from bench.results.units import quantity
from bench.suites.blas import energy, residuals
from bench.suites.blas.contender import Contender, LibraryError
from bench.suites.blas.options import Options
from bench.suites.blas.plan import Task
from bench.suites.blas.routines import Problem
from bench.suites.session import Session

RESIDUALS_FILE = "residuals.json.gz"
TOO_SLOW = "Not run:"  # opens the reason of a size that a slow library does not reach

_CLOSE_RIVAL = 1.5  # times as slow
_TELLING_FLOPS = 1e7  # a smaller problem's rate is that of starting threads
_FORECAST_SLACK = 1.5  # by which a real call may pass the limit that its forecast kept
_USUAL = Stopping(seconds=0.025, min_samples=8, max_samples=200, warm_ups=0)
_QUICK = replace(_USUAL, tolerance=0.03, seconds=0.015, min_samples=stats.MIN_SAMPLES)


def stopping_rule(options: Options, quick: bool) -> Stopping:
    if options.num_repeats:
        return Stopping.exactly(options.num_repeats, warm_ups=0)
    return _QUICK if quick else _USUAL


class _FailedInTurnError(Exception):
    def __init__(self, contender: Contender, cause: LibraryError) -> None:
        self.contender, self.cause = contender, cause


def _take_turn(contender: Contender) -> float:
    try:
        return contender.sample()
    except LibraryError as error:
        raise _FailedInTurnError(contender, error) from None


@dataclass
class Contest:
    """`meter` is None where no energy was asked for. `checked` gains each result's residual."""

    session: Session
    device: str
    rule: Stopping
    meter: energy.Meter | None
    longest_call: float | None
    checked: list[tuple[Params, float]]

    def __post_init__(self) -> None:
        self._best_rates: dict[tuple[str, str], float] = defaultdict(float)  # at any thread count
        self._last_paces: dict[tuple[Contender, str], float] = defaultdict(float)
        self._rotations = itertools.count()
        self._failed: set[tuple[str, str]] = set()

    def measure_idle_power(self) -> None:
        if self.meter:
            watts = self.meter.at_rest()
            self.session.metric("idle_power", watts, "W", device=self.device)
            if watts.value is not None:
                self.session.fact(
                    "energy_scope", self.meter.scope, source="api", device=self.device
                )

    def run(self, task: Task, contenders: Sequence[Contender]) -> None:
        problem = task.problem
        field = self._fast_enough(
            task, {each: self._forecast(problem, each) for each in contenders}
        )
        paces = self._each(task, self._load(task, field), lambda each: each.calibrate())
        for each, seconds in paces.items():
            self._last_paces[each, problem.name] = seconds / problem.flops ** (1 / 3)
        samples = self._sample(task, self._fast_enough(task, paces, _FORECAST_SLACK))
        # Energy is taken one library after another, and the first meets the coolest chip.
        order = deque(samples)
        order.rotate(next(self._rotations))
        self._each(task, order, lambda each: self._conclude(task, each, samples[each]))
        self._leave(task, field)

    def _leave(self, task: Task, field: Sequence[Contender]) -> None:
        for each in field:
            each.unload()

    def has_room(self, task: Task, contenders: Sequence[Contender]) -> bool:
        """Whether `run` may take this on before `finish`."""
        return True

    def revisit(self, heartbeat: Callable[[], None]) -> None:
        """Nothing to do where `run` takes all of a problem's samples."""

    def finish(self) -> None:
        """Nor here, as `run` has reported them."""

    def _load(self, task: Task, field: Sequence[Contender]) -> list[Contender]:
        waits = self._each(task, field, lambda each: each.load(task.problem))
        return list(self._each(task, list(waits), lambda each: waits[each]()))

    def _each(
        self, task: Task, field: Sequence[Contender], step: Callable[[Contender], Any]
    ) -> dict[Contender, Any]:
        """The step's result for each contender that survives it."""
        results = {}
        for contender in field:
            try:
                results[contender] = step(contender)
            except LibraryError as error:
                self._fail(task, contender, error)
        return results

    def _fast_enough(
        self, task: Task, seconds: dict[Contender, float], slack: float = 1.0
    ) -> list[Contender]:
        """A close rival of one that runs does run too, or the limit would pick the winner."""
        limit = self.longest_call or math.inf
        allowed = limit * slack
        if (fastest := min(seconds.values(), default=0)) <= allowed:
            allowed = max(allowed, _CLOSE_RIVAL * fastest)
        for each in seconds:
            if seconds[each] > allowed:
                reason = f"{TOO_SLOW} a call would take over {quantity(limit, 's')}."
                self._report_unknown(task, each, reason)
        return [each for each in seconds if seconds[each] <= allowed]

    def _forecast(self, problem: Problem, contender: Contender) -> float:
        """Seconds a call: its arithmetic, or else its overhead, which grows as a matrix's side."""
        rate = self._best_rates[contender.name, problem.name] or math.inf
        overhead = self._last_paces[contender, problem.name] * problem.flops ** (1 / 3)
        return float(max(problem.flops / rate, overhead))

    def _sample(self, task: Task, field: list[Contender]) -> dict[Contender, Samples]:
        while field:
            labels = {each: label_of(task.problem, each) for each in field}
            timers = {labels[each]: partial(_take_turn, each) for each in field}
            try:
                found = self.session.sample_together(timers, self.rule)
                return {each: found[labels[each]] for each in field}
            except _FailedInTurnError as failure:
                self._fail(task, failure.contender, failure.cause)
                field.remove(failure.contender)
        return {}

    def _conclude(self, task: Task, contender: Contender, samples: Samples) -> None:
        problem = task.problem
        if not (residual := contender.residual()) <= residuals.LIMIT:
            raise LibraryError(
                f"its result is wrong, with a residual of {residual:.3g} times the rounding error"
            )
        self.checked.append((_params(problem, contender), float(f"{residual:.3g}")))
        if problem.flops >= _TELLING_FLOPS:
            key, rate = (contender.name, problem.name), problem.flops / min(samples.values)
            self._best_rates[key] = max(self._best_rates[key], rate)
        of_energy = _energy(self.meter, contender, samples) if self.meter and task.energy else ()
        self._report(task, contender, samples.rate(problem.flops), *of_energy)

    def _fail(self, task: Task, contender: Contender, error: LibraryError) -> None:
        reason = f"{contender.params(task.problem)['library']} failed on {task.problem}: {error}."
        self._report_unknown(task, contender, reason)
        # A broken routine fails at every size, and once is enough to say so.
        if (contender.name, task.problem.name) not in self._failed:
            self._failed.add((contender.name, task.problem.name))
            self.session.fall_short(reason)

    def _report_unknown(self, task: Task, contender: Contender, reason: str) -> None:
        unknown = Estimate.unknown(reason)
        of_energy = (unknown, unknown) if self.meter and task.energy else ()
        self._report(task, contender, unknown, *of_energy)

    def _report(self, task: Task, contender: Contender, rate: Estimate, *energy: Estimate) -> None:
        params = _params(task.problem, contender)
        metric = partial(self.session.metric, params=params, device=self.device)
        metric("rate", rate, "FLOP/s", better="higher")
        if energy:
            watts, joules = energy
            metric("power", watts, "W")
            metric("energy", joules, "J", better="lower")
            efficiency = stats.rate(task.problem.flops, joules)
            metric("efficiency", efficiency, "FLOP/J", better="higher")


def _energy(meter: energy.Meter, contender: Contender, samples: Samples) -> tuple[Estimate, ...]:
    if meter.absent:
        return (Estimate.unknown(meter.absent),) * 2
    # Power varies within a call, as in the phases of a factorisation: take in a whole one.
    window, batches = contender.under_load(partial(meter.window, min(samples.values)))
    return window.watts, energy.joules_a_call(window, batches)


def label_of(problem: Problem, contender: Contender) -> str:
    return " ".join(map(str, _params(problem, contender).values()))


def _params(problem: Problem, contender: Contender) -> Params:
    return {"routine": problem.name, **contender.params(problem), **problem.sizes}
