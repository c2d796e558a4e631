"""The published runs: a folder for each, named by its id, whose content never changes."""

import shutil
import tempfile
from pathlib import Path

import msgspec

from bench.errors import RequestError, suggestion
from bench.paths import ROOT, writable_folder, write_atomically
from bench.results import store
from bench.results.fleet import formats
from bench.results.privacy import anonymous
from bench.results.record import Record

PUBLISHED = ROOT / "site" / "results"
MAX_RUN_BYTES = 64 * 2**20
_FLEETS = "fleets"


def folders(results: Path = PUBLISHED) -> dict[str, Path]:
    records = sorted(results.glob(f"[!.]*/{store.RECORD}"))
    return {path.parent.name: path.parent for path in records}


def load(folder: Path) -> Record:
    record = store.load(folder)
    if record.id != folder.name:
        raise RequestError(f"{folder} holds the run {record.id}. Add runs with `invoke publish`.")
    return record


def fleets(results: Path) -> list[formats.Report]:
    paths = sorted((results / _FLEETS).glob("*.json"))
    return [store.read(path, formats.Report).anonymised() for path in paths]


def publish_fleet(folder: Path, results: Path) -> Path:
    fleet = store.read(folder / formats.REPORT, formats.Report).anonymised()
    if fleet.emulated:
        raise RequestError(f"{fleet.id} was measured under emulation, and cannot be published.")
    target = results / _FLEETS / f"{fleet.id}.json"
    if target.exists() and store.read(target, formats.Report) != fleet:
        raise RequestError(
            f"{fleet.id} is already published with other content, and never changes."
        )
    store.write(target, fleet)
    return target


def nearest(record: Record, results: Path = PUBLISHED) -> Record | None:
    """The run of the same model that has the most suites in common; of those, the newest."""
    model = record.id.rsplit("-", 2)[0]
    runs = [load(path) for name, path in folders(results).items() if name.startswith(model)]
    left_out = {record.id} | {run.supersedes for run in runs}

    def closeness(run: Record) -> tuple[object, ...]:
        shared = {metric.suite for metric in run.metrics} & record.suites.keys()
        return len(shared), run.config.quick == record.config.quick, run.started

    kind = record.model, record.config.arch
    alike = [r for r in runs if r.id not in left_out and (r.model, r.config.arch) == kind]
    return max(alike, key=closeness, default=None)


def data_files(folder: Path) -> dict[str, bytes]:
    """run.json and the raw files that its index lists, each checked against its checksum."""
    files = {store.RECORD: store.read_limited(folder / store.RECORD)}
    for file in store.raw_files(folder):
        files[f"raw/{file.path}"] = store.read_raw(folder, file)
        if sum(map(len, files.values())) > MAX_RUN_BYTES:
            raise RequestError(f"{folder} is larger than the limit of {MAX_RUN_BYTES >> 20} MiB.")
    if len(files) > 1:
        files[store.RAW_INDEX] = store.read_limited(folder / store.RAW_INDEX)
    return files


def check(record: Record) -> list[str]:
    """Refuse what must not be published, and return what a reader would miss."""
    if record.environment.emulated:
        raise RequestError(f"{record.id} was measured under emulation, and cannot be published.")
    if not any(metric.value is not None for metric in record.metrics):
        raise RequestError(f"{record.id} holds no measured value. Run it again.")
    for part, content in msgspec.to_builtins(record).items():
        for item in content if isinstance(content, list | tuple) else [content]:
            if anonymous(item) != msgspec.json.decode(msgspec.json.encode(item)):
                raise RequestError(
                    f"{record.id} names a path, UUID or PCI address in its {part}, "
                    "which could identify a person or a machine. Remove it."
                )
    notes = [f"{name} is {s.status}" for name, s in record.suites.items() if s.status != "ok"]
    if not record.environment.commit or record.environment.modified:
        notes.append("its code is no commit of the project, so `reproduce` will use today's")
    return notes


def publish(run: Path, results: Path, supersedes: str | None = None) -> tuple[Path, list[str]]:
    folder = store.folder_of(run)
    record = store.load(folder)
    notes, files, known = check(record), data_files(folder), folders(results)
    record.supersedes = supersedes or record.supersedes
    if record.supersedes and record.supersedes not in known.keys() - {record.id}:
        hint = suggestion(record.supersedes, known.keys() - {record.id}) if known else ""
        raise RequestError(f"No other published run is called {record.supersedes!r}. {hint}")
    files[store.RECORD] = store.encode(record)
    target = results / record.id
    if record.id not in known:
        _add(files, target)
    elif store.load(target) != record or _raw(data_files(target)) != _raw(files):
        raise RequestError(
            f"{record.id} is already published with other content, and never changes. "
            f"Publish a corrected run with --supersedes {record.id}."
        )
    return target, notes


def _raw(files: dict[str, bytes]) -> dict[str, bytes]:
    return files | {store.RECORD: b""}


def _add(files: dict[str, bytes], target: Path) -> None:
    """All of it or nothing."""
    holder = tempfile.mkdtemp(prefix=".", dir=writable_folder(target.parent))
    try:
        for name, content in files.items():
            write_atomically(Path(holder, "run", name), content)
        Path(holder, "run").rename(target)
    except OSError as error:
        raise RequestError(f"Cannot make {target}: {error.strerror}.") from None
    finally:
        shutil.rmtree(holder)
