"""The shared libraries and Python packages that a suite's processes loaded."""

import hashlib
import importlib.metadata
import json
import os
import re
import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from inspect import getattr_static
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

from siliscope.cli.errors import RequestError
from siliscope.devices.host import read_text
from siliscope.results.record import Library
from siliscope.system.paths import cache_folder, write_atomically

LIBRARY_FILE = re.compile(r"lib[^/]*\.so(\.[^/ ]+)?")
_MAPPED = re.compile(rf" (/.*/{LIBRARY_FILE.pattern})$", re.MULTILINE)
_Owner = tuple[str, str]  # a package, as in "pypi:numpy", and its version

_noted: set[str] = set()


def note(pid: int) -> None:
    """Count what a child process has loaded. Call it before the child ends. Linux only."""
    maps = read_text(f"/proc/{pid}/maps") or ""
    _noted.update(match[1] for match in _MAPPED.finditer(maps))


def files_in_use() -> list[bytes]:
    """The libraries of this process and of the noted ones, and a file of each Python package."""
    note(os.getpid())
    return [os.fsencode(each) for each in (*_noted, *_imported())]


def describe(used: Iterable[bytes]) -> tuple[list[Library], dict[str, str]]:
    """The libraries among the files, and the packages of all. Slow where nothing is cached."""
    compiled_here = cache_folder("blas").resolve()
    every = set(map(_resolved, used))
    files = sorted(
        each
        for each in every
        if LIBRARY_FILE.fullmatch(each.name) and each.exists() and compiled_here not in each.parents
    )
    with ThreadPoolExecutor() as pool:
        libraries = pool.map(_known_or_hashed, files)
        owners = dict(_of_wheels(every)) | dict(_of_conda(files))
    found = dict(zip(files, libraries, strict=True))
    _complete({file: each for file, each in found.items() if not each.is_cached}, owners)
    packages = dict(owners.values())
    listed = []
    for file, each in found.items():
        package, version = owners.get(file) or each.system_package or (None, None)
        if package and version:
            packages[package] = version
        in_name = file.name.partition(".so.")[2] or None
        listed.append(
            Library(name=file.name, sha256=each.sha256, version=version or in_name, package=package)
        )
    packages.pop("pypi:siliscope", None)
    return listed, dict(sorted(packages.items()))


@cache
def _resolved(file: bytes) -> Path:
    return Path(os.fsdecode(file)).resolve()


class _File(msgspec.Struct):
    """What is slow to learn of a file: CUDA's libraries come to gigabytes."""

    sha256: str
    system_package: _Owner | None = None
    is_cached: bool = False


def _cache_of(file: Path) -> Path:
    status = file.stat()
    state = file, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return cache_folder("libraries") / hashlib.sha256(repr(state).encode()).hexdigest()[:32]


def _known_or_hashed(file: Path) -> _File:
    if (cached := _cache_of(file)).exists():
        return msgspec.json.decode(cached.read_bytes(), type=_File)
    return _File(sha256_of(file))


def _complete(new: dict[Path, _File], owners: Collection[Path]) -> None:
    of_system = _of_debian([file for file in new if file not in owners])
    for file, each in new.items():
        each.system_package, each.is_cached = of_system.get(file), True
        with suppress(RequestError):  # a full cache must not cost a finished run
            write_atomically(_cache_of(file), msgspec.json.encode(each))


def sha256_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _imported() -> Iterator[str]:
    """Packages such as `cuda.pathfinder` share their first name. A lazy module stays unloaded."""
    for name, module in list(sys.modules.items()):
        if name.count(".") < 2 and isinstance(file := getattr_static(module, "__file__", 0), str):
            yield file


def _of_wheels(files: Collection[Path]) -> Iterator[tuple[Path, _Owner]]:
    relative: dict[Path, dict[str, Path]] = {}
    for wheel in importlib.metadata.distributions():
        root = Path(str(wheel.locate_file(""))).resolve()
        if root not in relative:
            relative[root] = {Path(os.path.relpath(file, root)).as_posix(): file for file in files}
        listed = {line.partition(",")[0] for line in (wheel.read_text("RECORD") or "").splitlines()}
        if held := listed & relative[root].keys():
            owner = f"pypi:{canonicalize_name(wheel.name)}", wheel.version
            yield from ((relative[root][name], owner) for name in held)


def _of_conda(files: Collection[Path]) -> Iterator[tuple[Path, _Owner]]:
    for prefix in {folder for file in files for folder in file.parents}:
        for entry in prefix.glob("conda-meta/*.json"):
            package = json.loads(entry.read_bytes())
            owner = f"conda:{package['name']}", f"{package['version']}={package['build']}"
            listed = set(package.get("files", ()))
            for file in files:
                if prefix in file.parents and file.relative_to(prefix).as_posix() in listed:
                    yield file, owner


def _of_debian(files: list[Path]) -> dict[Path, _Owner]:
    # dpkg may know a file of /usr/lib as one of /lib.
    names = {name: file for file in files for name in (str(file), str(file).removeprefix("/usr"))}
    listed = re.findall(r"^([^\s,]+): (/.*)$", _dpkg("--search", names), re.MULTILINE)
    holders = {package for package, _ in listed}
    shown = _dpkg("--show", holders, "--showformat=${binary:Package} ${Version}\n")
    versions = dict(line.split() for line in shown.splitlines())
    return {
        names[name]: (f"deb:{package.partition(':')[0]}", versions[package])
        for package, name in listed
        if name in names and package in versions
    }


def _dpkg(action: str, subjects: Collection[str], *flags: str) -> str:
    if not subjects:
        return ""
    try:
        command = ["dpkg-query", *flags, action, *subjects]
        # Out of Ctrl-C's reach, or its silence would be cached as the answer.
        done = subprocess.run(command, capture_output=True, text=True, start_new_session=True)
        return done.stdout
    except FileNotFoundError:
        return ""
