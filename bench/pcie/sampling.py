"""Timing transfers by the device's clock and the host's.

A host's bandwidth drifts over seconds. So each round visits every point once and gives it one
sample, and an interval spans the whole run instead of one quiet moment.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from statistics import median

from bench.pcie.backend import Timing, Transfer
from bench.pcie.methods import Point
from bench.pcie.plan import TINY
from siliscope.harness.sampling import Stopping
from siliscope.harness.session import Session
from siliscope.results.stats import MIN_SAMPLES
from siliscope.results.units import MIB

# Up to here the host's time comes from a copy of its own, free of the device's timer.
_SHORT_SIZE = 64 * MIB
_BURST_COPIES, _QUICK_COPIES, _BURST_SECONDS = 7, 3, 6e-3
_LATENCY_COPIES = 63  # the first few meet threads that have fallen asleep
_TOLERANCE = 0.01
_SECONDS, _QUICK_SECONDS = 2.6, 0.6
_MOST_ROUNDS = 12  # short copies follow the host's scheduler, and never settle

Key = tuple[str, Point]  # with the back end's name


@dataclass
class Times:
    """Seconds. Pageable memory is staged by the CPU, so only the host's clock sees all of it."""

    host: list[float] = field(default_factory=list)
    device: list[float] = field(default_factory=list)


def _time_once(point: Point, transfer: Transfer) -> Timing:
    pageable = point.method.memory == "pageable"
    if point.size > _SHORT_SIZE and not pageable:
        return transfer.time()
    began = time.perf_counter()
    transfer.run()
    host = time.perf_counter() - began
    return Timing(host if pageable else transfer.time().device, host)


def visit(point: Point, transfer: Transfer, copies: int = _BURST_COPIES) -> Timing:
    """The medians of a short burst. For pageable memory, `device` is the host's time too."""
    if point.size <= _SHORT_SIZE:
        transfer.run()  # other points ran in between, and took the caches and address mappings
    until = time.perf_counter() + _BURST_SECONDS
    burst = [_time_once(point, transfer)]
    while len(burst) < copies and time.perf_counter() < until:
        burst.append(_time_once(point, transfer))
    return Timing(*map(median, zip(*burst, strict=True)))


def sample(
    session: Session, transfers: Mapping[Key, Transfer], rounds: int | None
) -> dict[Key, Times]:
    """A count of `rounds` is one of single copies."""
    # Side by side, two back ends meet the same host.
    times = {key: Times() for key in sorted(transfers, key=lambda key: key[1].label)}
    if not times:
        return times
    seconds = _QUICK_SECONDS if session.quick else _SECONDS
    usual_copies = _QUICK_COPIES if session.quick else _BURST_COPIES
    first, began = next(iter(times)), time.perf_counter()

    def show_progress() -> None:
        done = len(times[first].host) / (rounds or MIN_SAMPLES)
        if not rounds:
            by_time = min(done, (time.perf_counter() - began) / seconds, 1)
            done = max(by_time, len(times[first].host) / _MOST_ROUNDS)
        session.progress(0.1 + 0.89 * done, "timing transfers")

    def take(key: Key) -> float:
        if key == first:
            show_progress()
        copies = _LATENCY_COPIES if key[1].size == TINY else usual_copies
        timing = session.guard.run(partial(visit, key[1], transfers[key], 1 if rounds else copies))
        times[key].host.append(timing.host)
        if key[1].method.memory != "pageable":
            times[key].device.append(timing.device)
        return timing.device

    rule = Stopping(_TOLERANCE, seconds / len(times), MIN_SAMPLES, _MOST_ROUNDS, warm_ups=0)
    timers = {f"{name} {point.label}": partial(take, (name, point)) for name, point in times}
    if rounds:
        rule = Stopping.exactly(rounds, warm_ups=0)
    session.sample_together(timers, rule, guarded=False)
    return times
