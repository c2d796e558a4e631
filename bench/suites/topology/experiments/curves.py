"""Latency over all working sets, L1 at each carve-out, and the reach of address translation."""

from dataclasses import replace

from bench.results.units import KIB, MIB
from bench.suites.topology.analysis.capacity import capacity
from bench.suites.topology.experiments.geometry import Shape, size_sweep
from bench.suites.topology.experiments.probe import Probe
from bench.suites.topology.sweeps import Row, Sweep, joined
from bench.suites.topology.walks import Load, Walk

PAGE = 2 * MIB


def _ladder(smallest: int, largest: int, steps: tuple[int, ...]) -> list[int]:
    """Round sizes: each power of two, in eighths of itself."""
    powers = [smallest << shift for shift in range(largest.bit_length())]
    return [size for power in powers for step in steps if (size := power * step // 8) <= largest]


def _laps(size: int) -> int:
    return 4 if size <= MIB else 2


def latency_curve(probe: Probe, stride: int, largest: int) -> Sweep:
    sizes = _ladder(4 * KIB, largest, (8, 12) if probe.quick else (8, 10, 12, 14))
    plan = [
        (
            (size,),
            Walk(Load.GLOBAL, 0, stride, size // stride, _laps(size), shuffled=probe.shuffled),
        )
        for size in sizes
    ]
    return probe.sweep(plan, cold=True)


def carve_out_sweep(probe: Probe, l1: Shape, carve_outs: tuple[int, ...]) -> Sweep:
    cache = replace(l1.cache, largest=min(3 * (l1.size or l1.cache.largest), l1.cache.largest))
    return [
        Row((shared, *row.keys), row.cycles)
        for shared in carve_outs
        for row in size_sweep(probe, cache, l1.granularity, capacity, shared)
    ]


def tlb_sweep(probe: Probe, largest: int) -> Sweep:
    """One line a page, so that all stay in L2 and only translation can slow them."""
    stride = PAGE + 128
    with probe.chase.widened(largest) as room:
        sizes = _ladder(16 * PAGE, room, (8, 10, 12, 14))
        walks = {size: Walk(Load.L2, 0, stride, size // stride, laps=3) for size in sizes}
        plan = [
            ((size,), walk) for size, walk in walks.items() for _ in range(1 + 256 // walk.count)
        ]
        return joined(probe.sweep(plan))
