"""What the study needs of a device, whichever interface drives it."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np

from bench.fft.resources import Resources
from bench.fft.variant import Precision, Variant, point_bytes

Buffer = Any
Enqueue = Callable[[], Any]
Part = Literal["whole", "memory", "arithmetic"]
PARTS: tuple[Part, ...] = ("whole", "memory", "arithmetic")
POISON = 0xFF  # a NaN in both precisions


def parts_of(variant: Variant) -> tuple[Part, ...]:
    """A recipe's passes reach memory themselves, so it has no halves to time apart."""
    return PARTS[:1] if variant.recipe else PARTS


@dataclass(frozen=True)
class Limits:
    block: int = 1024  # threads
    shared_bytes: int = 64 * 2**10  # of a block
    texture_bytes: int = 0
    doubles: bool = True
    native: bool = True  # CUDA or HIP: it has shuffles and register caps
    caps_resident: bool = False  # and prefetches
    wave: int = 32  # threads

    def allow(self, variant: Variant, size: int) -> bool:
        """Whether the variant can run here on `size` bytes of input."""
        return (
            variant.is_valid
            and variant.block <= self.block
            and variant.shared_bytes <= self.shared_bytes
            and (variant.loads != "texture" or size <= self.texture_bytes)
            and (variant.precision == "complex64" or self.doubles)
            and (self.native or not (variant.pattern == "shuffle" or variant.register_cap))
            and (self.caps_resident or variant == variant.build)
        )


@dataclass(frozen=True)
class Work:
    """The same kernel does the whole transform, its memory traffic alone or its arithmetic."""

    source: Buffer
    target: Buffer
    batch: int
    inverse: bool = False
    part: Part = "whole"
    spare_threads: int = 0  # launched beyond the batch

    def blocks(self, variant: Variant) -> int:
        return -(-self.batch // variant.signals) + -(-self.spare_threads // variant.block)

    def size(self, variant: Variant) -> int:
        """Bytes of input. The buffers may be larger, since all sizes share them."""
        return self.batch * variant.n * point_bytes(variant.precision)

    def scalars(self, precision: Precision) -> tuple[np.uint64, np.floating]:
        """The kernel's `batch` and `sign`."""
        sign = 0 if self.part == "memory" else -1 if self.inverse else 1
        real = np.float32 if precision == "complex64" else np.float64
        return np.uint64(0 if self.part == "arithmetic" else self.batch), real(sign)


class Engine(Protocol):
    """Offsets and sizes are in bytes. What cannot be built or started raises MeasurementError."""

    limits: Limits
    library: str | None  # the vendor's FFT
    cache_bytes: int
    largest_buffer: int  # of which the study holds two

    def compiling(self, variants: Iterable[Variant]) -> AbstractContextManager[None]:
        """Within it they are compiled ahead of use, where several can be compiled at once."""

    def allocate(self, size: int) -> Buffer: ...

    def write(self, buffer: Buffer, content: np.ndarray) -> None: ...

    def read(self, buffer: Buffer, size: int, offset: int = 0) -> np.ndarray: ...

    def poison(self, buffer: Buffer) -> None: ...

    def copier(self, source: Buffer, target: Buffer, size: int, offset: int = 0) -> Enqueue:
        """The runtime's own copy, from the source's start to the target's `offset`."""

    def launcher(self, variant: Variant, work: Work) -> Enqueue: ...

    def library_launcher(self, n: int, precision: Precision, work: Work) -> Enqueue: ...

    def resources(self, variant: Variant) -> Resources | None: ...

    def time(self, enqueue: Enqueue, repeats: int = 1) -> float: ...
