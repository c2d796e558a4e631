"""The study on any OpenCL device."""

import multiprocessing
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from bench.fft import check
from bench.fft.engine import POISON, Buffer, Enqueue, Limits, Work
from bench.fft.variant import TEXEL_BYTES, Precision, Variant
from siliscope.cli.errors import MeasurementError
from siliscope.devices import host
from siliscope.devices.opencl import OpenCl, device_for
from siliscope.devices.target import Target
from siliscope.system import parallel

_BUILDS_A_HELPER, _MOST_HELPERS = 2, 8  # starting one takes as long as a build


class OpenClEngine:
    library: str | None = None

    def __init__(self, opencl: OpenCl, target: Target) -> None:
        self._target = target
        self._opencl, self._cl, self._queue = opencl, opencl.cl, opencl.queue
        device = opencl.device
        memory = host.available_memory() if opencl.shares_host_memory else device.global_mem_size
        self.cache_bytes = int(device.global_mem_cache_size)
        self.largest_buffer = int(min(device.max_mem_alloc_size, memory // 3))
        self.limits = Limits(
            block=min(device.max_work_group_size, device.max_work_item_sizes[0]),
            shared_bytes=device.local_mem_size,
            texture_bytes=device.image_support and device.image_max_buffer_size * TEXEL_BYTES,
            doubles=opencl.has_doubles,
            native=False,
        )

    @contextmanager
    def _as_measurement_error(self) -> Iterator[None]:
        try:
            yield
        except self._cl.Error as error:
            raise MeasurementError(" ".join(str(error).split())) from None

    @contextmanager
    def compiling(self, variants: Iterable[Variant]) -> Iterator[None]:
        """PoCL compiles under one lock, and at the launch. So other processes fill its cache."""
        last_first = list(variants)[::-1]
        count = min(host.allowed_threads() - 1, len(last_first) // _BUILDS_A_HELPER, _MOST_HELPERS)
        spawn = multiprocessing.get_context("spawn").Process
        helpers = [
            spawn(target=_build, args=(self._target, last_first[n::count]), daemon=True)
            for n in range(count if self._opencl.is_cpu else 0)
        ]
        for each in helpers:
            each.start()
        try:
            yield
        finally:
            for each in helpers:
                each.kill()
                each.join()

    def allocate(self, size: int) -> Buffer:
        return self._cl.Buffer(self._opencl.context, self._cl.mem_flags.READ_WRITE, size)

    def write(self, buffer: Buffer, content: np.ndarray) -> None:
        self._cl.enqueue_copy(self._queue, buffer, content)

    def read(self, buffer: Buffer, size: int, offset: int = 0) -> np.ndarray:
        content = np.empty(size, np.uint8)
        self._cl.enqueue_copy(self._queue, content, buffer, src_offset=offset)
        return content

    def poison(self, buffer: Buffer) -> None:
        pattern = np.full(8, POISON, np.uint8)
        self._cl.enqueue_fill_buffer(self._queue, buffer, pattern, 0, buffer.size)

    def copier(self, source: Buffer, target: Buffer, size: int, offset: int = 0) -> Enqueue:
        copy, queue = self._cl.enqueue_copy, self._queue
        return lambda: copy(queue, target, source, byte_count=size, dst_offset=offset)

    def _image(self, buffer: Buffer, size: int) -> Buffer:
        cl, shape = self._cl, (size // TEXEL_BYTES,)
        texel = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT32)
        context = self._opencl.context
        return cl.create_image(context, cl.mem_flags.READ_ONLY, texel, shape, buffer=buffer)

    def launcher(self, variant: Variant, work: Work) -> Enqueue:
        with self._as_measurement_error():
            kernel = self._opencl.kernel(variant.program("opencl"), "fft")
            source = work.source
            if variant.loads == "texture":
                source = self._image(source, work.size(variant))
            table = self.allocate(variant.table.nbytes)
            self.write(table, variant.table)
            arguments = (
                source,
                work.target,
                table,
                *work.scalars(variant.precision),
                np.uint32(0),  # blocks ahead
                self._cl.LocalMemory(max(variant.shared_bytes, 1)),
            )
        grid, block = (work.blocks(variant) * variant.block,), (variant.block,)

        def enqueue() -> object:
            with self._as_measurement_error():
                for index, argument in enumerate(arguments):  # a kernel does not keep them alive
                    kernel.set_arg(index, argument)
                return self._cl.enqueue_nd_range_kernel(self._queue, kernel, grid, block)

        return enqueue

    def library_launcher(self, n: int, precision: Precision, work: Work) -> Enqueue:
        raise MeasurementError("OpenCL comes with no FFT library")

    def resources(self, variant: Variant) -> None:
        """OpenCL has no query for registers or occupancy."""

    def time(self, enqueue: Enqueue, repeats: int = 1) -> float:
        return self._opencl.time(enqueue, repeats)


def _build(target: Target, variants: list[Variant]) -> None:
    parallel.become_worker()
    with suppress(Exception):  # the study will meet it again, and say so
        engine = OpenClEngine(OpenCl(device_for(target)), target)
        for each in variants:
            check.check_variant(engine, each, np.random.default_rng(0))
