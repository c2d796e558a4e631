"""The processes of one run: started early, several at a time, and all stopped by one request."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Self

from siliscope.cli import signals
from siliscope.cli.errors import INTERRUPTED
from siliscope.harness import events, loader, process
from siliscope.harness.worker import Job
from siliscope.results import user

Ends = list[tuple[Job, events.Ended]]


class Supervisor:
    """`hear` is called from several threads. `beside` names what ran during each suite."""

    def __init__(self, hear: Callable[[Job, events.Event], None], limit: float | None) -> None:
        self.beside: dict[str, dict[str, None]] = defaultdict(dict)
        self._hear, self._limit = hear, limit
        self._waiting: dict[tuple[str, str | None], process.Process] = {}
        self._staying: dict[int, process.Process] = {}  # by card
        self._running: dict[int, str] = {}
        self._requests = 0  # to stop
        self._background = ThreadPoolExecutor(1)
        self._meanwhile: list[tuple[Job, Future[events.Ended | None]]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._background.shutdown()
        for each in (*self._waiting.values(), *self._staying.values()):
            with each:
                process.send(each, process.KILL)

    def stop(self) -> None:
        self._requests += 1

    def is_stopping(self) -> bool:
        if signals.take():
            self.stop()
        return self._requests > 0

    def start_early(self, jobs: Iterable[Job]) -> None:
        """A process for each, which imports now and then sleeps until its job comes."""
        for job in jobs:
            if job.only_compiles or (job.suite.name, job.only) in self._waiting:
                continue
            modules = [loader.module_of(job.suite.name)]
            opens_card = job.target.has_cupy and job.suite.uses_gpu and job.only != "host"
            if opens_card and job.suite.name != user.SUITE:
                modules.append("cupy")
            self._waiting[job.suite.name, job.only] = process.start(*modules)

    def run(self, jobs: list[Job]) -> Ends:
        """At the same time."""
        first, *others = jobs
        with ThreadPoolExecutor(len(jobs)) as pool:
            ends = pool.map(self._attend, others)
            return list(zip(jobs, [self._attend(first), *ends], strict=True))

    def begin(self, jobs: list[Job]) -> None:
        """One after another, beside what is `run`."""
        self._meanwhile = [
            (job, self._background.submit(self._run_unless_stopping, job)) for job in jobs
        ]

    def wait(self) -> None:
        """For the jobs that were begun."""
        while wait([end for _, end in self._meanwhile], timeout=0.1).not_done:
            pass  # on Windows, a wait without a timeout holds signals back

    def collect(self) -> Ends:
        """Those of them that have ended since the last call."""
        ends = []
        while self._meanwhile and self._meanwhile[0][1].done():
            job, end = self._meanwhile.pop(0)
            if ended := end.result():
                ends.append((job, ended))
        return ends

    def _run_unless_stopping(self, job: Job) -> events.Ended | None:
        return None if self.is_stopping() else self._attend(job)

    def _process_for(self, job: Job) -> process.Process:
        if job.only_compiles:
            return process.start()
        if job.suite.uses_gpu and job.target.index in self._staying:
            return self._staying.pop(job.target.index)
        return self._waiting.pop((job.suite.name, job.only), None) or process.start()

    def _attend(self, job: Job) -> events.Ended:
        obeyed = 0

        def check() -> None:
            nonlocal obeyed
            if self.is_stopping() and obeyed < self._requests:
                obeyed = self._requests
                raise KeyboardInterrupt

        name = self._running[id(job)] = "compiling" if job.only_compiles else job.suite.name
        for other in set(self._running.copy().values()) - {name}:
            self.beside[name][other] = self.beside[other][name] = None
        started = self._process_for(job)
        try:
            ended = process.supervise(job, partial(self._hear, job), self._limit, check, started)
        finally:
            del self._running[id(job)]
        if ended.stays:
            self._staying[job.target.index] = started
        if ended.exit_status == INTERRUPTED and not self.is_stopping():  # it alone was asked
            self.stop()
        return ended
