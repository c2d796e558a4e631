"""The names that --arch takes."""

from typing import Literal

from bench.errors import RequestError, suggestion

Backend = Literal["cuda", "hip", "opencl", "cpu"]

NVIDIA = tuple(
    f"sm_{number}" for number in (70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121)
)
AMD = tuple(
    f"gfx{number}"
    for number in (908, "90a", 942, 950, 1030, 1100, 1101, 1102, 1150, 1151, 1200, 1201)
)
NAMES = ("auto", "cpu", "opencl", *NVIDIA, *AMD)

# The architectures whose kernels have run on a real card. Reports on any other say so.
VALIDATED = frozenset({"sm_90", "cpu"})


def parse(typed: str) -> str:
    name = typed.strip().lower()
    if name not in NAMES:
        raise RequestError(f"Unknown --arch {typed!r}. {suggestion(name, NAMES)}")
    return name


def backend_of(arch: str) -> Backend:
    if arch.startswith("sm_"):
        return "cuda"
    if arch.startswith("gfx"):
        return "hip"
    return "opencl" if arch == "opencl" else "cpu"


def cuda_major(arch: str, driver_major: int) -> int:
    """The newest toolkit that both the driver and the card take. CUDA 13 starts at sm_75."""
    return 13 if driver_major >= 13 and int(arch.removeprefix("sm_")) >= 75 else 12
