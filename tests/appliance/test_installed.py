"""Outside the checkout: from a wheel, from a git URL, and from the lock."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from bench.appliance.software import Software
from bench.results import catalogue, store
from bench.results.fleet.formats import Index
from tests.appliance import servers
from tests.project import IDENTITY, ROOT, Project

pytestmark = pytest.mark.extended

UV = shutil.which("uv", path=ROOT / ".tools/bin") or "uv"
DESCRIBE = """
import json
from bench.appliance.software import Software
from bench.results import catalogue
software = Software.current()
print(json.dumps([sorted(software.files), software.source_hash, list(catalogue.folders())]))
"""


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_package_ships_all_that_a_build_needs_and_measures(tmp_path, way):
    servers.require(UV)
    clone, target = tmp_path / "clone", tmp_path / "target"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__", "build"))
    for command in (["init"], ["add", "-A"], [*IDENTITY, "commit", "-m", "A step"]):
        call("git", *command, cwd=clone)
    package = f"git+{clone.as_uri()}"
    if way == "wheel":
        call(UV, "build", "--wheel", f"--python={sys.executable}", cwd=clone)
        (package,) = clone.glob("dist/*.whl")
    call(
        UV, "pip", "install", "--no-deps", f"--python={sys.executable}", "--target", target, package
    )
    commit = call("git", "rev-parse", "HEAD", cwd=clone).strip()
    shutil.rmtree(clone)

    search_path = os.pathsep.join([str(target), sysconfig.get_path("purelib")])
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": search_path}}
    here = Software.current()
    shipped = json.loads(call(sys.executable, "-S", "-c", DESCRIBE, **outside))
    assert shipped == [sorted(here.files), here.source_hash, list(catalogue.folders())]
    flags = "--native", "--arch=cpu", "--suites=pcie", "--quick", "--out=run"
    call(target / "bin/siliscope", "run", *flags, **outside)
    assert store.load(tmp_path / "run").environment.commit == commit


def test_a_host_with_no_engine_installs_the_lock_and_a_locked_run_shares_it(tmp_path):
    project = Project(tmp_path / "project")
    cache = project.variables["SILISCOPE_CACHE"]
    with servers.sshd(tmp_path / "ssh", project, cache=cache) as port:
        project.write("hosts", f"127.0.0.1:{port}")
        done = project.invoke("fleet", "--hosts=hosts", "--native", "--arch=cpu", "--out=fleet")
    assert done.returncode == 0, done.stderr
    (node,) = store.read(project.folder / "fleet/fleet.json", Index).nodes
    remote = store.load(project.folder / "fleet/nodes" / node.folder / "device-0")

    done = project.invoke("run", "--native", "--locked", "--arch=cpu", "--out=run")
    assert done.returncode == 0, done.stderr
    assert "Installing" not in done.stderr
    local = store.load(project.folder / "run").environment
    assert local.image == remote.environment.image
    assert local.image.lock_hash == Software.current().lock_hash("cpu")
    assert local.software["python"].startswith("3.12.")
    shutil.rmtree(cache)
