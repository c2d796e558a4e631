"""What the suite measures."""

from bench.fft.variant import PRECISIONS
from siliscope.results.declarations import Declarations, Quantity
from siliscope.results.record import Params

_KERNEL = ("study", "precision", "pattern", "loads", "width", "twiddles", "points", "register_cap")

THROUGHPUT = Quantity(
    "throughput", "FFT rate", "FLOP/s", "card", "median", "higher", 0.08, family=_KERNEL
)
BANDWIDTH = THROUGHPUT.but(name="bandwidth", title="FFT bandwidth", unit="B/s", tolerance=0.05)
_RATIO = THROUGHPUT.but(unit="1", interval="propagated", tolerance=0.1)
SHARE_OF_COPY = _RATIO.but(name="share_of_copy", title="FFT against a copy")
RATIO_TO_LIBRARY = _RATIO.but(name="ratio_to_library", title="FFT against the vendor's")
MEMORY_ONLY = BANDWIDTH.but(name="memory_only_bandwidth", title="FFT's traffic alone")
ARITHMETIC_ONLY = THROUGHPUT.but(name="arithmetic_only_throughput", title="FFT's arithmetic alone")
_TIMED = (THROUGHPUT, BANDWIDTH, SHARE_OF_COPY, RATIO_TO_LIBRARY, MEMORY_ONLY, ARITHMETIC_ONLY)

REGISTERS = Quantity("registers", "Registers of a thread", "1", "software", "exact", family=_KERNEL)
SPILL_BYTES = REGISTERS.but(name="spill_bytes", title="Spills", unit="B", better="lower")
OCCUPANCY = REGISTERS.but(name="occupancy", title="Occupancy")
BATCH = Quantity("batch", "Signals in a batch", "1", "software", "exact", family=("precision",))

OF_A_KERNEL = (*_TIMED, REGISTERS, SPILL_BYTES, OCCUPANCY)
_BEST: Params = {"study": "best", "precision": "complex64", "n": 64}

DECLARED = Declarations(
    quantities=(
        *OF_A_KERNEL,
        BATCH,
        *(each.on_host(tolerance=0.15, neighbours=1.2, revision=1) for each in _TIMED),
    ),
    headlines=(
        *(
            RATIO_TO_LIBRARY.headline(
                f"FFT / vendor's, {each}", "gpu", {"study": "mean", "precision": each}
            )
            for each in PRECISIONS
        ),
        THROUGHPUT.headline("FFT, N=64", "gpu", _BEST),
        SHARE_OF_COPY.headline("FFT / copy, N=64", "gpu", _BEST),
        THROUGHPUT.headline("FFT, N=64", "host", _BEST),
        SHARE_OF_COPY.headline("FFT / copy, N=64", "host", _BEST),
    ),
)
