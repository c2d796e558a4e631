"""The real worker on a pretended card, with suites that only say which process they ran in."""

import os
import sys
import time
from dataclasses import replace
from importlib import import_module

from siliscope.cli.errors import MeasurementError
from siliscope.devices import telemetry
from siliscope.devices.sensors import Reading, Sensors
from siliscope.harness import session, worker

WORKER = [sys.executable, "-m", "tests.harness.idle_card"]
SUITES = ["topology", "pcie", "compute", "integrity"]
TROUBLE_VARIABLE = "TROUBLE_IN_COMPUTE"
_state = {"open": False, "free": 99}


class Card(Sensors):
    def is_unused(self):
        return not _state["open"]

    def read(self):
        return Reading(processes=int(_state["open"]))


class Gpu:
    def __init__(self, target):
        self.properties, _state["open"] = {"totalGlobalMem": 100}, True

    def software(self):
        return {}

    def free_memory(self):
        return _state["free"]


def measure(own, _):
    assert own.gpu and own.found_card_unused
    own.fact("process", str(os.getpid()))
    match os.environ.get(TROUBLE_VARIABLE) if own.suite == "compute" else None:
        case "fault":
            raise MeasurementError("It fell off the bus.")
        case "crash":
            os._exit(1)
        case "endless":
            time.sleep(600)
        case "leak":
            _state["free"] = 97
        case "neighbour":
            own.guard.repeats = 1


if __name__ == "__main__":
    session.Gpu, session.Watcher = Gpu, lambda gpu: None
    telemetry.sensors_of = lambda target: Card()
    for name in SUITES:
        module = import_module(f"bench.{name}.suite")
        module.SUITE = replace(module.SUITE, measure=measure)
    worker.main()
