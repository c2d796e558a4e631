"""A kernel's registers and spills, from its compiler's log, and the occupancy that they allow."""

import re
from dataclasses import dataclass

from bench.errors import MeasurementError


@dataclass(frozen=True)
class Resources:
    registers: int  # of a thread
    spill_bytes: int  # of a thread
    occupancy: float  # resident threads, as a share of the most that the hardware holds


def _number(pattern: str, log: str) -> int:
    if not (found := re.search(pattern, log)):
        raise MeasurementError(f"the compiler's log has no line like {pattern!r}")
    return int(found[1])


def from_ptxas(log: str, occupancy: float) -> Resources:
    return Resources(
        _number(r"Used (\d+) registers", log), _number(r"(\d+) bytes spill stores", log), occupancy
    )


def from_amd_remarks(log: str, arch: str, block: int, shared_bytes: int) -> Resources:
    """The compiler counts the waves that registers allow; it does not see the dynamic tile."""
    # CDNA: 4 SIMDs with waves of 64 share 64 KiB. RDNA: 4 SIMDs with waves of 32 share 128 KiB.
    is_cdna = arch.startswith("gfx9")
    wave, tile_room = (64, 64 * 2**10) if is_cdna else (32, 128 * 2**10)
    tile_room = 160 * 2**10 if arch == "gfx950" else tile_room
    most_waves = 4 * (10 if arch == "gfx908" else 8 if is_cdna else 16)
    block_waves = -(-block // wave)
    blocks = 4 * _number(r"Occupancy \[waves/SIMD\]: (\d+)", log) // block_waves
    if shared_bytes:
        blocks = min(blocks, tile_room // shared_bytes)
    return Resources(
        sum(map(int, re.findall(r" [AV]GPRs: (\d+)", log))),
        _number(r"ScratchSize \[bytes/lane\]: (\d+)", log),
        blocks * block_waves / most_waves,
    )
