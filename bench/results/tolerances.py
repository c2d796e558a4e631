"""How far a metric moves between sound runs on like hardware. Its interval does not cover that:
it is the noise within one run, blind to another card, another placement in memory, another minute.

`python -m benchmarks.run_spread` shows the spread that these were taken from.
"""

from dataclasses import dataclass
from typing import Literal

from bench.results.record import Fact, Metric

Side = Literal["GPU", "host"]
SIDES: tuple[Side, ...] = ("GPU", "host")


@dataclass(frozen=True)
class Tolerance:
    share: float
    floor: float = 0.0  # in the metric's unit, for values near zero


_GPU = {
    "B": Tolerance(0.05),
    "B/s": Tolerance(0.05),
    "cycles": Tolerance(0.08, 3),
    "FLOP/s": Tolerance(0.08),
    "W": Tolerance(0.25),
    "J": Tolerance(0.25),
    "FLOP/J": Tolerance(0.25),
}
_HOST = {"cycles": Tolerance(0.10, 0.05), "B": Tolerance(0.25)}
_OTHERWISE = {"GPU": Tolerance(0.10), "host": Tolerance(0.15)}
# Exact, and yet not the same on every sound card of a model.
_FOLLOWING_SOFTWARE = {
    *(("topology", name) for name in ("persisting_l2", "asic_revision", "shared_reserved")),
    *(("fft", name) for name in ("registers", "spill_bytes", "occupancy")),
}


def side_of(entry: Metric | Fact) -> Side:
    """Transfers depend on the host's memory and slot more than on the card."""
    crosses_the_link = entry.suite == "pcie" and entry.params.get("direction") != "dev2dev"
    return "host" if entry.device == "cpu" or crosses_the_link else "GPU"


def follows_software(metric: Metric) -> bool:
    return (metric.suite, metric.name) in _FOLLOWING_SOFTWARE


def neighbours_share(metric: Metric) -> float:
    """How far the other guests of a virtual machine's host, which it cannot see, move a metric.

    They share its cores, caches and memory. Chains of dependent loads or instructions feel little.
    """
    chained = metric.suite == "cpu" or (metric.suite == "topology" and metric.unit != "B/s")
    if side_of(metric) == "GPU" or metric.kind == "exact" or chained:
        return 0.0
    return 1.2 if metric.device == "cpu" else 0.6


def tolerance_of(metric: Metric) -> Tolerance:
    if metric.kind == "exact":
        is_memory = (metric.name, metric.params.get("cache")) == ("size", "main")
        return Tolerance(0.02 if is_memory else 0)  # each driver keeps another amount for itself
    side = side_of(metric)
    return (_GPU if side == "GPU" else _HOST).get(metric.unit, _OTHERWISE[side])
