"""The vendors' shared libraries, such as cuBLAS and hipBLAS, through their C interfaces."""

import ctypes

from siliscope.devices import hsa, nvidia


class LibraryError(Exception):
    """One library failed, and the others go on. The text follows the library's name and a colon."""


def open_shared(name: str) -> ctypes.CDLL:
    is_rocms = "hip" in name or name == "rccl"
    try:
        if is_rocms:
            return ctypes.CDLL(str(hsa.rocm_library(f"lib{name}.so")))
        if name == "cuda":
            return ctypes.CDLL(nvidia.DRIVER_LIBRARY)
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return ctypes.CDLL(load_nvidia_dynamic_lib(name).abs_path)
    except (OSError, RuntimeError):
        remedy = f"ROCm's {name}" if is_rocms else "the extra cuda12 or cuda13"
        raise LibraryError(f"lib{name} cannot be loaded; install {remedy}") from None


def check_status(status: int, what: str) -> None:
    if status:
        raise LibraryError(f"{what} failed with status {status}")
