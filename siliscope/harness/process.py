"""Starting a suite's process, and hearing it out within its time limits."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import msgspec

from siliscope.cli import signals
from siliscope.cli.errors import INTERRUPTED, PROGRAM_VARIABLE, ending_of, invocation, program
from siliscope.harness import events
from siliscope.harness.worker import Job
from siliscope.system.paths import python_path

WORKER = [sys.executable, "-P", "-m", "siliscope.harness.worker"]
SILENCE_SECONDS = 600.0
_GRACE_SECONDS = 3.0
_LAST_LINE = b'{"type":"Ended"'
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


Process = subprocess.Popen[bytes]


def start(*modules: str) -> Process:
    """It imports the modules while it waits for its job."""
    return subprocess.Popen(
        [*WORKER, *modules],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | python_path(comes_first=False) | {PROGRAM_VARIABLE: program()},
        start_new_session=True,  # so that its children end with it
    )


def send(process: Process, number: int) -> None:
    """A signal, to its children too."""
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)


def supervise(
    job: Job,
    hear: Callable[[events.Event], None],
    limit: float | None,
    check: Callable[[], None] = signals.check,
    started: Process | None = None,
) -> events.Ended:
    """Pass the suite's events on, and say how it ended, whether or not it could say so itself.

    If the process `stays`, it is the caller's to give another job, or to kill.
    """
    began = time.monotonic()
    with _Worker(started or start(), job, check) as worker:
        ended = _hear_out(worker, hear, limit)
        worker.stays = ended.stays
    while ended.lost:
        left = limit and max(limit - (time.monotonic() - began), 0.1)
        with _Worker(start(), replace(job, resumed=ended.lost, may_stay=False), check) as worker:
            ended = _hear_out(worker, hear, left)
    ended.result.seconds = time.monotonic() - began
    return ended


def _hear_out(
    worker: "_Worker", hear: Callable[[events.Event], None], limit: float | None
) -> events.Ended:
    try:
        return worker.listen(hear, limit)
    except TimeoutError as error:
        ended = events.ended("failed", str(error), 3)
    except KeyboardInterrupt:
        ended = events.ended("interrupted", "Stopped on request.", INTERRUPTED)
    worker.interrupt()
    with suppress(TimeoutError, KeyboardInterrupt):
        last = worker.listen(hear, _GRACE_SECONDS)
        if last.stays:
            worker.kill()
        if last.result.status == "ok" and ended.exit_status == INTERRUPTED:
            return events.Ended(last.result, INTERRUPTED)  # it had just finished
    return ended


class _Worker:
    def __init__(self, process: Process, job: Job, check: Callable[[], None]) -> None:
        self._check = check  # raises KeyboardInterrupt on a request to stop
        self._process = process
        assert self._process.stdin
        with suppress(BrokenPipeError):  # listening will say how it ended
            self._process.stdin.write(pickle.dumps(job))
            self._process.stdin.flush()
        self.stays = self._has_spoken = False
        self._checkpoint: events.Checkpoint | None = None
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self) -> "_Worker":
        return self

    def __exit__(self, *_: object) -> None:
        if self.stays:
            return
        # Waiting lets it release the GPU, or the next suite would count it as another user.
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            self._process.wait(_GRACE_SECONDS)
        self.kill()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(10 * _GRACE_SECONDS)

    def _read(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            self._lines.put(line)
            if line.startswith(_LAST_LINE):  # what follows is the next job's
                break
        self._lines.put(b"")

    def interrupt(self) -> None:
        """Not its children, and not while it starts: in its imports, Python prints a traceback."""
        if self._has_spoken and sys.platform != "win32":
            self._process.send_signal(signal.SIGINT)
        else:
            self.kill()

    def kill(self) -> None:
        send(self._process, KILL)

    def listen(self, hear: Callable[[events.Event], None], limit: float | None) -> events.Ended:
        decoder = msgspec.json.Decoder(events.Event)
        began = heard = time.monotonic()
        while True:
            self._check()
            if limit is not None and time.monotonic() - began > limit:
                raise TimeoutError(f"Stopped at its limit of {limit:g} s. Raise --time-limit.")
            try:
                line = self._lines.get(timeout=0.1)
            except queue.Empty:
                if self._process.poll() is not None:  # a child of its may hold the pipe open
                    send(self._process, signal.SIGTERM)
                if time.monotonic() - heard > SILENCE_SECONDS:
                    raise TimeoutError(
                        f"Stopped after {SILENCE_SECONDS:g} s without progress. "
                        f"Check the device with `{invocation('doctor')}`."
                    ) from None
                continue
            if not line.endswith(b"\n"):
                code = self._process.wait()
                self._lines.put(b"")  # for whoever listens again
                self._check()  # a scheduler signals every process of a job
                return self._crashed(code)
            heard, self._has_spoken = time.monotonic(), True
            try:
                event = decoder.decode(line)
            except msgspec.DecodeError:
                if not signals.were_received():  # which can cut a line short
                    raise
                continue
            if isinstance(event, events.Ended):
                return event
            if isinstance(event, events.Checkpoint):
                self._checkpoint = event
            else:
                hear(event)

    def _crashed(self, code: int) -> events.Ended:
        reason = f"Its process {ending_of(code)}"
        advice = "" if code == -KILL else f" Try `{invocation('doctor')}`."
        ended = events.ended("failed", reason + advice, 3)
        if last := self._checkpoint:
            ended.lost = msgspec.structs.replace(last, reason=last.reason or reason)
        return ended
