"""Sweeps as text files, named and laid out as mt4g's: a row's keys, then its cycles."""

import gzip
import re
from pathlib import Path

import msgspec
import numpy as np

from bench.topology.sweeps import CONTROL, Kind, Row, Sweep, Sweeps
from siliscope.cli.errors import RequestError, printable
from siliscope.cli.progress import say
from siliscope.results import store
from siliscope.results.peers.mt4g import TITLES

_EXPERIMENTS = {
    f"{title} {kind.title}".lower(): (cache, kind)
    for cache, title in TITLES.items()
    for kind in Kind
}
RESULT = "result.json"  # beside the timings, for what they cannot give
_FILE = re.compile(
    rf"(?:(.*?)[ -]+)??({'|'.join(map(re.escape, _EXPERIMENTS))})\.(?:txt|csv)(?:\.gz)?", re.I
)
_TEXT_FILE = re.compile(r"\.(txt|csv)\b", re.I)
_LARGEST_NUMBER = 2.0**50


def file_stem(device: str, cache: str, kind: Kind) -> str:
    return f"{device} - {TITLES[cache]} {kind.title}"


def packed_name(device: str, cache: str, kind: Kind) -> str:
    """In a run's raw/."""
    return f"{file_stem(plain_name(device), cache, kind)}.txt.gz".replace(" ", "_")


def experiment_in(name: str) -> tuple[str, Kind] | None:
    match = _FILE.fullmatch(name.replace("_", " "))
    return _EXPERIMENTS[match[2].lower()] if match else None


def plain_name(device: str) -> str:
    """A device's name as any file system takes it."""
    return " ".join(re.sub(r"[^A-Za-z0-9.+-]", " ", device).split()).lstrip(".+- ")[:64] or "GPU"


def encode(sweep: Sweep, kind: Kind) -> bytes:
    rows = ([*map(int, row.keys), *row.cycles.astype(int).tolist()] for row in sweep)
    # A JSON list without its brackets, which is several times as fast as `str`.
    content = b"".join(msgspec.json.encode(row)[1:-1] + b"\n" for row in rows)
    return content if kind.keys else content.replace(b",", b"\n")


def decode(content: bytes, kind: Kind, origin: str) -> Sweep:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RequestError(f"{origin} is not UTF-8 text. Save it again as UTF-8.") from None
    # A spreadsheet may choose another separator, and a comma is then part of a number.
    separator = next((each for each in ";\t" if each in text), ",")
    sweep = []
    for number, line in enumerate(text.splitlines(), 1):
        if cells := line.rstrip(f"{separator} "):
            fields = [_unquoted(cell.strip()) for cell in cells.split(separator)]
            sweep.append(_row(fields, kind, f"Line {number} of {origin}"))
    # A column of row numbers, or a decimal comma, must not pass for timings.
    if not kind.keys and len(sweep) > 1 and any(row.cycles.size > 1 for row in sweep):
        raise RequestError(f"{origin} has several columns. Keep only that of the cycles.")
    return [row for row in sweep if row.cycles.size]


def _unquoted(cell: str) -> str:
    return cell[1:-1] if cell[:1] == cell[-1:] == '"' else cell


def _row(fields: list[str], kind: Kind, place: str) -> Row:
    try:
        numbers = np.array(fields, dtype=float)
    except ValueError:
        numbers = np.array([np.nan])
    keys, cycles = np.split(numbers, [len(kind.keys)])
    least_key = CONTROL if kind in (Kind.EVICTION, Kind.GROUPS, Kind.CARVE_OUT) else 1
    keys_fit = all(keys >= least_key) and all(keys == np.floor(keys))
    if not (keys_fit and np.all(numbers < _LARGEST_NUMBER) and np.all(cycles >= 0)):
        form = ",".join([*kind.keys, "cycles", "cycles", "…"]) if kind.keys else "cycles"
        raise RequestError(f"{place} is not `{form}` in plain numbers. Mend or remove it.")
    return Row(tuple(map(int, keys)), cycles)


def pack(sweep: Sweep, kind: Kind) -> bytes:
    return gzip.compress(encode(sweep, kind), compresslevel=4, mtime=0)


def _read(path: Path, kind: Kind) -> Sweep:
    return decode(store.read_plain(path), kind, str(path))


def read_folder(folder: Path) -> tuple[str, Sweeps]:
    """The device's name and its sweeps, from a folder of raw files, a run's folder or its raw/."""
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise RequestError(f"{folder} {problem}. Name the folder that holds the raw timings.")
    places = folder, folder / "topology", folder / "raw" / "topology"
    matches = {
        path: match
        for place in places
        for path in sorted(place.glob("[!.]*"))
        if (match := _FILE.fullmatch(path.name.replace("_", " "))) and path.is_file()
    }
    devices = sorted({match[1] or folder.resolve().name for match in matches.values()})
    if not devices:
        raise RequestError(
            f"{folder} holds no raw timings such as 'NAME - L1 Size.txt'. Name the folder that "
            "a run, `topology --raw` or `mt4g --raw` made for one CUDA or ROCm card."
        )
    if len(devices) > 1:
        raise RequestError(
            f"{folder} holds timings of {' and '.join(devices)}. Give each GPU a folder."
        )
    for path in (path for place in places for path in sorted(place.glob("[!.]*"))):
        if path not in matches and _TEXT_FILE.search(path.name):
            say(printable(f"{path.name} is skipped: no sweep has such a name."))
    sweeps: Sweeps = {}
    paths: dict[tuple[str, Kind], Path] = {}
    for path, match in matches.items():
        _, kind = experiment = _EXPERIMENTS[match[2].lower()]
        sweep = _read(path, kind)
        if experiment in sweeps and encode(sweep, kind) != encode(sweeps[experiment], kind):
            raise RequestError(
                f"{paths[experiment]} and {path} hold different timings of one sweep. "
                "Move one of them away."
            )
        sweeps[experiment], paths[experiment] = sweep, path
    return devices[0], sweeps
