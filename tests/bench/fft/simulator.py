"""A card made of NumPy, whose speeds and faults a test chooses."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from bench.fft import plan
from bench.fft.engine import POISON, Limits
from bench.fft.options import Options
from bench.fft.resources import Resources
from bench.fft.study import Study
from bench.fft.variant import point_bytes
from siliscope.cli.errors import MeasurementError
from siliscope.devices.target import Target
from siliscope.results.units import GIB, KIB
from tests.records import RecordingSession

COPY, LIBRARY, ARITHMETIC = 1000e9, 800e9, 9e12
CARD = Limits(shared_bytes=227 * KIB, texture_bytes=4 * GIB, caps_resident=True)
SPEEDS = {"strided": 250e9, "staged": 400e9, "padded": 800e9, "interleaved": 990e9}


def usual_speed(variant):
    spilled = 0.5 if 0 < variant.register_cap < 64 else 1
    return SPEEDS.get(variant.pattern, 900e9) * spilled


def transform(source, target, n, precision, batch, pattern="direct", sign=1):
    size = batch * n * point_bytes(precision)
    given, made = source[:size].view(precision), target[:size].view(precision)
    if pattern == "split":
        real, imaginary = given.view(given.real.dtype).reshape(2, -1)
        given = real + 1j * imaginary
    shape, axis = ((n, batch), 0) if pattern == "interleaved" else ((batch, n), 1)
    result = given.astype(np.complex128).reshape(shape)
    if sign:
        result = np.fft.fft(result, axis=axis) if sign > 0 else n * np.fft.ifft(result, axis=axis)
    if pattern == "split":
        made.view(made.real.dtype)[:] = np.stack([result.real, result.imag]).ravel()
    else:
        made[:] = result.ravel()


class Launch:
    def __init__(self, run, seconds, variant=None):
        self.run, self.seconds, self.variant = run, seconds, variant

    def __call__(self):
        self.run()


class SimulatedEngine:
    """`fault(variant, work)` runs after each transform; the library's variant is None."""

    library = "simFFT"
    cache_bytes = 1 * KIB
    largest_buffer = GIB

    def __init__(self, speed=usual_speed, fault=lambda variant, work: None, limits=CARD):
        self.speed, self.fault, self.limits = speed, fault, limits
        self.timed = set()

    def compiling(self, variants):
        return nullcontext()

    def allocate(self, size):
        return np.zeros(size, np.uint8)

    def write(self, buffer, content):
        buffer[: content.nbytes] = content.reshape(-1).view(np.uint8)

    def read(self, buffer, size, offset=0):
        return buffer[offset : offset + size].copy()

    def poison(self, buffer):
        buffer[:] = POISON

    def copier(self, source, target, size, offset=0):
        def run():
            target[offset : offset + size] = source[:size]

        return Launch(run if offset else None, lambda: 2 * size / (0.99 * COPY))

    def launcher(self, variant, work):
        n, precision = variant.n, variant.precision
        batch, sign = work.scalars(precision)

        def run():
            transform(work.source, work.target, n, precision, int(batch), variant.pattern, sign)
            self.fault(variant, work)

        def seconds():
            if work.part == "arithmetic":
                return 5 * n * np.log2(n) * work.batch / ARITHMETIC
            speed = COPY if work.part == "memory" else self.speed(variant)
            return 2 * work.batch * n * point_bytes(precision) / speed

        return Launch(run, seconds, variant)

    def library_launcher(self, n, precision, work):
        if not self.library:
            raise MeasurementError("no library")

        def run():
            sign = -1 if work.inverse else 1
            transform(work.source, work.target, n, precision, work.batch, sign=sign)
            self.fault(None, work)

        return Launch(run, lambda: 2 * work.batch * n * point_bytes(precision) / LIBRARY)

    def resources(self, variant):
        cap = variant.register_cap
        return Resources(cap or 16 + 2 * variant.points, 96 if 0 < cap < 64 else 0, 0.5)

    def time(self, enqueue, repeats=1):
        self.timed.add(enqueue.variant)
        return enqueue.seconds()


def studied(engine=None, studies=plan.STUDIES[:1], candidates=False, **options):
    """The session after a brief study, by default of the patterns at one size."""
    engine = engine or SimulatedEngine()
    options = Options(**{"sizes": [16], "precisions": ["complex64"], "batch": 300} | options)
    target = Target(
        backend="cuda", arch="sm_90", name="Test GPU", vendor="NVIDIA", index=0, memory_bytes=GIB
    )
    session = RecordingSession("fft", target)
    scope = plan.scope_of(native=True, cpu_threads=0, quick=True)
    groups = plan.groups(options, replace(scope, studies=studies), engine.limits, GIB)
    if not candidates:
        groups = [replace(each, candidates=[]) for each in groups]
    Study(session, engine, groups, options.inverse).run()
    return session
