"""A suite's process: jobs on stdin, events on stdout."""

import ctypes
import gc
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Sized
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from siliscope.cli.errors import INTERRUPTED, Error, MeasurementError, NeedsCards, NotApplicable
from siliscope.devices import background, compiler, host, loaded, telemetry
from siliscope.devices.compiler import Program
from siliscope.devices.sensors import Sensors
from siliscope.devices.target import Target
from siliscope.harness import events
from siliscope.harness.definition import Suite, SuiteOptions
from siliscope.harness.session import Part, Session
from siliscope.results.record import Config, SuiteResult

_SET_PARENT_DEATH_SIGNAL = 1  # of prctl
_FEW_PROGRAMS = 3
_FREE_TO_STAY = 0.98  # of the card's memory: what libraries keep is lost to the later suites
_DISTURBED = (
    "Other work kept using the GPU, so the figures that it touched are unknown. "
    "Stop it, or choose an idle card with --device."
)


@dataclass
class Job:
    suite: Suite[Any]
    options: SuiteOptions
    config: Config
    target: Target
    cards: list[Target] = field(default_factory=list)  # of a run that has several
    only: Part | None = None
    only_compiles: bool = False  # for the suite's turn, which is still to come
    cores: list[int] | None = None  # to keep to
    resumed: events.Checkpoint | None = None
    may_stay: bool = False  # since the card's next job can use the same process

    def programs(self, most: int | None = None) -> list[Program]:
        found = self.suite.compiles_ahead(self.options, self.target.arch, self.config.quick)
        return list(dict.fromkeys(islice(found, most)))

    def compiles_much(self) -> bool:
        """Programs that must first be planned are taken to be many."""
        found = self.suite.compiles_ahead(self.options, self.target.arch, self.config.quick)
        return not isinstance(found, Sized) or len(found) > _FEW_PROGRAMS


def work(job: Job, emit: Callable[[events.Event], None], holds_card: bool = False) -> bool:
    """Whether this process stays for the card's next job, which then `holds_card`."""
    suite, options = job.suite, job.options
    session = Session(suite.name, job.config, job.target, emit)
    session.cards, session.only = job.cards or [job.target], job.only
    session.resumed, session.found_card_unused = job.resumed, holds_card
    with telemetry.Watch(session.sensors if suite.uses_gpu else Sensors(), holds_card) as watch:
        ended = _attempt(session, lambda: suite.measure(session, options))
    session.finish()
    result = ended.result
    if result.status not in ("interrupted", "skipped"):
        emit(events.Loaded(loaded.files_in_use()))
    result.conditions, result.disturbed = watch.conditions(), session.guard.ever_gave_up
    if result.conditions:
        for warning in telemetry.warnings_about(result.conditions, job.target):
            session.warn(warning)
    if result.disturbed and result.status != "interrupted":
        result.status, result.reason = "partial", _DISTURBED
        ended.exit_status = MeasurementError.status
    ended.stays = job.may_stay and _is_as_new(session, result)
    emit(ended)
    return ended.stays


def _is_as_new(session: Session, result: SuiteResult) -> bool:
    """Only a new process recovers from a fault, or can tell whether others hold the card."""
    has_company = session.guard.repeats or (result.conditions and result.conditions.other_processes)
    if result.status != "ok" or has_company or not session.found_card_unused:
        return False
    gc.collect()
    try:
        return session.gpu.free_memory() >= _FREE_TO_STAY * session.gpu.properties["totalGlobalMem"]
    except (Error, RuntimeError):  # the next suite will meet it again, and say so
        return False


def skipped(why: NotApplicable) -> SuiteResult:
    lacks_cards = isinstance(why, NeedsCards)
    return SuiteResult(status="skipped", reason=str(why), seconds=0, lacks_cards=lacks_cards)


def compile_early(job: Job, emit: Callable[[events.Event], None]) -> None:
    with suppress(Exception):  # the suite will meet it again, and say so
        programs, arch = job.programs(), job.target.arch
        with background.compiling_many(programs, arch, spare=2 * len(job.cards)):
            for done, program in enumerate(programs):
                emit(events.Progress(done / len(programs), "compiling"))
                compiler.build(program, arch)
    emit(events.Ended(SuiteResult(status="ok")))


def _attempt(session: Session, measure: Callable[[], None]) -> events.Ended:
    try:
        measure()
    except NotApplicable as error:
        return events.Ended(skipped(error))
    except Error as error:
        return events.ended("failed", str(error), error.status)
    except MemoryError as error:  # CuPy's OutOfMemoryError is one
        return events.ended(
            "failed", f"Out of memory: {error} Stop other programs, and run again.", 2
        )
    except KeyboardInterrupt:
        return events.ended("interrupted", "Stopped on request.", INTERRUPTED)
    except Exception as error:
        if os.environ.get("SILISCOPE_DEBUG"):
            traceback.print_exc()
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}:{place.lineno}"
        hint = "SILISCOPE_DEBUG=1 prints the traceback for a bug report."
        return events.ended("failed", f"{type(error).__name__} at {where}: {error}. {hint}", 3)
    if session.shortfalls:
        return events.ended("partial", " ".join(session.shortfalls), 3)
    return events.ended("ok", None, 0)


def _end_with_the_runner(pipe: int, later: "queue.SimpleQueue[Job]") -> None:
    with suppress(Exception), os.fdopen(pipe, "rb") as jobs:
        while True:
            later.put(pickle.load(jobs))
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _wake_when_the_runner_ends() -> None:
    """A stopped process could not end itself, and would hold the card for ever."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGCONT)


def _take(
    job: Job, emit: Callable[[events.Event], None], cores: list[int], holds_card: bool
) -> bool:
    if sys.platform == "linux":
        os.sched_setaffinity(0, cores)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's & leaves it ignored
    stays = False
    if job.only_compiles:
        compile_early(job, emit)
    else:
        emit(events.Progress(0, "starting"))  # from here on it can be asked to stop
        stays = work(job, emit, holds_card)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return stays


def main() -> None:
    """The arguments name modules to import while it waits for its job."""
    _wake_when_the_runner_ends()
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not be taken for an event
    for name in sys.argv[1:]:
        with suppress(Exception):  # the suite will meet it again, and say so
            import_module(name)
    try:
        job: Job = pickle.load(sys.stdin.buffer)
    except EOFError:  # the run ended before this suite's turn
        return
    # On Windows, loading a DLL that looks at stdin hangs while a thread is reading stdin.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    later = queue.SimpleQueue[Job]()
    threading.Thread(target=_end_with_the_runner, args=(lifeline, later), daemon=True).start()

    def emit(event: events.Event) -> None:
        channel.write(msgspec.json.encode(event, enc_hook=lambda scalar: scalar.item()) + b"\n")
        channel.flush()

    gc.freeze()  # the modules, so that the collection after each job is short
    cores, holds_card = host.allowed_cores(), False
    with suppress(KeyboardInterrupt, BrokenPipeError):  # the runner knows why it ends
        while _take(job, emit, job.cores or cores, holds_card):
            job, holds_card = later.get(), True
    gc.freeze()  # the next suite waits for this process to end


if __name__ == "__main__":
    main()
