import pytest

from bench.appliance.fleet import through_slurm
from bench.appliance.fleet.transport import Assignment, NodeDown, Order, Watch
from bench.appliance.request import Request
from bench.errors import RequestError
from bench.results.fleet.formats import Node


def test_a_busy_controller_ends_no_job_and_a_hopeless_one_is_cancelled(tmp_path, monkeypatch):
    answers, asked = ["", None, "7|PENDING|Resources|key", "7|PENDING|PartitionTimeLimit|key"], []

    def tool(*command, **_):
        asked.append(command)
        if command[0] == "squeue" and (answer := answers.pop(0)) is None:
            raise RequestError("Socket timed out")
        return answer if command[0] == "squeue" else {"sinfo": "n1 idle"}.get(command[0], "7")

    monkeypatch.setattr(through_slurm, "_tool", tool)
    monkeypatch.setattr(through_slurm, "_POLL_SECONDS", 0)
    allocation = through_slurm.Allocation("gpu", gpus="8", account="physics")
    slurm, order = through_slurm.Slurm(allocation), Order(Request(native=True))
    slurm.prepare(order, tmp_path)
    work = Assignment(order, "key"), Watch(Node(name="n1", folder="n1"))
    assert slurm.adopt(*work) == {}
    with pytest.raises(NodeDown, match="PartitionTimeLimit"):
        slurm.measure(*work)
    assert asked[-1] == ("scancel", "7")
    (sbatch,) = (set(command) for command in asked if command[0] == "sbatch")
    assert {"--partition=gpu", "--gres=gpu:8", "--account=physics", "--cpus-per-task=4"} < sbatch
