"""A run without an engine: `python -m bench` as a child of this process."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.appliance import locked
from bench.appliance.request import Finished, Request
from bench.appliance.software import Software
from bench.errors import RequestError
from bench.paths import PACKAGE
from bench.progress import Display
from bench.results import store


def bench_command(python: str | Path = sys.executable) -> list[str]:
    return [str(python), "-P", "-m", "bench"]


def bench_variables(source: Path = PACKAGE.parent) -> dict[str, str]:
    search_path = filter(None, [str(source), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(search_path)}


@contextmanager
def _arguments(request: Request) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory(prefix="siliscope-") as folder:
        for name, content in request.inputs().items():
            Path(folder, name).write_bytes(content)
        out = str(request.out) if request.out else None
        arguments = request.arguments(folder, request.arch, request.device, out)
        # The user's own file is named, so that messages name it too.
        yield [*arguments, *[f"--config={request.config}"] * bool(request.config)]


def check(request: Request) -> list[str]:
    """Refuse bad settings without measuring, and return what code of others they would run."""
    with _arguments(request) as arguments:
        command = [*bench_command(), *arguments, "--check"]
        done = subprocess.run(command, env=bench_variables(), capture_output=True, text=True)
    if done.returncode:
        raise RequestError(done.stderr.strip())
    return done.stdout.splitlines()


def run(request: Request, display: Display) -> Finished:
    if request.locked:
        check(request)
        software = request.software or Software.current()
        lock = request.lock or locked.lock_here(request.arch, request.device)
        python, variables = locked.environment(software, lock, display)
    else:
        python = Path(sys.executable)
        variables = bench_variables(
            request.software.unpack() if request.software else PACKAGE.parent
        )
    with _arguments(request) as arguments:
        status, printed = wait([*bench_command(python), *arguments, "--no-report"], variables)
    folder = Path(printed.removesuffix("\n")) if printed else None
    return Finished(status, folder if folder and (folder / store.RECORD).exists() else None)


def wait(command: list[str], variables: dict[str, str]) -> tuple[int, str]:
    """Its own session keeps a terminal's Ctrl-C from reaching the child twice."""
    child = subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, text=True, start_new_session=True
    )
    while True:
        try:
            printed, _ = child.communicate()
            return (child.returncode if child.returncode >= 0 else 3), printed
        except KeyboardInterrupt:
            child.send_signal(signal.SIGTERM)
