"""The published runs: a folder for each, named by its id, whose content never changes."""

import gzip
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from siliscope.cli.errors import RequestError, invocation
from siliscope.results import corrections, privacy, store
from siliscope.results.fleet import formats, published
from siliscope.results.record import Config, Environment, Record, SuiteResult
from siliscope.results.terms import HOST
from siliscope.system.paths import ROOT, writable_folder, write_atomically

PUBLISHED = ROOT / "site" / "results"
MAX_RUN_BYTES = 64 * 2**20
# Beside the record, since they can be added later, and since a record names no person.
_AUTHOR, _SUPERSEDES = "author.txt", "supersedes.txt"
LONGEST_AUTHOR = 500
# Cards that differ in these differ by design.
_DESIGN = ("mig", "virtual_function", "ecc", "default_power_limit_watts", "memory_partition")


def folders(results: Path = PUBLISHED) -> dict[str, Path]:
    names = store.RECORD, store.PACKED_RECORD
    records = sorted(path for name in names for path in results.glob(f"[!.]*/{name}"))
    return {path.parent.name: path.parent for path in records}


def load(folder: Path, content: bytes | None = None) -> Record:
    """`content` is its run.json, where that has been read already."""
    record = store.decode(content, str(folder)) if content else store.load(folder)
    if record.id != folder.name:
        raise RequestError(
            f"{folder} holds the run {record.id}. Add runs with `{invocation('publish')}`."
        )
    record.supersedes = record.supersedes or _note(folder, _SUPERSEDES)
    return record


def _note(folder: Path, name: str) -> str | None:
    return store.read_typed(folder / name).strip() if (folder / name).exists() else None


def author_of(folder: Path) -> str | None:
    return _note(folder, _AUTHOR)


def fleets(results: Path) -> list[formats.Report]:
    paths = sorted((results / published.FOLDER).glob("*.json"))
    return [published.anonymised(published.read(path)) for path in paths]


def publish_fleet(
    source: Path, results: Path, supersedes: str | None = None
) -> tuple[Path, Path | None]:
    """`source` is a fleet's folder, or a published report. A folder gets the key to the names."""
    named = published.read(source)
    fleet, known = published.anonymised(named), {each.id: each for each in fleets(results)}
    if fleet.emulated:
        raise RequestError(f"{fleet.id} was measured under emulation, and cannot be published.")
    if not any(group.metrics for group in fleet.groups):
        raise RequestError(f"{fleet.id} holds no measured value. Mend its nodes, and resume it.")
    fleet = published.revision(fleet, known, [supersedes] if supersedes else fleet.supersedes)
    key = published.write_key(named, source) if source.is_dir() else None
    target = results / published.FOLDER / f"{fleet.id}.json"
    if fleet.id not in known:
        store.write(target, fleet)
    return target, key


class Head(msgspec.Struct):
    """A record without its findings."""

    id: str
    started: datetime
    config: Config
    environment: Environment
    suites: dict[str, SuiteResult]
    supersedes: str | None = None


def _heads(results: Path) -> Iterator[Head]:
    for folder in folders(results).values():
        file = store.record_file(folder)
        head = store.decode_versioned(store.read_head(file), Head, str(file))
        yield replace(head, supersedes=head.supersedes or _note(folder, _SUPERSEDES))


def successors(runs: Iterable[Head]) -> dict[str, str]:
    """For each superseded id, that of its correction."""
    return {each.supersedes: each.id for each in runs if each.supersedes}


def successor(name: str) -> str | None:
    """The run to cite in the place of a published one, if it was superseded."""
    if name not in folders(PUBLISHED):
        return None
    newest = corrections.latest(name, published_in(PUBLISHED).successors)
    return None if newest == name else newest


@lru_cache(1)
def _published(results: Path, files: tuple[Path, ...]) -> "Published":
    return Published(results)


def published_in(results: Path) -> "Published":
    """Read once for as long as nothing is added, since a site asks for each of its runs."""
    return _published(results, tuple(results.glob("*/*.*")))


def load_ahead(folder: Path) -> None:
    """The published run with which the card of a run under way will be compared."""
    with suppress(RequestError):  # the comparison will meet it again, and say so
        published = published_in(PUBLISHED)
        if name := published.like_card(store.load(folder)):
            published.load(name)


class Published:
    """Finds the standing run that is most like another, which has at most one card."""

    def __init__(self, results: Path) -> None:
        heads = list(_heads(results))
        self.successors = successors(heads)
        self.standing = [head for head in heads if head.id not in self.successors]
        self.load = lru_cache(2)(lambda name: load(results / name))

    def like_card(self, run: Record) -> str | None:
        return self._nearest(run, _card) if run.environment.cards else None

    def like_host(self, run: Record) -> str | None:
        return self._nearest(run, _host)

    def _nearest(self, run: Record, kind: Callable[[Record | Head], object]) -> str | None:
        """By suites in common, then the same version, the same machine, and the newest.

        Another version may measure figures that this one does not, which would count as missing.
        """

        def closeness(head: Head) -> tuple[object, ...]:
            finished = sum(n in run.suites and e.status == "ok" for n, e in head.suites.items())
            is_like = _card(head) == _card(run) and _host(head) == _host(run)
            is_as_quick = head.config.quick == run.config.quick
            return finished, _version(head) == _version(run), is_like, is_as_quick, head.started

        alike = [head for head in self.standing if head.id != run.id and kind(head) == kind(run)]
        return max(alike, key=closeness).id if alike else None


def _version(run: Record | Head) -> str | None:
    return run.environment.software.get("siliscope")


def _card(run: Record | Head) -> object:
    cards = run.environment.cards[:1]
    return [(card.model, *map(card.details.get, _DESIGN)) for card in cards], run.config.arch


def _host(run: Record | Head) -> object:
    host = run.environment.device(HOST)
    return host and (host.model, host.details.get("allowed_threads"))


def data_files(folder: Path) -> dict[str, bytes]:
    """run.json and the raw files that its index lists, each checked against its checksum."""
    files = {store.RECORD: store.read_plain(store.record_file(folder))}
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
    if disturbed := [name for name, suite in record.suites.items() if suite.disturbed]:
        raise RequestError(
            f"Other work used the GPU during {', '.join(disturbed)} of {record.id}, so it cannot "
            "be published. Run it again on an idle card."
        )
    if any(fact.name == "shared_card" and fact.value is True for fact in record.facts):
        raise RequestError(
            f"The ranks of {record.id} shared a card, so its figures describe no link, and it "
            "cannot be published."
        )
    if not any(metric.value is not None for metric in record.metrics):
        raise RequestError(f"{record.id} holds no measured value. Run it again.")
    privacy.require_anonymous(record)
    notes = [f"{name} is {s.status}" for name, s in record.suites.items() if s.status != "ok"]
    if not record.environment.commit or record.environment.modified:
        notes.append("its code is no commit of the project, so `reproduce` will use today's")
    return notes


def publish(
    run: Path, results: Path, supersedes: str | None = None, author: str | None = None
) -> tuple[Path, list[str]]:
    """Publishing a run again can add a `supersedes` or an `author` that was forgotten."""
    folder = store.folder_of(run)
    record = store.load(folder)
    notes, files, known = check(record), data_files(folder), folders(results)
    target, late = results / record.id, _note(folder, _SUPERSEDES)
    supersedes = supersedes or record.supersedes or late
    added = {_AUTHOR: _one_line(author or author_of(folder) or "")}
    if record.id in known:
        _require_same(record, files, target)
        held = {_AUTHOR: author_of(target), _SUPERSEDES: load(target).supersedes}
        added = _not_yet_held(record.id, added | {_SUPERSEDES: supersedes or ""}, held)
    elif supersedes and supersedes == late:  # a copy of a published folder keeps its form
        added[_SUPERSEDES] = supersedes
    elif supersedes != record.supersedes:
        files[store.RECORD] = store.encode(replace(record, supersedes=supersedes))
    if supersedes:
        corrections.require_open(supersedes, record.id, known, successors(_heads(results)))
        old = load(known[supersedes])
        corrections.require_alike(old, record)
        corrections.require_later(old, record)
    lines = {name: f"{text}\n".encode() for name, text in added.items() if text}
    if record.id in known:
        for name, line in lines.items():
            write_atomically(target / name, line)
    else:
        files[store.PACKED_RECORD] = gzip.compress(files.pop(store.RECORD), mtime=0)
        _add(files | lines, target)
    return target, notes


def _one_line(author: str) -> str:
    line = " ".join(author.split())
    if len(line) > LONGEST_AUTHOR or not line.isprintable():
        raise RequestError(f"--author takes up to {LONGEST_AUTHOR} printable characters.")
    return line


def _require_same(record: Record, files: dict[str, bytes], target: Path) -> None:
    held = replace(store.load(target), supersedes=record.supersedes)
    if held != record or _raw(data_files(target)) != _raw(files):
        raise RequestError(
            f"{record.id} is already published with other content, and never changes. Measure "
            f"again, which gives a new id, and publish that with --supersedes {record.id}."
        )


def _not_yet_held(run: str, wanted: dict[str, str], held: dict[str, str | None]) -> dict[str, str]:
    for name, text in wanted.items():
        if text and held[name] not in (None, text):
            flag = name.removesuffix(".txt")
            raise RequestError(f"{run} is published with --{flag} {held[name]!r}, and that stays.")
    return {name: text for name, text in wanted.items() if not held[name]}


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
