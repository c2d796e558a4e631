"""Which methods run at which sizes, and the buffers that they need."""

from collections.abc import Callable, Iterable

from bench.pcie.backend import Backend
from bench.pcie.methods import METHODS, Method, Place, Point
from bench.pcie.options import Options, parse_sizes
from siliscope.cli.errors import RequestError
from siliscope.results.units import KIB, quantity

TINY = 4
_QUICK_SIZES = "1M,10M,100M"
# A link, and a memcpy, show nothing new beyond these.
_USUAL_SIZES, _ZERO_COPY_SIZES = "512K,1M,10M,100M,1G", "512K,1M,10M,100M"
# Below the sizes asked for, these show the fixed cost and the climb towards the peak.
SMALL_SIZES = (TINY, *(n * KIB for n in (1, 4, 16, 32, 64, 128, 256)))


def wanted_sizes(options: Options, quick: bool, zero_copy: bool) -> list[int]:
    if options.sizes is not None:
        return parse_sizes(options.sizes)
    if quick:
        return parse_sizes(_QUICK_SIZES)
    return parse_sizes(_ZERO_COPY_SIZES if zero_copy else _USUAL_SIZES)


def fitting_sizes(
    sizes: list[int], backend: Backend, host_bytes: int, note: Callable[[str], None]
) -> list[int]:
    # Two back ends pin a buffer each; a zero-copy device's buffers are the host's too.
    share, divisor = ("a fifth", 5) if backend.zero_copy else ("a third", 3)
    limits = {
        "a quarter of the device's memory": backend.memory_bytes // 4,
        "the device's allocation limit": backend.largest_allocation,
        f"{share} of the host's free memory": host_bytes // divisor,
    }
    fitting = [size for size in sizes if size <= min(limits.values())]
    for size in sizes:
        if exceeded := next((name for name, limit in limits.items() if size > limit), None):
            note(
                f"Skipped {quantity(size, 'B')} through {backend.name}: it is over {exceeded} "
                f"({quantity(limits[exceeded], 'B')})."
            )
    if not fitting:
        largest = quantity(min(limits.values()), "B")
        raise RequestError(f"No size fits this device. Ask for sizes up to {largest}.")
    return fitting


def points(sizes: list[int], direction: str, backend: Backend) -> list[Point]:
    return [
        Point(method, size)
        for method in METHODS
        if direction in ("both", method.direction)
        and all(place.kind in backend.kinds for place in method.places)
        for size in _sizes_of(method, sizes, backend.memory_bytes)
    ]


def _sizes_of(method: Method, sizes: list[int], memory_bytes: int) -> list[int]:
    capped = {min(size, method.largest or size) for size in sizes}
    if method.direction == "dev2dev":  # its second buffer must fit too, for both back ends
        return [min(max(capped), 1 << (memory_bytes // 8).bit_length() - 1)]
    return sorted(capped if method.direction == "duplex" else {*SMALL_SIZES, *capped})


def buffer_sizes(planned: Iterable[Point]) -> dict[Place, int]:
    sizes: dict[Place, int] = {}
    for point in planned:
        for place in point.method.places:
            sizes[place] = max(sizes.get(place, 0), point.size)
    return sizes
