"""Nodes that have no engine: over SSH, or this machine itself."""

import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import progress
from bench.appliance import locked, native, survey
from bench.appliance.fleet.hosts import Host
from bench.appliance.fleet.transport import (
    CONNECT_SECONDS,
    Assignment,
    Files,
    NodeDown,
    Order,
    Transport,
    Watch,
    read_folder,
)
from bench.appliance.software import Software, files_of, lock_for, tar_of
from bench.errors import RequestError
from bench.paths import write_atomically
from bench.progress import Display

THIS_MACHINE = "localhost"
_SSH_OPTIONS = ("-T", "-oBatchMode=yes", "-oConnectTimeout=20", "-oServerAliveInterval=20")
_SSH_FAILED = 255
_SCRIPT = Path(__file__).with_name("node.sh")
_PROBE = (
    'echo "cache ${SILISCOPE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/siliscope}"; '
    f"{survey.NVIDIA_QUERY} 2>/dev/null; [ ! -e /dev/kfd ] || echo has kfd"
)
# A login script may print a greeting first. The lock waits for a run whose link has dropped.
_FETCH = '[ ! -d "$1/run" ] || { echo siliscope results; flock "$1/busy" tar -cC "$1" run; }'


def _hear(child: "subprocess.Popen[bytes]", watch: Watch, stop: Callable[[], object]) -> None:
    watch.stop_with(stop)
    for line in child.stderr or ():
        watch.relay(line.decode(errors="replace").rstrip())
    child.wait()


class Local(Transport):
    def names(self, earlier: list[str]) -> list[str]:
        return [THIS_MACHINE]

    def prepare(self, order: Order, folder: Path) -> None:
        self._python, self._variables = native.interpreter(order.request, Display())

    def measure(self, assignment: Assignment, watch: Watch) -> Files:
        watch.allow(assignment.order.seconds, "starting")
        with tempfile.TemporaryDirectory(prefix="siliscope-") as work:
            for name, content in assignment.order.request.inputs().items():
                write_atomically(Path(work, name), content)
            with subprocess.Popen(
                [*native.bench_command(self._python), *assignment.arguments(work, f"{work}/run")],
                env=self._variables | {progress.JSON_VARIABLE: "1"},
                stderr=subprocess.PIPE,
                start_new_session=True,
            ) as child:
                _hear(child, watch, child.terminate)
            return read_folder(Path(work, "run"))


class Ssh(Transport):
    """`python` is one on every host that has the dependencies. Without it, each gets the lock."""

    def __init__(self, hosts: list[Host], python: str | None) -> None:
        if other := next((host for host in hosts if host.scheme != "ssh"), None):
            raise RequestError(f"{other.name} is an engine's address, and --native needs SSH.")
        if not shutil.which("ssh"):
            raise RequestError("A fleet of hosts needs the ssh program. Install OpenSSH's client.")
        self._hosts, self._python = {host.name: host for host in hosts}, python
        self._probed: dict[str, str] = {}

    def names(self, earlier: list[str]) -> list[str]:
        return list(self._hosts)

    def prepare(self, order: Order, folder: Path) -> None:
        self._software = Software.current()
        files = self._software.stamped() | order.request.inputs()
        if not self._python:
            installer = read_folder(locked.fetch_installer(self._software))
            files |= {f"downloads/{name}": content for name, content in installer.items()}
        self._parcel = tar_of(files)

    def adopt(self, assignment: Assignment, watch: Watch) -> Files:
        watch.allow(CONNECT_SECONDS, "connecting", "unreachable")
        self._probed[watch.node.name] = self._ask(watch, _PROBE).decode(errors="replace")
        watch.allow(assignment.order.seconds, "preparing")
        return self._fetch(assignment, watch)

    def _places(self, assignment: Assignment, watch: Watch) -> tuple[str, str]:
        """The host's cache, and this fleet's folder in it."""
        lines = self._probed[watch.node.name].splitlines()
        cache = next(line.removeprefix("cache ") for line in lines if line.startswith("cache "))
        return cache, f"{cache}/fleets/{assignment.key}"

    def measure(self, assignment: Assignment, watch: Watch) -> Files:
        cache, work = self._places(assignment, watch)
        self._ask(watch, 'mkdir -p "$1" && tar -xC "$1"', work, sent=self._parcel)
        lock, prefix, variables = "", "", {progress.JSON_VARIABLE: "1"}
        if not self._python:
            lock = _lock_for(self._probed[watch.node.name], assignment.order.request.arch)
            prefix = f"{cache}/environments/{locked.prefix_name(self._software, lock)}"
            variables |= locked.variables_of(self._software, lock, prefix)
        command = [
            *("env", *(f"{name}={value}" for name, value in variables.items())),
            *native.bench_command(self._python or f"{prefix}/bin/python3"),
            *assignment.arguments(work, f"{work}/run"),
        ]
        remote = self._command(watch, _SCRIPT.read_text(), work, lock, prefix, *command)
        pipe, unheard = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(
            remote, stdin=pipe, stdout=unheard, stderr=pipe, start_new_session=True
        ) as child:
            assert child.stdin
            _hear(child, watch, child.stdin.close)
        return self._fetch(assignment, watch)

    def _fetch(self, assignment: Assignment, watch: Watch) -> Files:
        """The results stay on the host until they have arrived here."""
        _, work = self._places(assignment, watch)
        returned = self._ask(watch, _FETCH, work).partition(b"siliscope results\n")[2]
        files = files_of(returned) if returned else {}
        self._ask(watch, 'rm -rf "$1"', work)
        return {name.removeprefix("run/"): data for name, data in files.items()}

    def _command(self, watch: Watch, script: str, *arguments: str) -> list[str]:
        host = self._hosts[watch.node.name]
        login = ["-l", host.user] if host.user else []
        port = ["-p", str(host.port)] if host.port else []
        remote = shlex.join(["sh", "-c", script, "siliscope", *arguments])
        return ["ssh", *_SSH_OPTIONS, *login, *port, "--", host.address.strip("[]"), remote]

    def _ask(self, watch: Watch, script: str, *arguments: str, sent: bytes = b"") -> bytes:
        command = self._command(watch, script, *arguments)
        done = subprocess.run(command, input=sent, capture_output=True, start_new_session=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-300:]
            raise NodeDown("unreachable" if done.returncode == _SSH_FAILED else "failed", said)
        return done.stdout


def _lock_for(probed: str, arch: str) -> str:
    if arch == "cpu":
        return "cpu"
    locks = [lock_for(card.arch, card.driver_cuda_major) for card in survey.parse_nvidia(probed)]
    return min(locks, default="rocm" if "has kfd" in probed else "cpu")
