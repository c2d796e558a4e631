"""One library on one problem: batches of calls, a sustained load, and the check."""

import ctypes
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.blas import native, residuals
from bench.blas.memory import HostMemory
from bench.blas.routines import Problem
from bench.blas.workload import Workload
from siliscope.devices.energy import Batch

SAMPLE_SECONDS = 1e-3
# A longer call outweighs the waking of threads and the refilling of caches.
_LEAD_IN_BELOW = 10e-3
_SUSTAINED_BATCH_SECONDS = 10e-3
_LONGEST_START_UP = 5.0


class Trial(ABC):
    """A round is one call on each copy of the operands."""

    most_rounds = 2**30  # in a sample
    stays_warm = False  # from one sample to the next

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self._round_seconds = math.inf
        self._holds_one_result = False

    @abstractmethod
    def run(self, rounds: int) -> float:
        """Their seconds. A routine that destroys its inputs has them restored, untimed."""

    def run_flat_out(self, rounds: int) -> float:
        return self.run(rounds)

    def _rounds_in(self, seconds: float) -> int:
        return max(round(seconds / self._round_seconds), 1)

    def calibrate(self) -> float:
        """Also the warm-up: a first call starts threads, maps buffers and loads kernels."""
        rounds, seconds = 1, self.run(1)
        if seconds < _LONGEST_START_UP:
            while (seconds := self.run(rounds)) < SAMPLE_SECONDS / 4 and rounds < self.most_rounds:
                rounds *= 2
        self._round_seconds = seconds / rounds
        return self._round_seconds / self.workload.problem.copies

    def sample(self) -> float:
        """Seconds a call."""
        if self._round_seconds == math.inf:  # made anew, after a crash on another problem
            self.calibrate()
        rounds = min(self._rounds_in(SAMPLE_SECONDS), self.most_rounds)
        is_short = self._round_seconds < _LEAD_IN_BELOW
        if is_short and not self.stays_warm:
            self.run(rounds)
        if not is_short and not self.workload.problem.operation.destroys_inputs:
            self.workload.restore()  # so that the check needs no call of its own
        seconds = self.run(rounds) / rounds
        self._holds_one_result = rounds == 1 and not is_short
        # Following the best pace keeps one slow moment of the calibration from shortening samples.
        self._round_seconds = min(self._round_seconds, seconds)
        return seconds / self.workload.problem.copies

    def residual(self) -> float:
        if not self._holds_one_result:
            self.workload.restore()
            self.run(1)
        return residuals.residual(self.workload)

    def sustain(self, is_over: Callable[[], bool]) -> list[Batch]:
        rounds, batches = self._rounds_in(_SUSTAINED_BATCH_SECONDS), []
        self._holds_one_result = False
        while not is_over():
            began = time.monotonic()
            seconds = self.run_flat_out(rounds)
            calls = rounds * self.workload.problem.copies
            batches.append(Batch(began, time.monotonic(), calls, seconds))
        return batches


class HostTrial(Trial):
    """Calls a routine through its Fortran interface."""

    def __init__(self, problem: Problem, function: object, loop: Path, seed: int) -> None:
        super().__init__(Workload(problem, HostMemory(), seed))
        self._work_length = ctypes.c_int64(-1)
        # On a little-endian machine a 64-bit integer serves 32-bit and 64-bit interfaces alike.
        self._by_reference = {
            **{name: ctypes.c_int64(size) for name, size in (problem.sizes | {"1": 1}).items()},
            **{flag: ctypes.create_string_buffer(flag.encode()) for flag in "NL"},
            "info": ctypes.c_int64(),
            "lwork": self._work_length,
        }
        self._work = np.zeros(1, self.workload.dtype)
        if "lwork" in problem.operation.arguments:
            self._ask_for_workspace(function, loop)
        self._calls = native.Calls(loop, [self._call(function, i) for i in range(problem.copies)])

    def _ask_for_workspace(self, function: object, loop: Path) -> None:
        """Told a length of -1, LAPACK answers with the one at which it is fastest."""
        native.Calls(loop, [self._call(function, 0)]).enqueue(1)
        self._work_length.value = max(int(self._work[0]), self.workload.problem.n)
        self._work = self.workload.memory.empty(self._work_length.value, self.workload.dtype)

    def _call(self, function: object, copy: int) -> list[int]:
        workload, problem = self.workload, self.workload.problem
        arrays = workload.scalars | {"pivots": workload.pivots, "work": self._work}
        addresses = {name: ctypes.addressof(each) for name, each in self._by_reference.items()}
        addresses |= {name: each.ctypes.data for name, each in arrays.items()}
        addresses |= workload.addresses(copy)
        arguments = problem.operation.arguments.split()
        string_lengths = [1 for argument in arguments if argument in ("N", "L")]
        returns = {"dasum": native.Shape.RETURNS_DOUBLE, "sasum": native.Shape.RETURNS_FLOAT}
        words = [addresses[argument] for argument in arguments] + string_lengths
        return native.call(function, words, returns.get(problem.routine.symbol))

    def run(self, rounds: int) -> float:
        if self.workload.problem.operation.destroys_inputs:
            return self._calls.time_restoring(rounds, self.workload.written, self.workload.pristine)
        return self._calls.time_repeats(rounds)
