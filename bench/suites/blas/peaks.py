"""What the arithmetic units do when nothing holds them up: the line above the graphs."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from bench.devices.timing import Stopping
from bench.results.record import Params
from bench.suites.blas import native
from bench.suites.blas.gpu_memory import BLOCK, PROGRAMS
from bench.suites.session import Session

_REALS = {"double": "double", "single": "float"}
_CPU_SECONDS = 4e-3
_GPU_SECONDS = 2e-3
_BLOCKS_A_MULTIPROCESSOR = 32
_TRIAL_STEPS = 32
_RULE = Stopping(seconds=0.05, min_samples=8, max_samples=50, warm_ups=1)


def measure_cpu(session: Session, threads: int) -> None:
    # ctypes lets go of the interpreter's lock, so these threads do run side by side.
    with ThreadPoolExecutor(threads) as pool:
        for precision, real in _REALS.items():
            kernel = ctypes.CDLL(str(native.build_peak(real)))
            kernel.now.restype = kernel.operations_between.restype = ctypes.c_double
            kernel.operations_between.argtypes = [ctypes.c_double] * 2
            timer = partial(_seconds_an_operation, kernel, pool, threads)
            samples = session.sample(f"peak {precision} {threads}", timer, _RULE)
            params: Params = {"precision": precision, "units": "vector", "threads": threads}
            session.metric("peak", samples.rate(1), "FLOP/s", params, better="higher", device="cpu")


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
    if not out.get()[0]:  # the card has no matrix units for this precision
        return
    steps = max(round(_TRIAL_STEPS * _GPU_SECONDS / trial), _TRIAL_STEPS)
    samples = session.sample(f"peak {precision} {units}", partial(seconds, steps), _RULE)
    rate = samples.rate(float(out.get()[0]) * blocks * BLOCK)
    session.metric(
        "peak", rate, "FLOP/s", {"precision": precision, "units": units}, better="higher"
    )
