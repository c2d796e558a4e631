"""On a file system that has no locks."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from siliscope.appliance import locked
from siliscope.appliance.fleet import through_shell
from siliscope.system import locking
from tests.appliance.servers import script

fcntl = pytest.importorskip("fcntl")


def refuse_locks(monkeypatch, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refuse)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("number", [524, 37])
def test_a_claim_and_an_installation_go_on(tmp_path, monkeypatch, number):
    refuse_locks(monkeypatch, number)
    monkeypatch.setattr(locked, "_install", lambda _, __, prefix, ___: prefix.mkdir())
    with locking.claimed(tmp_path / "out"), locking.exclusive(tmp_path / "kernel") as has_lock:
        locked._install_once(None, "cpu", tmp_path / "env", None)
    assert not has_lock
    assert (tmp_path / "env/.complete").exists()


@pytest.mark.extended
def test_a_slow_installation_is_waited_for_and_not_deleted(tmp_path, monkeypatch):
    refuse_locks(monkeypatch, 37)
    installed = []

    def install(_, __, prefix, ___):
        prefix.mkdir()
        installed.append(prefix)
        time.sleep(4)

    monkeypatch.setattr(locked, "_install", install)
    monkeypatch.setattr(locked, "_LEASE_SECONDS", 3)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: locked._install_once(None, "cpu", tmp_path / "env", None), "ab"))
    assert len(installed) == 1
    assert (tmp_path / "env/.complete").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="a fleet's nodes run Linux")
def test_a_nodes_steps_go_on_and_still_take_turns(tmp_path):
    script(tmp_path / "flock", "#!/bin/sh\necho 'flock: Unknown error 524' >&2; exit 65\n")
    variables = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    command = ["sh", through_shell._SCRIPT, "measure", tmp_path, "", "", "sh", "-c"]
    work = f"echo in >>{tmp_path}/log; sleep 0.3; echo out >>{tmp_path}/log"
    both = [subprocess.Popen([*command, work], env=variables) for _ in range(2)]
    assert [each.wait(30) for each in both] == [0, 0]
    assert Path(tmp_path, "log").read_text().split() == ["in", "out", "in", "out"]
    assert not (tmp_path / "busy.held").exists()
