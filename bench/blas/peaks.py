"""What the arithmetic units do when nothing holds them up: the line above the graphs."""

import ctypes
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

import numpy as np

from bench.blas import native, quantities
from bench.blas.gpu_memory import BLOCK, PROGRAMS
from siliscope.harness.sampling import Sampler, Stopping
from siliscope.harness.session import Session
from siliscope.results.estimate import Estimate
from siliscope.results.record import Params

REALS = {"double": "double", "single": "float"}
_CPU_SECONDS = 4e-3
_ROUNDS_A_VISIT = 2
_GPU_SECONDS = 2e-3
_BLOCKS_A_MULTIPROCESSOR = 32
_TRIAL_STEPS = 32
_RULE = Stopping(seconds=0.05, min_samples=8, max_samples=50, warm_ups=1)


class CpuPeaks:
    """Visited between the libraries' rounds, so that both meet the same machine."""

    def __init__(self, thread_counts: list[int]) -> None:
        self._thread_counts = thread_counts
        self._sampler = Sampler[tuple[str, int]]()
        self._kernels = {
            precision: ctypes.CDLL(str(native.build_peak(real)))
            for precision, real in REALS.items()
        }
        for kernel in self._kernels.values():
            kernel.now.restype = kernel.operations_between.restype = ctypes.c_double
            kernel.operations_between.argtypes = [ctypes.c_double] * 2

    def visit(self) -> None:
        for threads in self._thread_counts:
            # ctypes lets go of the interpreter's lock, so these threads do run side by side.
            with ThreadPoolExecutor(threads) as pool:
                timers = {
                    (precision, threads): partial(_seconds_an_operation, kernel, pool, threads)
                    for precision, kernel in self._kernels.items()
                }
                for _ in range(_ROUNDS_A_VISIT):
                    self._sampler.round(timers)

    def report(self, session: Session, reached: Mapping[tuple[str, int], float]) -> None:
        """`reached` is the best rate of any library, by precision and threads.

        A peak is the best sample, since others only slow a core. A library that passes even that
        shows that the core was shared in every one.
        """
        for key, seconds in self._sampler.values.items():
            session.keep("peak {} {}".format(*key), seconds)
            best = 1 / min(seconds)
            peak = Estimate.between(best, 1 / median(seconds), best, "best", len(seconds))
            if reached.get(key, 0) > best:
                peak = Estimate.at_least(reached[key], "a library was faster than the peak's loop")
            params: Params = {"precision": key[0], "units": "vector", "threads": key[1]}
            session.metric(quantities.CPU_PEAK, peak, params, device="cpu")


def _seconds_an_operation(kernel: ctypes.CDLL, pool: ThreadPoolExecutor, threads: int) -> float:
    operations, head_start = 0.0, 1e-3 + 2e-4 * threads
    while not operations:  # on a busy machine, no thread may have started in time
        start = kernel.now() + head_start
        times = [start] * threads, [start + _CPU_SECONDS] * threads
        operations = sum(pool.map(kernel.operations_between, *times))
        head_start *= 2
    return _CPU_SECONDS / operations


def measure_gpu(session: Session) -> None:
    for precision in PROGRAMS:
        for units in ("vector", "matrix"):
            _measure_gpu_units(session, precision, units)


def _measure_gpu_units(session: Session, precision: str, units: str) -> None:
    gpu = session.gpu
    kernel = gpu.kernel(PROGRAMS[precision], f"peak_{units}")
    blocks = gpu.properties["multiProcessorCount"] * _BLOCKS_A_MULTIPROCESSOR
    out = gpu.cupy.zeros(2)

    def seconds(steps: int) -> float:
        return gpu.time(lambda: kernel((blocks,), (BLOCK,), (out, np.int32(steps))))

    trial = min(seconds(_TRIAL_STEPS) for _ in range(2))
    a_step = float(out.get()[0]) / _TRIAL_STEPS
    if units == "matrix" and not a_step:  # the card has no matrix units for this precision
        return
    steps = max(round(_TRIAL_STEPS * _GPU_SECONDS / trial), _TRIAL_STEPS + 1)
    samples = session.sample(f"peak {precision} {units}", partial(seconds, steps), _RULE)
    operations = float(out.get()[0])
    if a_step < 1 or operations != a_step * steps:
        session.fall_short(f"The kernel of the {precision} {units} peak did not run to its end.")
        return
    rate = samples.rate(operations * blocks * BLOCK)
    session.metric(quantities.PEAK, rate, {"precision": precision, "units": units})
