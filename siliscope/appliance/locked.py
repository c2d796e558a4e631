"""The image's own lock, installed into a folder: pinned software with no engine and no root."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import msgspec
from filelock import SoftFileLease

from siliscope.appliance.software import MACHINES, Software, affordable, lock_file, lock_for
from siliscope.cli.errors import RequestError
from siliscope.cli.progress import Display
from siliscope.devices import discovery, nvidia
from siliscope.results import provenance
from siliscope.results.record import Image
from siliscope.system.locking import exclusive
from siliscope.system.paths import cache_folder, write_atomically

_LEASE_SECONDS = 180  # its holder renews it; NFS can take a minute to show that to other hosts


def lock_here(arch: str, device: int) -> str:
    card = discovery.find(arch, device)
    return lock_for(card.arch, nvidia.cuda_version()[0] if card.backend == "cuda" else 0)


def is_served() -> bool:
    return sys.platform == "linux" and platform.machine() in MACHINES


def environment(software: Software, lock: str, display: Display) -> tuple[Path, dict[str, str]]:
    """The locked Python, installed if need be, and the variables that the image would set."""
    if not is_served():
        raise RequestError("The locks are for Linux on x86-64 and Arm. Leave --locked out here.")
    software.require_lock(lock, platform.machine())
    prefix = cache_folder("environments") / prefix_name(software, lock, platform.machine())
    _install_once(software, lock, prefix, display)
    path = f"{prefix}/bin{os.pathsep}{os.environ.get('PATH', '')}"
    own = {"PATH": path, "PYTHONPATH": str(software.unpack())}
    return prefix / "bin/python3", os.environ | variables_of(software, lock, str(prefix)) | own


def prefix_name(software: Software, lock: str, machine: str = "x86_64") -> str:
    """Hosts of both kinds may share a home folder."""
    return f"{lock}-{software.lock_hash(lock)[:12]}-{machine}"


def variables_of(software: Software, lock: str, prefix: str) -> dict[str, str]:
    image = Image(lock=lock, lock_hash=software.lock_hash(lock))
    return {
        "CONDA_PREFIX": prefix,
        "OCL_ICD_VENDORS": f"{prefix}/etc/OpenCL/vendors",
        "PYTHONNOUSERSITE": "1",
        provenance.IMAGE_VARIABLE: msgspec.json.encode(image).decode(),
    }


def _install_once(software: Software, lock: str, prefix: Path, display: Display) -> None:
    complete, installing = prefix / ".complete", Path(f"{prefix}.installing")
    with ExitStack() as held:  # other runs, also of hosts that share the cache, may start at once
        if not held.enter_context(exclusive(Path(f"{prefix}.lock"))) and not complete.exists():
            held.enter_context(SoftFileLease(f"{prefix}.held", lease_duration=_LEASE_SECONDS))
        if complete.exists():
            return
        if installing.exists():
            shutil.rmtree(prefix, ignore_errors=True)
        elif prefix.exists():
            raise RequestError(f"{prefix} is in the way, and is not known to be ours. Move it.")
        installing.touch()
        _install(software, lock, prefix, display)
        complete.touch()
        installing.unlink()


def _install(software: Software, lock: str, prefix: Path, display: Display) -> None:
    free = shutil.disk_usage(prefix.parent).free
    download = software.download_bytes(lock, platform.machine())
    cost = affordable(download, free, "Set SILISCOPE_CACHE to a larger disk.")
    display.say(f"Installing the lock {lock} into {prefix}: {cost}.")
    downloads = fetch_installer(software, platform.machine())
    variables = os.environ | {"DOWNLOADS": str(downloads), "MICROMAMBA": str(downloads / "mamba")}
    for part in dict.fromkeys(["cpu", lock]):
        command = ["sh", str(software.unpack() / "locks/install.sh"), str(prefix), part]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise RequestError(
                f"{done.stderr[-1500:]}\nThe lock {part} did not install. "
                "Check that conda-forge and PyPI can be reached, and run again."
            )


def fetch_installer(software: Software, machine: str = "x86_64") -> Path:
    """install.sh checks these files' hashes before it runs anything of them."""
    listing = software.files[lock_file("installer", "", machine)]
    folder = cache_folder("installer") / provenance.digest({"": listing})[:12]
    for url in re.findall(r"^https://[^#]+", listing.decode(), re.MULTILINE):
        try:
            with urllib.request.urlopen(url, timeout=120) as response:
                content = response.read()
        except OSError as error:
            raise RequestError(f"Cannot download {url}: {error}. Check the network.") from None
        write_atomically(folder / url.rpartition("/")[2], content)
    with tarfile.open(next(folder.glob("micromamba-*.tar.bz2"))) as archive:
        program = archive.extractfile("bin/micromamba")
        write_atomically(folder / "mamba", program.read() if program else b"")
    (folder / "mamba").chmod(0o755)
    return folder
