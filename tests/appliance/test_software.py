import re
import tomllib
from dataclasses import replace

import pytest
from packaging.utils import canonicalize_name

from bench.appliance.images import Recipe
from bench.appliance.software import DOCKERFILES, LOCKS, Software, affordable
from bench.errors import RequestError
from bench.paths import ROOT

SOFTWARE = Software.current()


def entries(name):
    lines = SOFTWARE.files[f"locks/{name}"].decode().splitlines()
    return [line for line in lines if not line.startswith(("#", "@"))]


@pytest.mark.parametrize("lock", LOCKS)
def test_every_package_has_its_hash_and_the_version_of_uv_lock(lock):
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    resolved = {(each["name"], each["version"]) for each in packages}
    for line in entries(f"{lock}.conda.txt"):
        assert re.fullmatch(r"https://conda\.anaconda\.org/conda-forge/\S+#[0-9a-f]{64}", line)
    assert entries(f"{lock}.pip.txt")
    for line in entries(f"{lock}.pip.txt"):
        name, version = re.fullmatch(r"(\S+)==(\S+) --hash=sha256:[0-9a-f]{64}", line).groups()
        assert (canonicalize_name(name), version) in resolved


@pytest.mark.parametrize("name", DOCKERFILES)
def test_a_dockerfile_has_an_exact_base_and_downloads_only_the_locked_installer(name):
    text = SOFTWARE.files[name].decode()
    assert re.search(r"ARG BASE=\S+:\d+\.\d+", text)
    locked = {line.partition("#")[0] for line in entries("installer.txt")}
    assert set(re.findall(r"https://\S+", text)) == locked


def test_the_tag_follows_the_content_and_a_change_of_code_leaves_the_lock():
    def changed(name):
        return replace(SOFTWARE, files=SOFTWARE.files | {name: b"changed"})

    tags = [
        Recipe(SOFTWARE, "cpu").tag,
        Recipe(SOFTWARE, "cpu", "debian:13.1").tag,
        Recipe(SOFTWARE, "cuda12").tag,
        Recipe(changed("bench/cli.py"), "cpu").tag,
    ]
    assert len(set(tags)) == 4
    assert Recipe(Software.current(), "cpu").tag == tags[0]
    assert changed("bench/cli.py").lock_hash("cpu") == SOFTWARE.lock_hash("cpu")
    assert changed("locks/cpu.pip.txt").lock_hash("cuda13") != SOFTWARE.lock_hash("cuda13")


def test_a_build_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(RequestError, match=r"2\.0 GB to download.*3\.0 GB is free"):
        affordable(2e9, 3e9, "")
