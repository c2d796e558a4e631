"""PyPI's build of PoCL on a CPU newer than its LLVM 14, such as Zen 5.

LLVM calls such a CPU "generic", which Clang then refuses as a target. Later PoCLs choose a target
by the CPU's features. This one has no setting for it, so the name is replaced in its device.
"""

import ctypes
from typing import Any

_THAT_BUILD = "OpenCL 3.0 PoCL 3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6, SLEEF, DISTRO"
_TARGET_OFFSET = 0x280  # of llvm_cpu in that build's _cl_device_id
_TARGETS = {16: b"skylake-avx512", 8: b"haswell"}  # by the floats in a vector


def ensure_target(device: Any) -> str | None:
    """The target that stands in for the CPU's own, if it needs one."""
    if not (
        device.platform.version.startswith(_THAT_BUILD) and device.version.endswith("-generic")
    ):
        return None
    target = _TARGETS.get(device.native_vector_width_float, b"x86-64")
    ctypes.c_char_p.from_address(device.int_ptr + _TARGET_OFFSET).value = target
    return target.decode()
