"""The sweeps that show a cache's fetch granularity, size and line size."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from bench.topology.analysis.lines import line_size
from bench.topology.caches import Cache
from bench.topology.experiments.probe import Probe
from bench.topology.sweeps import Sweep, joined
from bench.topology.walks import CONSTANT_BYTES, Load, Walk
from siliscope.results.estimate import Estimate

_STRIDES = (4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
_WIDEST_LINE = 1024
_LEAST_SAMPLES = 256
_NO_NARROWER = 0.8
_OVERFLOWS = (0.65, 0.8, 0.95, 1.15, 1.25, 1.35, 1.5)  # of the size


@dataclass(frozen=True)
class Shape:
    """What the later experiments need to know of a cache. A size of None was never exceeded."""

    cache: Cache
    granularity: int
    line: int
    size: int | None


def granularity_sweep(probe: Probe, cache: Cache, least: int) -> Sweep:
    """One lap over cold memory at each stride."""
    strides = [stride for stride in _STRIDES if stride >= least]
    if cache.load == Load.CONSTANT:  # too little memory to give each stride its own
        walks = [Walk(cache.load, 0, each, min(CONSTANT_BYTES // each, 512)) for each in strides]
        return [row for walk in walks for row in probe.sweep([((walk.stride,), walk)], cold=True)]
    room = 512 * max(strides)
    plan = [((each,), Walk(cache.load, n * room, each, 512)) for n, each in enumerate(strides)]
    return probe.sweep(plan, cold=True)


def _laps(probe: Probe, cache: Cache, stride: int, count: int, twice: bool = False) -> list[Walk]:
    """A small working set has few loads to time, so it is walked several times."""
    walk = Walk(
        cache.load,
        0,
        stride,
        count,
        2 if probe.quick else 3,
        shuffled=probe.shuffled,
        twice=twice,
    )
    return [walk] * (1 + min(_LEAST_SAMPLES // count, 8))


def size_sweep(
    probe: Probe,
    cache: Cache,
    stride: int,
    judge: Callable[[Sweep], Estimate],
    shared_bytes: int = 0,
) -> Sweep:
    """Two points an octave over the whole range, then ever closer around the step."""

    def take(sizes: Iterable[float]) -> Sweep:
        # Rising from one start, each working set holds the last, so no stale line is in its way.
        known = {row.keys[0] // stride for row in sweep}
        counts = sorted({max(round(size / stride), 1) for size in sizes} - known)
        plans = [[((n * stride,), each) for each in _laps(probe, cache, stride, n)] for n in counts]
        return probe.sweep_each(cache, plans, shared_bytes)

    sweep: Sweep = []
    octaves = np.log2(cache.largest / cache.smallest)
    sweep += take(np.geomspace(cache.smallest, cache.largest, round(2 * octaves) + 2))
    width = math.inf
    for _ in range(2 if probe.quick else 3):
        found = judge(sweep)
        if found.kind != "estimate":
            break
        low, high = found.bounds
        if high - low > _NO_NARROWER * width:  # the rise itself is that wide
            break
        width = high - low
        margin = max((high - low) / 8, 2 * stride)
        low, high = max(low - margin, cache.smallest), min(high + margin, cache.largest)
        sweep += take(np.linspace(low, high, 10 if probe.quick else 24))
    return joined(sweep)


def line_sweep(probe: Probe, cache: Cache, granularity: Estimate, size: int) -> Sweep:
    """Tries each power of two as the line, beside wider strides, until those skip lines."""
    sweep: Sweep = []
    shares = _OVERFLOWS[::2] if probe.quick else _OVERFLOWS
    # NVIDIA's L1 gives lines that were touched once a lower rank, which would pass for skipping.
    twice = cache.load != Load.L2
    line = max(int(granularity.bounds[0]) if granularity.value else 0, 16)
    line = 1 << (line - 1).bit_length()
    while line <= min(_WIDEST_LINE, size // 8):
        taken = {row.keys[0] for row in sweep}
        for stride in sorted({line, line * 3 // 2, line * 7 // 4, 2 * line} - taken):
            counts = [int(min(size * share, _reach(cache)) / stride) for share in shares]
            plans = [
                [((stride, n * stride), each) for each in _laps(probe, cache, stride, n, twice)]
                for n in counts
            ]
            sweep += probe.sweep_each(cache, plans)
        if line_size(sweep, granularity).kind in ("exact", "estimate"):
            break
        line *= 2
    return joined(sweep)


def _reach(cache: Cache) -> int:
    return CONSTANT_BYTES if cache.load == Load.CONSTANT else 2 * cache.largest
