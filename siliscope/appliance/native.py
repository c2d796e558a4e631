"""A run without an engine: `python -m bench` as a child of this process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from siliscope.appliance.request import Finished, Request
from siliscope.appliance.software import Software
from siliscope.cli import signals
from siliscope.cli.errors import (
    INTERRUPTED,
    PROGRAM_VARIABLE,
    STATUSES,
    MeasurementError,
    RequestError,
    ending_of,
    program,
)
from siliscope.cli.progress import Display, say
from siliscope.results import store
from siliscope.system.paths import PACKAGE, python_path

_POLL_SECONDS = 0.02

Prepare = Callable[[Path], object] | None  # is given the run's folder


def bench_command(python: str | Path = sys.executable) -> list[str]:
    return [str(python), "-P", "-m", "bench"]


def bench_variables(source: Path = PACKAGE.parent) -> dict[str, str]:
    return os.environ | python_path(source) | {PROGRAM_VARIABLE: program()}


@contextmanager
def _arguments(request: Request) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory(prefix="siliscope-") as folder:
        for name, content in request.inputs().items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        out = str(request.out) if request.out else None
        flags = request.flags(folder, request.arch, request.devices, out)
        if request.config:  # the user's own file is named, so that messages name it too
            flags.append(f"--config={request.config}")
        if request.file:  # and finds the modules beside it
            flags.append(f"--file={request.file}")
        yield ["run", *flags]


def check(request: Request) -> list[str]:
    """Refuse bad settings without measuring, and return what code of others they would run."""
    with _arguments(request) as arguments:
        command = [*bench_command(), *arguments, "--check"]
        done = subprocess.run(command, env=bench_variables(), capture_output=True, text=True)
    if done.returncode:
        ending = f"The check of the settings {ending_of(done.returncode)}"
        raise RequestError(done.stderr.strip() or ending)
    return done.stdout.splitlines()


def interpreter(request: Request, display: Display) -> tuple[Path, dict[str, str]]:
    """The Python that measures, and its variables."""
    if request.locked:
        from siliscope.appliance import locked  # too slow to import for a passive check

        check(request)  # a slip in the flags should not cost an installation
        lock = request.lock or locked.lock_here(request.arch, request.device)
        software = request.software or Software.current()
        python, variables = locked.environment(software, lock, display)
        return python, variables | {PROGRAM_VARIABLE: program()}
    source = request.software.unpack() if request.software else PACKAGE.parent
    return Path(sys.executable), bench_variables(source)


def run(request: Request, display: Display, prepare: Prepare = None) -> Finished:
    """`prepare` runs while the first suite starts, after the run has looked for other load."""
    python, variables = interpreter(request, display)
    with _arguments(request) as arguments:
        command = [*bench_command(python), *arguments, "--no-report"]
        status, printed = wait(command, variables, prepare)
    folder = Path(printed.rstrip("\r\n")) if printed else None
    return Finished(status, folder if folder and (folder / store.RECORD).exists() else None)


def start(
    command: list[str],
    variables: dict[str, str],
    stdout: int | None = None,
    stderr: int | None = None,
) -> "subprocess.Popen[bytes]":
    """A child that stops when this process ends, however that ends.

    Its own session keeps a terminal's Ctrl-C from reaching it twice.
    """
    return subprocess.Popen(
        command,
        env=variables | {signals.LIFELINE_VARIABLE: "1"},
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    )


def _printed(stdout: IO[bytes] | None, prepare: Prepare) -> str:
    assert stdout
    first = stdout.readline()
    if first and prepare:
        prepare(Path(os.fsdecode(first).rstrip("\r\n")))
    return os.fsdecode(first + stdout.read())


def wait(command: list[str], variables: dict[str, str], prepare: Prepare = None) -> tuple[int, str]:
    """The child's exit status, and what it printed: a path."""
    was_stopped = False
    with signals.held(), start(command, variables, stdout=subprocess.PIPE) as child:
        reading = ThreadPoolExecutor(1).submit(_printed, child.stdout, prepare)
        while child.poll() is None:
            time.sleep(_POLL_SECONDS)
            if signals.take():
                child.terminate()
                was_stopped = True
        printed = reading.result()
        if was_stopped or signals.take():
            return INTERRUPTED, printed
    if child.returncode in STATUSES:
        return child.returncode, printed
    say(f"The process that measures {ending_of(child.returncode)}")
    return MeasurementError.status, printed
