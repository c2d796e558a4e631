"""Timing transfers by the device's clock and the host's."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from bench.devices.timing import Stopping
from bench.results.stats import MIN_SAMPLES
from bench.results.units import MIB
from bench.suites.pcie.backend import Timing, Transfer
from bench.suites.pcie.methods import COMPARED_SIZE, Point
from bench.suites.session import Session

# Up to here the host's time comes from a copy of its own, free of the device's timer.
_SHORT_SIZE = 64 * MIB
_TOLERANCE = 0.01
_GROUP_SECONDS, _QUICK_GROUP_SECONDS = 1.5, 0.3


@dataclass
class Times:
    """Seconds. Pageable memory is staged by the CPU, so only the host's clock sees all of it."""

    host: list[float] = field(default_factory=list)
    device: list[float] = field(default_factory=list)


def time_once(point: Point, transfer: Transfer) -> Timing:
    """For pageable memory, `device` is the host's time too."""
    short = point.size <= _SHORT_SIZE
    if short:
        transfer.run()  # other points ran in between, and took the caches and address mappings
    elif point.method.memory != "pageable":
        return transfer.time()
    began = time.perf_counter()
    transfer.run()
    host = time.perf_counter() - began
    return Timing(host if point.method.memory == "pageable" else transfer.time().device, host)


def groups(points: list[Point]) -> Iterator[list[Point]]:
    short = [point for point in points if point.size <= COMPARED_SIZE]
    yield from filter(None, [short, [point for point in points if point not in short]])


def sample(
    session: Session,
    backend: str,
    transfers: Mapping[Point, Transfer],
    rounds: int | None,
    advance: Callable[[float], None],
) -> dict[Point, Times]:
    times = {point: Times() for point in transfers}

    def timer(point: Point) -> Callable[[], float]:
        def visit() -> float:
            timing = time_once(point, transfers[point])
            times[point].host.append(timing.host)
            if point.method.memory != "pageable":
                times[point].device.append(timing.device)
            advance(0)
            return timing.device

        return visit

    seconds = (_QUICK_GROUP_SECONDS if session.quick else _GROUP_SECONDS) / len(transfers)
    rule = Stopping(_TOLERANCE, seconds, MIN_SAMPLES, warm_ups=0)
    timers = {f"{backend} {point.label}": timer(point) for point in transfers}
    session.sample_together(timers, Stopping.exactly(rounds, warm_ups=0) if rounds else rule)
    return times
