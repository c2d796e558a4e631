"""A run in a container: start it, follow it, bring its results back, remove it.

Nothing is shared with the engine's machine but a volume of compiled kernels, so a remote engine
works like a local one. The container does not depend on this process, and outlives a lost link.
"""

import queue
import secrets
import shlex
import tarfile
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import msgspec

from bench import progress, provenance
from bench.appliance import images, passthrough
from bench.appliance.engine import Engine, LinkDown, translated
from bench.appliance.passthrough import Card
from bench.appliance.request import Finished, Request
from bench.appliance.software import tar_of
from bench.devices.discovery import EXPECTED_VARIABLE
from bench.devices.target import slot_of
from bench.errors import INTERRUPTED, RequestError
from bench.paths import write_atomically
from bench.progress import Display
from bench.results import store

LABEL = "siliscope.run"
CACHE_VOLUME = "siliscope-cache"
_RESULTS = "/tmp/run"
_STOP_SECONDS = 20
_QUIET_SECONDS, _PING_SECONDS = 30, 30


def start(engine: Engine, image: Any, request: Request, card: Card | None) -> Any:
    arch = "opencl" if request.arch == "opencl" else card.arch if card else "cpu"
    variables = {
        "HOME": "/tmp",
        "XDG_CACHE_HOME": "/cache",
        progress.JSON_VARIABLE: "1",
        provenance.IMAGE_VARIABLE: msgspec.json.encode(images.describe(image)).decode(),
    } | ({EXPECTED_VARIABLE: slot_of(card.pci_address)} if card else {})
    container = engine.client.containers.create(
        image.id,
        [*request.arguments("/tmp", arch, 0, _RESULTS), "--no-report"],
        entrypoint=["python3", "-m", "bench"],
        name=f"siliscope-{secrets.token_hex(4)}",
        labels=[LABEL],
        environment=variables,
        working_dir="/tmp",
        volumes=[f"{CACHE_VOLUME}:/cache"],
        **passthrough.arguments(engine, card),
    )
    try:
        if inputs := request.inputs():
            container.put_archive("/tmp", tar_of(inputs))
        container.start()
    except BaseException:
        container.remove(force=True)
        raise
    return container


def waiting(engine: Engine) -> list[Any]:
    """The runs that have not been collected."""
    return list(engine.client.containers.list(all=True, filters={"label": LABEL}))


def finish(engine: Engine, container: Any, out: Path | None, display: Display) -> Finished:
    """Follow the run to its end and collect it. The container goes once its results are safe."""
    later = f"invoke collect --name {container.name}"
    later += "" if engine.is_local else f" --host {shlex.quote(engine.url)}"
    try:
        with translated(engine):
            status = _follow(container, display)
            folder = _collect(container, out)
            container.remove()
    except LinkDown as error:
        raise LinkDown(f"{error} The run goes on there; fetch it with `{later}`.") from None
    except RequestError as error:
        raise RequestError(f"{error} The results are kept; fetch them with `{later}`.") from None
    return Finished(status, folder)


def _follow(container: Any, display: Display) -> int:
    try:
        for line in _lines(container):
            if update := progress.parse(line):
                display.update(*update)
            else:
                display.say(line)
    except KeyboardInterrupt:
        display.say("Stopping the container; finished suites are kept.")
        container.stop(timeout=_STOP_SECONDS)
        return INTERRUPTED
    container.reload()
    if container.status == "running":  # the log ended, and the run did not
        try:
            container.wait(timeout=_STOP_SECONDS)
        except OSError:
            raise ConnectionError from None
        container.reload()
    state = container.attrs["State"]
    if state["ExitCode"] in (0, 2, 3, INTERRUPTED):
        return int(state["ExitCode"])
    cause = "ran out of memory" if state.get("OOMKilled") else "was killed or crashed"
    display.say(f"The container {cause} (status {state['ExitCode']}); finished suites are kept.")
    return 3


def _lines(container: Any) -> Iterator[str]:
    """The container's stderr. A link that goes silent is an error, not an endless wait."""
    chunks: queue.SimpleQueue[bytes | Exception | None] = queue.SimpleQueue()

    def read() -> None:
        try:
            for chunk in container.logs(stdout=False, stream=True, follow=True):
                chunks.put(chunk)
            chunks.put(None)
        except Exception as error:
            chunks.put(error)

    threading.Thread(target=read, daemon=True).start()
    unfinished = b""
    while True:
        try:
            chunk = chunks.get(timeout=_QUIET_SECONDS)
        except queue.Empty:
            _ping(container)
            continue
        if chunk is None:
            return
        if isinstance(chunk, Exception):
            raise chunk
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        yield from (line.decode(errors="replace") for line in lines)


def _ping(container: Any) -> None:
    """In a thread, because the SDK's SSH transport has no time-outs."""
    answered: Future[None] = Future()

    def ask() -> None:
        try:
            container.client.ping()
            answered.set_result(None)
        except Exception as error:
            answered.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    answered.result(_PING_SECONDS)


def _collect(container: Any, out: Path | None) -> Path | None:
    from docker.errors import NotFound

    try:
        chunks, _ = container.get_archive(_RESULTS)
    except NotFound:
        return None
    with tempfile.SpooledTemporaryFile(2**28) as content:
        for chunk in chunks:
            content.write(chunk)
        content.seek(0)
        with tarfile.open(fileobj=content) as archive:
            files = {
                member.name.partition("/")[2]: file.read()
                for member in archive
                if member.isreg() and (file := archive.extractfile(member))
            }
    return save(files, out) if store.RECORD in files else None


def save(files: dict[str, bytes], out: Path | None) -> Path:
    """Write a run that came from another machine, as this user's files, inside its folder."""
    record = store.decode(files[store.RECORD], "The collected record")
    folder = out or Path("runs") / record.id
    for name, content in files.items():
        if name == store.RAW_INDEX:
            write_atomically(folder / name, content)
        elif name.startswith("raw/") and not name.endswith(".tmp"):
            write_atomically(store.raw_path(folder, name.removeprefix("raw/")), content)
    write_atomically(folder / store.RECORD, files[store.RECORD])
    return folder
