"""Launch shapes: the one that stands for each pattern, and those that race for the best."""

from collections.abc import Iterator
from dataclasses import replace

from bench.suites.fft.variant import WARP, Pattern, Precision, Variant, point_bytes

_BLOCK = 128


def shaped(n: int, precision: Precision, pattern: Pattern, points: int, width: int = 0) -> Variant:
    """With the smallest usual block that holds a signal. The usual access is one point wide."""
    threads = max(n // points, 1)
    # Interleaved, a block's signals lie side by side, and four of them fill a 32-byte sector.
    block = max(2 * _BLOCK, 4 * threads) if pattern == "interleaved" else max(_BLOCK, threads)
    return Variant(n, precision, pattern, points, block, width or point_bytes(precision))


def usual(n: int, precision: Precision, pattern: Pattern) -> Variant:
    """A rule, not a search, so that two runs measure the same kernels."""
    balanced = min(16, max(2, 2 ** ((n.bit_length() - 1) // 2)))
    points = {
        "strided": min(n, 64),
        "direct": balanced,
        "split": max(balanced, min(n, 4)),  # an access holds one part of two points
        "shuffle": min(64, max(min(balanced, 4), n // WARP)),
    }
    return shaped(n, precision, pattern, points.get(pattern, min(n, 16)))


def copies() -> list[Variant]:
    """Memory-only, these move one 16-byte word a thread, the fastest kind of copy found."""
    return [Variant(2, "complex64", "strided", 2, block, 16) for block in (256, 1024)]


def contenders(n: int, precision: Precision) -> Iterator[Variant]:
    yield replace(usual(n, precision, "padded"), width=16)
