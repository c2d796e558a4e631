"""A suite's own process: a job on stdin, events on stdout."""

import ctypes
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from bench import suites
from bench.devices import background, compiler, loaded, telemetry
from bench.devices.sensors import Sensors
from bench.devices.target import Target
from bench.errors import INTERRUPTED, BenchError, MeasurementError, NotApplicable
from bench.harness import events
from bench.harness.definition import Suite
from bench.harness.session import Part, Session
from bench.results.record import Config, Status, SuiteResult

_SET_PARENT_DEATH_SIGNAL = 1  # of prctl
_DISTURBED = (
    "Other work kept using the GPU, so the figures that it touched are unknown. "
    "Stop it, or choose an idle card with --device."
)


class Job(msgspec.Struct):
    suite: str
    config: Config
    target: Target
    cards: list[Target] = msgspec.field(default_factory=list)  # of a run that has several
    only: Part | None = None
    only_compiles: bool = False  # for the suite's turn, which is still to come
    cores: list[int] | None = None  # to keep to


def work(job: Job, suite: Suite[Any], emit: Callable[[events.Event], None]) -> None:
    session = Session(job.suite, job.config, job.target, emit)
    session.cards, session.only = job.cards or [job.target], job.only
    options = msgspec.convert(job.config.options.get(job.suite, {}), suite.options)
    with telemetry.Watch(session.sensors if suite.uses_gpu else Sensors()) as watch:
        status, reason, exit_status = _attempt(session, lambda: suite.measure(session, options))
    session.finish()
    if status not in ("interrupted", "skipped"):
        emit(events.Loaded(loaded.files_in_use()))
    conditions, disturbed = watch.conditions(), session.guard.ever_gave_up
    for warning in telemetry.warnings_about(conditions, job.target) if conditions else ():
        session.warn(warning)
    if disturbed and status != "interrupted":
        status, reason, exit_status = "partial", _DISTURBED, MeasurementError.status
    result = SuiteResult(status=status, reason=reason, conditions=conditions, disturbed=disturbed)
    emit(events.Ended(result, exit_status))


def compile_early(job: Job, suite: Suite[Any], emit: Callable[[events.Event], None]) -> None:
    options = msgspec.convert(job.config.options.get(job.suite, {}), suite.options)
    arch = job.target.arch
    assert suite.compiles_long
    with suppress(Exception):  # the suite will meet it again, and say so
        programs = list(dict.fromkeys(suite.compiles_long(options, arch, job.config.quick)))
        with background.compiling_many(programs, arch, spare=2 * len(job.cards)):
            for done, program in enumerate(programs):
                emit(events.Progress(done / len(programs), "compiling"))
                compiler.build(program, arch)
    emit(events.Ended(SuiteResult(status="ok")))


def _attempt(session: Session, measure: Callable[[], None]) -> tuple[Status, str | None, int]:
    try:
        measure()
    except NotApplicable as error:
        return "skipped", str(error), 0
    except BenchError as error:
        return "failed", str(error), error.status
    except MemoryError as error:  # CuPy's OutOfMemoryError is one
        return "failed", f"Out of memory: {error} Stop other programs, and run again.", 2
    except KeyboardInterrupt:
        return "interrupted", "Stopped on request.", INTERRUPTED
    except Exception as error:
        if os.environ.get("SILISCOPE_DEBUG"):
            traceback.print_exc()
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}:{place.lineno}"
        hint = "SILISCOPE_DEBUG=1 prints the traceback for a bug report."
        return "failed", f"{type(error).__name__} at {where}: {error}. {hint}", 3
    if session.shortfalls:
        return "partial", " ".join(session.shortfalls), 3
    return "ok", None, 0


def _end_with_the_runner(pipe: int) -> None:
    os.read(pipe, 1)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _wake_when_the_runner_ends() -> None:
    """A stopped process could not end itself, and would hold the card for ever."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGCONT)


def main() -> None:
    """The arguments name modules to import while it waits for its job."""
    _wake_when_the_runner_ends()
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not be taken for an event
    for name in sys.argv[1:]:
        with suppress(Exception):  # the suite will meet it again, and say so
            import_module(name)
    if not (line := sys.stdin.buffer.readline()):  # the run ended before this suite's turn
        return
    job = msgspec.json.decode(line, type=Job)
    if job.cores and sys.platform == "linux":
        os.sched_setaffinity(0, job.cores)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's & leaves it ignored
    # On Windows, loading a DLL that looks at stdin hangs while a thread is reading stdin.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_the_runner, args=(lifeline,), daemon=True).start()

    def emit(event: events.Event) -> None:
        channel.write(msgspec.json.encode(event, enc_hook=lambda scalar: scalar.item()) + b"\n")
        channel.flush()

    with suppress(KeyboardInterrupt, BrokenPipeError):  # the runner knows why it ends
        if job.only_compiles:
            compile_early(job, suites.load(job.suite), emit)
        else:
            work(job, suites.load(job.suite), emit)
        signal.signal(signal.SIGINT, signal.SIG_IGN)


if __name__ == "__main__":
    main()
