"""The order of a run's work.

What a card times by itself comes first. Meanwhile the host compiles for later
suites, and then runs its own.
"""

from dataclasses import replace
from itertools import chain, pairwise

from siliscope.cli.flags import allows_overlap
from siliscope.devices import host, pci
from siliscope.devices.target import Target
from siliscope.harness import stages
from siliscope.harness.worker import Job

# A card's process wants a core with both its threads, and the host's work as much again.
_LEAST_THREADS, _THREADS_A_CARD = 8, 4
_OWN_THREADS = 3  # of a card's process: to launch, to read the energy counter, and the sensors


def _may_reorder(cards: list[Target]) -> bool:
    return allows_overlap() and cards[0].has_cupy


def is_wanted(cards: list[Target]) -> bool:
    has_room = host.allowed_threads() >= max(_LEAST_THREADS, _THREADS_A_CARD * len(cards))
    return _may_reorder(cards) and has_room


def arranged(due: list[Job], cards: list[Target]) -> tuple[list[Job], list[Job]]:
    """The suites that take turns, and the host's jobs that follow one another beside them."""
    leading = [job for job in due if job.suite.can_overlap_host_work]
    if not leading or not is_wanted(cards):
        return due, []
    of_host = [job for job in due if not (job.suite.uses_gpu or job.options.chooses_cores())]
    # The first suite compiles for itself, unless the host's suites must wait for that to end.
    ahead = leading if of_host else leading[1:]
    jobs = [replace(job, cards=cards, only_compiles=True) for job in ahead if job.compiles_much()]
    for job in jobs[1:]:  # which have time, and would slow the host's side of the card's work
        job.cores = host.allowed_cores()[: host.allowed_threads() // 2]
    cores = host.allowed_cores()[: -_OWN_THREADS * len(cards)]
    jobs += [replace(job, cores=cores) for job in of_host]
    return [job for job in due if job not in of_host], jobs


def turns(due: list[Job], cards: list[Target], meanwhile: list[Job]) -> list[list[Job]]:
    """The batches of all suites, in their order."""
    found = [batch for job in due for batch in batches(job, cards, meanwhile)]
    if _may_reorder(cards):
        found.sort(key=lambda batch: needs_quiet_host(batch[0]))
        for batch, following in pairwise(found):
            sharing = [job.target for job in following if _can_follow(job)]
            for job in batch:
                job.may_stay = job.suite.shares_process and job.target in sharing
    return found


def _can_follow(job: Job) -> bool:
    """In the process of the suite before it."""
    if not job.suite.shares_process or job.only == "host":
        return False
    if job.suite.can_overlap_host_work:
        return True
    # It may open the run's other cards, and want the driver's buffers on the card's NUMA node.
    return not job.cards and pci.numa_node(job.target.pci_address) is None


def batches(whole: Job, cards: list[Target], meanwhile: list[Job]) -> list[list[Job]]:
    """Beside the host's work, a card's part runs by itself, on the cores that a suite leaves."""
    taken = {core for job in meanwhile if not job.only_compiles for core in job.cores or ()}
    found = list(stages.batches(whole, cards, in_stages=bool(meanwhile)))
    for job in chain(*found):
        if taken and job.only == "card":  # many launches in a row must not wait for a core
            job.cores = sorted(set(host.allowed_cores()) - taken)
    return found


def needs_quiet_host(job: Job) -> bool:
    return job.only == "host" or not job.suite.can_overlap_host_work


def times_the_host(job: Job) -> bool:
    """Also true of a suite that could overlap, if it runs without its stages."""
    parts = [job.only] if job.only else [each.only for each in job.suite.stages(job.options)]
    return needs_quiet_host(job) or "host" in parts
