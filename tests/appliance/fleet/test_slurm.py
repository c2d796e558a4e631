"""Against a real Slurm on loopback: a controller, two nodes, and a third that never comes up."""

import os
import secrets
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from bench.results import store
from bench.results.fleet.formats import Index
from tests.appliance.servers import daemon, free_port, require
from tests.project import eventually, finish

pytestmark = pytest.mark.extended

CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]}
NodeName=n3 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[3]} State=DOWN
PartitionName=cpus Nodes=n[1-3] Default=YES
"""


@pytest.fixture
def slurm(project):
    """Runs a command of Slurm's."""
    require("slurmctld", "slurmd", "munged")
    if os.geteuid():
        pytest.skip("Slurm's daemons need root")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        host, ports = socket.gethostname().partition(".")[0], [free_port() for _ in range(4)]
        (folder / "slurm.conf").write_text(CONFIG.format(host=host, ports=ports, folder=folder))
        (folder / "munge.key").write_bytes(secrets.token_bytes(64))
        (folder / "munge.key").chmod(0o600)
        project.variables["SLURM_CONF"] = str(folder / "slurm.conf")

        def ask(*command):
            done = subprocess.run(command, env=project.variables, capture_output=True, text=True)
            return done.stdout.split()

        places = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        stack.enter_context(daemon("munged", "-Ff", f"--socket={folder}/munge.socket", *places))
        eventually((folder / "munge.socket").exists, 20)
        for command in (["slurmctld"], ["slurmd", "-N", "n1"], ["slurmd", "-N", "n2"]):
            stack.enter_context(daemon(*command, "-D", env=project.variables))
        eventually(lambda: ask("sinfo", "-hN", "-t", "idle", "-o", "%T") == ["idle"] * 2, 60)
        yield ask
        ask("scancel", "--me")


def states(project):
    nodes = store.read(project.folder / "fleet/fleet.json", Index).nodes
    return {node.name: node.state for node in nodes}


def test_a_cancelled_job_is_reported_and_resumed(project, slurm):
    project.write("slow.toml", "[second]\nseconds = 600")
    flags = "fleet", "--slurm", "--partition=cpus", "--exclusive", "--native", "--arch=cpu"
    flags += "--config=slow.toml", "--out=fleet"
    running = project.start(*flags)
    eventually(lambda: len(list(project.folder.glob("fleet/jobs/*/run/*/raw/second"))) == 2)
    slurm("scancel", "--nodelist=n2")
    eventually(lambda: states(project)["n2"] == "killed")
    (project.folder / "bench/suites/second/go").mkdir()
    assert finish(running).returncode == 3
    assert states(project) == {"n1": "done", "n2": "killed", "n3": "unreachable"}

    done = project.invoke(*flags, "--nodes=n[1-2]")
    assert done.returncode == 0, done.stderr
    assert states(project) == {"n1": "done", "n2": "done"}
    assert sorted(slurm("squeue", "-h", "-t", "all", "-o", "%n")) == ["n1", "n2", "n2"]
