"""The host: its CPU, what this process may use of it, and what else runs there."""

import os
import platform
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import psutil

from siliscope.results.record import Device

CGROUP = Path("/sys/fs/cgroup")
CPUINFO = Path("/proc/cpuinfo")
OWN_CGROUPS = Path("/proc/self/cgroup")


def read_text(path: Path | str) -> str | None:
    """A file of /sys or /proc, which may be absent or closed to this user."""
    try:
        return Path(path).read_text().strip()
    except OSError:
        return None


@cache
def _cores() -> list[dict[str, str]]:
    return [_fields(core) for core in (read_text(CPUINFO) or "").split("\n\n")]


def _fields(text: str) -> dict[str, str]:
    lines = (line.partition(":") for line in text.splitlines())
    return {name.strip(): value.strip() for name, _, value in lines}


def _cpuinfo() -> dict[str, str]:
    return _cores()[0]


def _arm_cores() -> list[tuple[str, str]]:
    """The implementer and part of each kind of core. Arm's cores tell no name."""
    if platform.machine() != "aarch64":
        return []
    return sorted({(c["CPU implementer"], c["CPU part"]) for c in _cores() if "CPU part" in c})


def _arm_vendor(implementer: str) -> str:
    from archspec.cpu.schema import TARGETS_JSON

    return str(TARGETS_JSON["conversions"]["arm_vendors"].get(implementer, implementer))


def _arm_name(implementer: str, part: str) -> str:
    from archspec.cpu import TARGETS

    vendor = _arm_vendor(implementer)
    for name, target in TARGETS.items():
        if (target.vendor, target.cpu_part) == (vendor, part):
            words = name.split("_")
            return " ".join(word.title() if word.isalpha() else word.upper() for word in words)
    return f"{vendor} part {part}"


def _sysctl(name: str) -> str:
    return subprocess.run(["sysctl", "-n", name], capture_output=True, text=True).stdout.strip()


def cpu_name() -> str:
    if sys.platform == "darwin":
        return _sysctl("machdep.cpu.brand_string")
    if sys.platform == "win32":
        import winreg

        path = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
            return str(winreg.QueryValueEx(key, "ProcessorNameString")[0]).strip()
    if cores := _arm_cores():
        return " + ".join(_arm_name(*core) for core in cores)
    return _cpuinfo().get("model name") or platform.processor() or platform.machine()


def cpu_vendor() -> str:
    if cores := _arm_cores():
        return _arm_vendor(cores[0][0])
    vendor = _cpuinfo().get("vendor_id", "")
    return {"GenuineIntel": "Intel", "AuthenticAMD": "AMD"}.get(vendor, vendor)


def allowed_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def _own_cgroups(controller: str = "") -> list[Path]:
    """This process's cgroup and those above it, which bind too. Version 2 names no controller."""
    lines = (line.split(":", 2) for line in (read_text(OWN_CGROUPS) or "").splitlines())
    own = Path(next((path[1:] for _, names, path in lines if controller in names.split(",")), ""))
    return [CGROUP / controller / each for each in (own, *own.parents)]


def cpu_quota() -> float | None:
    """How many cores' worth of time the cgroup allows."""
    limits = [(read_text(group / "cpu.max") or "max 1").split() for group in _own_cgroups()]
    for group in _own_cgroups("cpu"):
        limits.append([read_text(group / f"cpu.cfs_{n}_us") or "-1" for n in ("quota", "period")])
    return min((int(q) / int(period) for q, period in limits if q.isdigit()), default=None)


def allowed_threads() -> int:
    cores = len(allowed_cores())
    return max(1, min(cores, int(cpu_quota() or cores)))


def available_memory() -> int:
    files = [group / "memory.max" for group in _own_cgroups()]
    files += [group / "memory.limit_in_bytes" for group in _own_cgroups("memory")]
    binding = [int(limit) for limit in map(read_text, files) if limit and limit.isdigit()]
    return int(min([psutil.virtual_memory().available, *binding]))


def describe() -> Device:
    identity = {"family": "cpu family", "model": "model", "stepping": "stepping"}
    return Device(
        id="cpu",
        name=cpu_name(),
        vendor=cpu_vendor(),
        arch=platform.machine(),
        memory_bytes=psutil.virtual_memory().total,
        details={"logical_cores": os.cpu_count() or 1, "allowed_threads": allowed_threads()}
        | {name: _cpuinfo()[key] for name, key in identity.items() if key in _cpuinfo()},
    )


def system() -> str:
    # A kernel's suffix can name its builder or the site that it was built for.
    return f"{platform.system()} {platform.release().split('-')[0]}"


def governor() -> str | None:
    return read_text(f"/sys/devices/system/cpu/cpu{allowed_cores()[0]}/cpufreq/scaling_governor")


def in_virtual_machine() -> bool:
    return "hypervisor" in _cpuinfo().get("flags", "").split()


def in_container() -> bool:
    marks = Path("/.dockerenv"), Path("/run/.containerenv"), Path("/run/systemd/container")
    return any(each.exists() for each in marks) or "APPTAINER_CONTAINER" in os.environ


def virtualisation() -> str | None:
    layers = {"virtual machine": in_virtual_machine(), "container": in_container()}
    return ", ".join(layer for layer, present in layers.items() if present) or None


def is_emulated() -> bool:
    """Whether instructions are translated, by Rosetta or QEMU, rather than run."""
    if sys.platform == "darwin":
        return _sysctl("sysctl.proc_translated") == "1"
    translated_x86 = platform.machine() == "x86_64" and "CPU implementer" in _cpuinfo()
    return translated_x86 or "QEMU TCG" in cpu_name() or "VirtualApple" in cpu_name()


def other_load() -> float:
    """How many of the allowed cores other programs keep busy now."""
    began, own = time.monotonic(), time.process_time()
    busy = psutil.cpu_percent(interval=0.1, percpu=True)
    ours = (time.process_time() - own) / (time.monotonic() - began)
    every = sum(busy[core] for core in allowed_cores() if core < len(busy)) / 100
    return round(max(every - ours, 0), 1)
