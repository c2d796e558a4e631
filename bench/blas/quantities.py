"""What the suite measures."""

from siliscope.results.declarations import Declarations, Quantity
from siliscope.results.record import Params

_CURVE = ("routine", "library", "threads")
_ON_HOST = {"tolerance": 0.15, "neighbours": 1.2}
# Such a call's speed follows the addresses that a process happens to get.
_TINY = {"n": list(range(1, 33))}
# On a GPU such a call takes as long as its launch, which the host has a part in.
_BOUND_BY_LAUNCHES = (
    {"n": [16, 32, 64, 128]},
    {"routine": ["DAXPY", "DASUM"], "n": [2**10, 2**14, 2**18]},
)

RATE = Quantity("rate", "BLAS rate", "FLOP/s", "card", "median", "higher", 0.08, family=_CURVE)
PEAK = RATE.but(name="peak", title="Peak arithmetic", family=("precision", "units"))
CPU_PEAK = PEAK.on_host(**_ON_HOST, interval="range", noise_only_slows=True, revision=1)
# Power also follows the chip and its temperature.
POWER = Quantity("power", "Power", "W", "card", "mean", "lower", 0.25, family=_CURVE)
IDLE_POWER = POWER.but(name="idle_power", title="Power at rest", family=())
ENERGY = POWER.but(name="energy", title="Energy of a call", unit="J")
EFFICIENCY = POWER.but(name="efficiency", title="Efficiency", unit="FLOP/J", better="higher")
_OF_ENERGY = (POWER, IDLE_POWER, ENERGY, EFFICIENCY)

CPU_HEADLINE_ORDER, GPU_HEADLINE_ORDER = 1024, 8192
_ON_GPU: Params = {"routine": "DGEMM", **dict.fromkeys("mnk", GPU_HEADLINE_ORDER)}
_ON_CPU: Params = {
    "routine": "DGEMM",
    "library": "openblas",
    **dict.fromkeys("mnk", CPU_HEADLINE_ORDER),
}

DECLARED = Declarations(
    quantities=(
        RATE,
        *(RATE.but(where=sizes, tolerance=0.15) for sizes in _BOUND_BY_LAUNCHES),
        PEAK,
        *_OF_ENERGY,
        RATE.on_host(**_ON_HOST, noise_only_slows=True),
        RATE.on_host(**_ON_HOST, where=_TINY),
        CPU_PEAK,
        *(each.on_host(**_ON_HOST) for each in _OF_ENERGY),
    ),
    headlines=(
        RATE.headline("CPU DGEMM", "host", _ON_CPU, at_most="threads"),
        RATE.headline("GPU DGEMM", "gpu", _ON_GPU),
        EFFICIENCY.headline("CPU DGEMM efficiency", "host", _ON_CPU, at_most="threads"),
        EFFICIENCY.headline("GPU DGEMM efficiency", "gpu", _ON_GPU),
    ),
)
