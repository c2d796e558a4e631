"""What the host does while a card measures: compile for later suites, then run its own."""

import os
from itertools import chain

from bench import suites
from bench.devices import host
from bench.devices.target import Target
from bench.flags import OVERLAP_VARIABLE
from bench.harness import stages
from bench.harness.worker import Job
from bench.results.record import Config

# A card's process wants a core with both its threads, and the host's work as much again.
_LEAST_THREADS, _THREADS_A_CARD = 8, 4
_OWN_THREADS = 3  # of a card's process: to launch, to read the energy counter, and the sensors


def is_wanted(cards: list[Target]) -> bool:
    has_room = host.allowed_threads() >= max(_LEAST_THREADS, _THREADS_A_CARD * len(cards))
    return os.environ.get(OVERLAP_VARIABLE) != "0" and cards[0].has_cupy and has_room


def _can_move_aside(name: str, config: Config) -> bool:
    """A suite of the host, unless it was given a core: a card's process might be on that one."""
    return not suites.load(name).uses_gpu and config.options.get(name, {}).get("core") is None


def arranged(names: list[str], config: Config, cards: list[Target]) -> tuple[list[str], list[Job]]:
    """The suites that take turns, and the host's jobs that follow one another beside them."""
    leading = [name for name in names if suites.load(name).ignores_host]
    if not leading or not is_wanted(cards):
        return names, []
    of_host = [name for name in names if _can_move_aside(name, config)]
    # The first suite compiles for itself, unless the host's suites must wait for that to end.
    compiled = [name for name in leading[0 if of_host else 1 :] if suites.load(name).compiles_long]
    jobs = [Job(name, config, cards[0], cards, only_compiles=True) for name in compiled]
    cores = host.allowed_cores()[: -_OWN_THREADS * len(cards)]
    jobs += [Job(name, config, cards[0], cores=cores) for name in of_host]
    if not jobs:
        return names, []
    return leading + [name for name in names if name not in leading + of_host], jobs


def batches(
    name: str, config: Config, cards: list[Target], meanwhile: list[Job]
) -> list[list[Job]]:
    """Beside the host's work, a card's part runs by itself, on the cores that a suite leaves."""
    taken = {core for job in meanwhile for core in job.cores or ()}
    found = list(stages.batches(name, config, cards, in_stages=bool(meanwhile)))
    for job in chain(*found):
        if taken and job.only == "card":  # many launches in a row must not wait for a core
            job.cores = sorted(set(host.allowed_cores()) - taken)
    return found


def needs_quiet_host(job: Job) -> bool:
    return job.only == "host" or not suites.load(job.suite).ignores_host
