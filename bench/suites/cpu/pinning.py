"""Choosing the one core on which all is timed."""

import os

import psutil

from bench.devices import host
from bench.errors import RequestError
from bench.suites.cpu import cpuid


def require_allowed(core: int) -> None:
    if core not in (allowed := host.allowed_cores()):
        raise RequestError(
            f"Core {core} is not one that this process may use. Choose from {_ranges(allowed)}."
        )


def pin(core: int | None) -> tuple[int, cpuid.Cpu]:
    """By default the least busy core of the first one's kind, so that reruns time the same kind."""
    if core is not None:
        return core, _move_to(core)
    allowed = host.allowed_cores()
    kind, busy = _move_to(allowed[0]).core_kind, dict(enumerate(psutil.cpu_percent(0.05, True)))
    # Among equals the highest goes first: core 0 serves the most interrupts.
    by_load = sorted(allowed, key=lambda each: (busy.get(each, 0) // 25, -each))
    tried = ((each, _move_to(each)) for each in by_load)
    return next((each, cpu) for each, cpu in tried if cpu.core_kind == kind)


def _move_to(core: int) -> cpuid.Cpu:
    os.sched_setaffinity(0, {core})
    return cpuid.this_cpu()


def _ranges(cores: list[int]) -> str:
    firsts = [core for core in cores if core - 1 not in cores]
    lasts = [core for core in cores if core + 1 not in cores]
    return ", ".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))
