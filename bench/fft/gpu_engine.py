"""The study on CUDA and ROCm, through CuPy."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import numpy as np

from bench.fft import resources
from bench.fft.engine import POISON, Buffer, Enqueue, Limits, Work
from bench.fft.resources import Resources
from bench.fft.variant import TEXEL_BYTES, Precision, Variant
from siliscope.cli.errors import MeasurementError
from siliscope.devices import amd_topology, background, compiler
from siliscope.devices.gpu import Gpu


@contextmanager
def _as_measurement_error() -> Iterator[None]:
    try:
        yield
    except (ImportError, OSError, RuntimeError) as error:  # CuPy's errors are RuntimeErrors
        raise MeasurementError(" ".join(str(error).split())) from None


class GpuEngine:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._cupy, self._card = gpu, gpu.cupy, gpu.properties
        self._is_hip = gpu.architecture.backend == "hip"
        self.library: str | None = "hipFFT" if self._is_hip else "cuFFT"
        self.cache_bytes = int(self._card["l2CacheSize"])
        if self._is_hip:
            self.cache_bytes = sum(amd_topology.describe(gpu.target).cache_bytes(self.cache_bytes))
        self.largest_buffer = gpu.free_memory() // 3  # the library may want a third
        # On ROCm, CuPy's textures do nothing and a function's attributes cannot be set.
        self.limits = (
            Limits(shared_bytes=self._card["sharedMemPerBlock"], wave=gpu.architecture.wave_size)
            if self._is_hip
            else Limits(
                shared_bytes=self._card["sharedMemPerBlockOptin"],
                texture_bytes=self._card["maxTexture1DLinear"] * TEXEL_BYTES,
                caps_resident=True,
            )
        )
        self._kernels: dict[Variant, Any] = {}  # by build
        self._tables: dict[Variant, Buffer] = {}
        self._logs: dict[Variant, str] = {}

    def compiling(self, variants: Iterable[Variant]) -> AbstractContextManager[None]:
        arch = self._gpu.arch
        builds = dict.fromkeys(each.build for each in variants)
        return background.compiling_many((each.program(arch) for each in builds), arch)

    def allocate(self, size: int) -> Buffer:
        return self._cupy.empty(size, np.uint8)

    def write(self, buffer: Buffer, content: np.ndarray) -> None:
        buffer[: content.nbytes].set(content.reshape(-1).view(np.uint8))

    def read(self, buffer: Buffer, size: int, offset: int = 0) -> np.ndarray:
        return np.asarray(buffer[offset : offset + size].get())

    def poison(self, buffer: Buffer) -> None:
        buffer.data.memset_async(POISON, buffer.nbytes)

    def copier(self, source: Buffer, target: Buffer, size: int, offset: int = 0) -> Enqueue:
        return partial((target.data + offset).copy_from_device_async, source.data, size)

    def _kernel(self, variant: Variant) -> Any:
        if variant.build not in self._kernels:
            program = variant.program(self._gpu.arch)
            self._logs[variant.build] = compiler.build(program, self._gpu.arch).log
            kernel = self._gpu.kernel(program, "fft")
            if not self._is_hip:
                kernel.max_dynamic_shared_size_bytes = self.limits.shared_bytes
            table = self._tables[variant.build] = self._cupy.asarray(variant.table)
            if variant.twiddles == "constant" and variant.threads > 1:
                symbol = self._gpu.module(program).get_global("constant_roots")
                symbol.copy_from_device(table.data, table.nbytes)
            self._kernels[variant.build] = kernel
        return self._kernels[variant.build]

    def _shared_bytes(self, variant: Variant) -> int:
        """To cap the resident blocks, each takes so much that one more would not fit."""
        if not variant.resident:
            return variant.shared_bytes
        share = self._card["sharedMemPerMultiprocessor"] // (variant.resident + 1) + 1
        return int(max(variant.shared_bytes, share - self._card["reservedSharedMemPerBlock"]))

    def _texture(self, buffer: Buffer, size: int) -> Any:
        texture, runtime = self._cupy.cuda.texture, self._cupy.cuda.runtime
        texel = texture.ChannelFormatDescriptor(*[32] * 4, runtime.cudaChannelFormatKindUnsigned)
        resource = texture.ResourceDescriptor(
            runtime.cudaResourceTypeLinear, arr=buffer, chDesc=texel, sizeInBytes=size
        )
        sampling = texture.TextureDescriptor(readMode=runtime.cudaReadModeElementType)
        return texture.TextureObject(resource, sampling)

    def launcher(self, variant: Variant, work: Work) -> Enqueue:
        with _as_measurement_error():
            kernel = self._kernel(variant)
            source = work.source
            if variant.loads == "texture":
                source = self._texture(source, work.size(variant))
        table, shared = self._tables[variant.build], self._shared_bytes(variant)
        ahead = np.uint32(variant.blocks_ahead(self._card["multiProcessorCount"]))
        arguments = source, work.target, table, *work.scalars(variant.precision), ahead
        grid, block = (work.blocks(variant),), (variant.block,)

        def enqueue() -> None:
            with _as_measurement_error():
                kernel(grid, block, arguments, shared_mem=shared)

        return enqueue

    def library_launcher(self, n: int, precision: Precision, work: Work) -> Enqueue:
        with _as_measurement_error():
            fft = self._cupy.cuda.cufft  # hipFFT on ROCm
            kind = fft.CUFFT_C2C if precision == "complex64" else fft.CUFFT_Z2Z
            plan = fft.Plan1d(n, kind, work.batch)
        direction = fft.CUFFT_INVERSE if work.inverse else fft.CUFFT_FORWARD
        return lambda: plan.fft(work.source, work.target, direction)

    def resources(self, variant: Variant) -> Resources:
        arch, shared = self._gpu.arch, self._shared_bytes(variant)
        kernel, log = self._kernel(variant), self._logs[variant.build]
        if self._is_hip:
            return resources.from_amd_remarks(log, arch, variant.block, shared)
        blocks = self._cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
            kernel.kernel.ptr, variant.block, shared
        )
        occupancy = blocks * variant.block / self._card["maxThreadsPerMultiProcessor"]
        return resources.from_ptxas(log, occupancy)

    def time(self, enqueue: Enqueue, repeats: int = 1) -> float:
        return self._gpu.time(enqueue, repeats)
