import os
import platform
import sys
from types import SimpleNamespace

import psutil
import pytest

from siliscope.devices import host
from siliscope.results.units import GIB

VERSION_1 = "5:memory:/slurm/job\n4:cpuset:/other\n3:cpu,cpuacct:/slurm/job\n0::/\n"


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """A host with 64 cores and 100 GiB free."""
    monkeypatch.setattr(host, "CGROUP", tmp_path)
    monkeypatch.setattr(host, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GIB))

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}".rstrip() + "\n")

    return write


def quota(folder, microseconds):
    return {f"{folder}/cpu.cfs_quota_us": microseconds, f"{folder}/cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, 64),
        ({"own": "0::/", "cpu.max": "max 100000"}, 64),
        ({"own": "0::/", "cpu.max": "250000 100000"}, 2),
        ({"own": "0::/", "cpu.max": "50000 100000"}, 1),
        ({"own": "0::/", "cpu.max": "9900000 100000"}, 64),
        ({"own": "0::/a/b:c", "a/cpu.max": "200000 50000", "a/b:c/cpu.max": "800000 100000"}, 4),
        ({"own": VERSION_1} | quota("cpu", 300000), 3),
        ({"own": VERSION_1} | quota("cpu", -1) | quota("cpu/slurm/job", 600000), 6),
    ],
)
def test_threads_follow_the_tightest_quota(cgroups, files, threads):
    cgroups(files)
    assert host.allowed_threads() == threads


def test_threads_follow_the_affinity(cgroups, monkeypatch):
    cgroups({"own": "0::/", "cpu.max": "800000 100000"})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {9, 3})
    assert (host.allowed_cores(), host.allowed_threads()) == ([3, 9], 2)


@pytest.mark.parametrize(
    ("files", "gibibytes"),
    [
        ({"own": "0::/", "memory.max": "max"}, 100),
        ({"own": "0::/a/b", "a/memory.max": 8 * GIB, "a/b/memory.max": "max"}, 8),
        ({"own": VERSION_1, "memory/memory.limit_in_bytes": 2**63 - 4096}, 100),
        ({"own": VERSION_1, "memory/slurm/job/memory.limit_in_bytes": 4 * GIB}, 4),
    ],
)
def test_memory_follows_the_tightest_limit(cgroups, files, gibibytes):
    cgroups(files)
    assert host.available_memory() == gibibytes * GIB


def test_only_load_on_the_allowed_cores_counts(monkeypatch):
    monkeypatch.setattr(host, "allowed_cores", lambda: [1, 2])
    monkeypatch.setattr(psutil, "cpu_percent", lambda **_: [100, 100, 50, 100])
    monkeypatch.setattr(host.time, "process_time", lambda: 0)
    assert host.other_load() == 1.5
    monkeypatch.setattr(host.time, "monotonic", iter([0, 0.1]).__next__)
    monkeypatch.setattr(host.time, "process_time", iter([0, 0.1]).__next__)
    found = host.other_load()
    monkeypatch.undo()
    assert found == 0.5  # a thread of our own is no other load


def test_a_kernels_suffix_is_not_recorded(monkeypatch):
    monkeypatch.setattr(host.platform, "release", lambda: "6.8.0-some-site")
    assert host.system().endswith(" 6.8.0")


@pytest.mark.parametrize(
    ("machine", "cpuinfo", "emulated"),
    [
        ("x86_64", {"model name": "AMD EPYC"}, False),
        ("aarch64", {"CPU implementer": "0x41"}, False),
        ("x86_64", {"CPU implementer": "0x61"}, True),
        ("x86_64", {"model name": "QEMU TCG CPU version 2.5+"}, True),
        ("x86_64", {"model name": "VirtualApple @ 2.50GHz"}, True),
    ],
)
def test_emulation_is_recognised(monkeypatch, machine, cpuinfo, emulated):
    monkeypatch.setattr(host, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.setattr(host.platform, "machine", lambda: machine)
    monkeypatch.setattr(host, "_cpuinfo", lambda: cpuinfo)
    assert host.is_emulated() == emulated


@pytest.mark.parametrize(
    ("parts", "name"),
    [
        (["0xd0c"], "Neoverse N1"),
        (["0xd4f", "0xd4f"], "Neoverse V2"),
        (["0xd08", "0xfff"], "Cortex A72 + ARM part 0xfff"),
    ],
)
def test_an_arm_cpu_is_named_by_its_parts(tmp_path, monkeypatch, request, parts, name):
    core = "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: {}\nCPU revision\t: 1\n\n"
    (tmp_path / "cpuinfo").write_text("".join(map(core.format, parts)))
    monkeypatch.setattr(host, "CPUINFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(sys, "platform", "linux")
    host._cores.cache_clear()
    request.addfinalizer(host._cores.cache_clear)
    assert (host.cpu_name(), host.cpu_vendor()) == (name, "ARM")
