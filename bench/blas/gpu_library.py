"""cuBLAS and cuSOLVER, or hipBLAS and hipSOLVER, and the triple loop on a GPU.

CuPy binds no SYR2K and would add its own cost to each call, so the C interfaces are used.
"""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bench.blas import loading, native
from bench.blas.gpu_memory import BLOCK, PROGRAMS, GpuMemory, blocks_for
from bench.blas.routines import Problem
from bench.blas.trial import Trial
from bench.blas.workload import Workload
from siliscope.devices.energy import Batch, Window
from siliscope.devices.gpu import Gpu
from siliscope.devices.vendor_libraries import LibraryError, check_status, open_shared
from siliscope.results.record import Params

_RESULT_ON_HOST, _RESULT_ON_DEVICE = 0, 1  # pointer modes


@dataclass(frozen=True)
class Vendor:
    """The two interfaces differ only in names and in the values of enums."""

    blas: str
    blas_suffix: str
    solver: str
    driver: str
    launch: str
    flags: dict[str, int]


CUDA = Vendor("cublas", "_v2", "cusolver", "cuda", "cuLaunchKernel", {"N": 0, "L": 0})
HIP = Vendor("hipblas", "", "hipsolver", "amdhip64", "hipModuleLaunchKernel", {"N": 111, "L": 122})


class Api:
    """A library and its handle, on the default stream, which is CuPy's too."""

    def __init__(self, name: str, prefix: str, suffix: str = "") -> None:
        self._library, self._prefix, self._suffix = open_shared(name), prefix, suffix
        handle = ctypes.c_void_p()
        check_status(self.function("Create")(ctypes.byref(handle)), f"starting {name}")
        self.handle = handle.value or 0

    def function(self, name: str) -> Any:
        return getattr(self._library, self._prefix + name + self._suffix)

    def call(self, name: str, *words: int) -> None:
        check_status(self.function(name)(*map(ctypes.c_size_t, (self.handle, *words))), name)

    def queued(self, name: str, *words: int) -> list[int]:
        return native.call(self.function(name), [self.handle, *words])


class GpuTrial(Trial):
    most_rounds = 128  # all must be queued before the first one starts
    stays_warm = True  # no other library takes turns with it

    def __init__(self, workload: Workload, gpu: Gpu, calls: native.Calls) -> None:
        super().__init__(workload)
        self._gpu, self._calls = gpu, calls
        self._events = gpu.event(), gpu.event()

    def _enqueue(self, rounds: int) -> None:
        check_status(self._calls.enqueue(rounds), self.workload.problem.name)

    def _timed(self, rounds: int, time: Callable[[int], float]) -> float:
        if not self.workload.problem.operation.destroys_inputs:
            return time(rounds)
        seconds = 0.0
        for _ in range(rounds):
            self.workload.restore()
            seconds += time(1)
        return seconds

    def run(self, rounds: int) -> float:
        return self._timed(rounds, lambda count: self._gpu.time(lambda: self._enqueue(count)))

    def run_flat_out(self, rounds: int) -> float:
        return self._timed(rounds, self._time_with_submission)

    def _time_with_submission(self, rounds: int) -> float:
        """The card draws power while it waits for the next launch, so that time counts here."""
        start, stop = self._events
        start.record()
        self._enqueue(rounds)
        stop.record()
        stop.synchronize()
        return float(self._gpu.cupy.cuda.get_elapsed_time(start, stop)) / 1e3


class GpuLibrary:
    def __init__(self, gpu: Gpu, loop: Path, seed: int) -> None:
        self.vendor = HIP if gpu.architecture.backend == "hip" else CUDA
        self.name = self.vendor.blas
        self.memory = GpuMemory(gpu)
        self._gpu, self._loop, self._seed = gpu, loop, seed
        self._kept: list[object] = []  # what the calls' arguments point at

    @cached_property
    def blas(self) -> Api:
        return Api(self.vendor.blas, self.vendor.blas, self.vendor.blas_suffix)

    @cached_property
    def solver(self) -> Api:
        return Api(self.vendor.solver, f"{self.vendor.solver}Dn")

    def identify(self) -> tuple[Path, dict[str, str | None]]:
        """The file that was loaded, and its version. hipBLAS tells that only in its name."""
        file = loading.file_of(self.blas.function("Dgemm"))
        if self.vendor.blas == HIP.blas:
            return file, {"version": loading.version_in_name(file)}
        number = ctypes.c_int()
        self.blas.call("GetVersion", ctypes.addressof(number))
        parts = number.value // 10000, number.value // 100 % 100, number.value % 100
        return file, {"version": ".".join(map(str, parts))}

    def params(self, problem: Problem) -> Params:
        return {"library": "naive-gpu" if problem.operation.name == "naive" else self.name}

    def load(self, problem: Problem) -> Callable[[], object]:
        special = {"gesv": self._solver_calls, "naive": self._naive_calls}
        try:
            workload = Workload(problem, self.memory, self._seed)
            calls = special.get(problem.operation.name, self._blas_calls)(workload)
        except MemoryError:
            raise LibraryError("the GPU ran out of memory") from None
        self._trial = GpuTrial(workload, self._gpu, native.Calls(self._loop, calls))
        return self._gpu.cupy.cuda.runtime.deviceSynchronize

    def _on_host(self, value: float, dtype: Any) -> int:
        self._kept.append(scalar := np.array([value], dtype))
        return int(scalar.ctypes.data)

    def _on_device(self, length: int, dtype: Any) -> int:
        self._kept.append(array := self.memory.empty(max(length, 1), dtype))
        return self.memory.address(array)

    def _scalars(self, workload: Workload) -> dict[str, int]:
        return {name: self._on_host(x[0], x.dtype) for name, x in workload.scalars.items()}

    def _blas_calls(self, workload: Workload) -> list[list[int]]:
        problem = workload.problem
        # A sum returned to the host would wait for the card after each call.
        mode = _RESULT_ON_DEVICE if problem.operation.name == "asum" else _RESULT_ON_HOST
        self.blas.call("SetPointerMode", mode)
        words = self.vendor.flags | problem.sizes | self._scalars(workload) | workload.addresses(0)
        arguments = [(words | {"1": 1})[each] for each in problem.operation.arguments.split()]
        return [self.blas.queued(problem.routine.symbol.capitalize(), *arguments)]

    def _solver_calls(self, workload: Workload) -> list[list[int]]:
        """GESV is GETRF and GETRS. cuSOLVER's own GESV refines a solution of lower precision."""
        n, letter = workload.problem.n, workload.problem.routine.letter.upper()
        length = ctypes.c_int()
        matrix = workload.addresses(0)["a"]
        self.solver.call(f"{letter}getrf_bufferSize", n, n, matrix, n, ctypes.addressof(length))
        work = self._on_device(length.value, workload.dtype)
        pivots, info = self._on_device(n, np.int32), self._on_device(1, np.int32)
        plain, calls = self.vendor.flags["N"], []
        for copy in range(workload.problem.copies):
            a, b = (workload.addresses(copy)[name] for name in "ab")
            calls.append(self.solver.queued(f"{letter}getrf", n, n, a, n, work, pivots, info))
            calls.append(
                self.solver.queued(f"{letter}getrs", plain, n, 1, a, n, pivots, b, n, info)
            )
        return calls

    def _naive_calls(self, workload: Workload) -> list[list[int]]:
        problem = workload.problem
        values = (problem.sizes | workload.addresses(0)).items()
        places = {name: self._on_host(value, np.uint64) for name, value in values}
        places |= self._scalars(workload)
        arguments = np.array([places[each] for each in problem.operation.arguments.split()], "u8")
        kernel = self._gpu.kernel(PROGRAMS[problem.routine.precision], "naive")
        self._kept += [arguments, kernel]
        grid, block = (blocks_for(problem.m * problem.n), 1, 1), (BLOCK, 1, 1)
        launch = getattr(open_shared(self.vendor.driver), self.vendor.launch)
        shared_bytes = stream = extra = 0
        shape = *grid, *block, shared_bytes, stream
        words = [kernel.kernel.ptr, *shape, arguments.ctypes.data, extra]
        return [native.call(launch, words)]

    def calibrate(self) -> float:
        return self._trial.calibrate()

    def sample(self) -> float:
        return self._trial.sample()

    def residual(self) -> float:
        return self._trial.residual()

    def under_load(self, observe: Callable[[], Window]) -> tuple[Window, list[Batch]]:
        with ThreadPoolExecutor(1) as observer:
            window = observer.submit(observe)
            batches = self._trial.sustain(window.done)
        return window.result(), batches

    def unload(self) -> None:
        vars(self).pop("_trial", None)
        self._kept.clear()
