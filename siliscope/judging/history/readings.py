"""The little that a history keeps of each card in each check."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct

from siliscope.cli.errors import RequestError
from siliscope.judging.table import REVISIONS, Member
from siliscope.results import identity, migration, steering, store
from siliscope.results.declarations import Declarations, Owner
from siliscope.results.declared import Quantities
from siliscope.results.identity import Identity
from siliscope.results.record import Device, Format, Logged, SuiteResult
from siliscope.results.terms import HOST, Params, Real, Scalar, Unit
from siliscope.system import parallel

Card = tuple[str, int]  # a UUID, and which of the partitions that share it
Settings = dict[str, Scalar | None]

_COPY: Params = {"backend": "cupy", "memory": "pinned", "copier": "engine", "bytes": 100 * 2**20}
_TYPES = ("fp64", "fp32", "tf32", "bf16", "fp16", "fp8", "int8")
# By suite and name: the params of each figure that is followed, and what it is called.
_FOLLOWED: dict[tuple[str, str], list[tuple[Params, str]]] = {
    ("topology", "bandwidth"): [
        ({"cache": "main", "direction": "read"}, "memory bandwidth"),
        ({"cache": "main", "direction": "write"}, "memory write bandwidth"),
    ],
    ("topology", "latency"): [({"cache": "main"}, "memory latency")],
    ("compute", "rate"): [
        ({"type": kind, "via": "library", "load": load}, f"{load} {kind} rate")
        for kind in _TYPES
        for load in ("burst", "sustained")
    ],
    ("pcie", "link_limit"): [({}, "link rate")],
    ("pcie", "bandwidth"): [
        (_COPY | {"direction": "host2dev"}, "transfers to the card"),
        (_COPY | {"direction": "dev2host"}, "transfers from the card"),
    ],
}
_NAMES = {name for _, name in _FOLLOWED}
_DETAILS = {
    "power_limit_watts": "power limit",
    "max_clock_hz": "top clock",
    "max_memory_clock_hz": "memory clock",
    "ecc": "ECC setting",
}
_SOFTWARE = {"siliscope": "Siliscope", "cupy": "CuPy", "cuda_runtime": "CUDA runtime"}
_AT_ONCE = 100  # runs for a worker to read


class Figure(NamedTuple):
    name: str
    unit: Unit
    sign: int  # of a change for the better
    tolerance: float
    owner: Owner
    way: int  # as in the table: only equal ways are compared


class Reading(Struct, kw_only=True, gc=False):
    run: str
    started: datetime
    counters: dict[str, tuple[int, int]]
    logged: list[Logged] | None
    seconds: float = 0
    passive: bool = False
    has_wrong_results: bool = False
    folder: str = ""
    device: str = ""
    model: tuple[Scalar | None, ...] = ()  # a card that is partitioned anew has other figures
    settings: Settings = msgspec.field(default_factory=dict)
    figures: dict[Figure, float] = msgspec.field(default_factory=dict)


class Track(NamedTuple):
    """A card's checks, the oldest first. It is empty if the card could not be followed."""

    readings: list[Reading]
    days: float | None = None  # over which counters are judged; None is since the last check
    gap: str = ""  # why it is empty


class _Metric(Struct, gc=False):
    suite: str
    name: str
    device: str
    params: Raw
    unit: Unit
    kind: str
    value: Real | None


class _Environment(Struct):
    devices: list[Device]
    driver: str | None = None
    software: dict[str, str] = {}
    variables: dict[str, str] = {}


class _Run(Struct):
    """A whole record takes ten times as long to read."""

    format: Format
    id: str
    started: Annotated[datetime, Meta(tz=True)]
    environment: _Environment
    suites: dict[str, SuiteResult]
    metrics: list[_Metric]
    passive: bool = False
    declarations: Raw = Raw(b"{}")


class _Followed:
    """Which metrics are followed, among runs that declare and measure alike."""

    def __init__(self, declarations: dict[str, Declarations], methods: dict[str, int]) -> None:
        self._quantities, self._methods = Quantities(declarations), methods
        self._known: dict[tuple[str, str, str, bytes], Figure | None] = {}

    def figure(self, metric: _Metric) -> Figure | None:
        key = metric.suite, metric.name, metric.unit, bytes(metric.params)
        if key not in self._known:
            self._known[key] = self._find(metric)
        return self._known[key]

    def _find(self, metric: _Metric) -> Figure | None:
        params = store.decode_json(bytes(metric.params), Params, "A metric's params")
        named = _FOLLOWED.get((metric.suite, metric.name), [])
        name = next((name for wanted, name in named if wanted == params), None)
        quantity = self._quantities.covering(metric.suite, metric.name, "gpu0", metric.unit, params)
        if not name or not quantity:
            return None
        way = self._methods.get(metric.suite, 0) * REVISIONS + quantity.revision
        sign = -1 if quantity.better == "lower" else 1
        return Figure(name, metric.unit, sign, quantity.tolerance, quantity.belongs_to, way)


@lru_cache(64)
def _followed(version: int, declared: bytes, methods: tuple[tuple[str, int], ...]) -> _Followed:
    if version == 1:
        return _Followed(migration.format_1_declarations(), dict(methods))
    declarations = store.decode_json(declared, dict[str, Declarations], "Its declarations")
    return _Followed(declarations, dict(methods))


def _figures(run: _Run) -> dict[str, dict[Figure, float]]:
    methods = tuple((name, each.method or 0) for name, each in run.suites.items())
    followed = _followed(run.format, bytes(run.declarations), methods)
    found: dict[str, dict[Figure, float]] = defaultdict(dict)
    for each in run.metrics:
        figure = each.name in _NAMES and followed.figure(each)
        if figure and each.value and each.value > 0 and each.kind != "lower_bound":
            found[each.device][figure] = each.value
    return found


def cards_of(named: Identity) -> dict[str, Card]:
    found, seen = {}, Counter[str]()
    for device, each in named.cards.items():
        if each.uuid:
            found[device] = each.uuid, seen[each.uuid]
            seen[each.uuid] += 1
    return found


def _settings(environment: _Environment, card: Device, host: str | None) -> Settings:
    found: Settings = {"driver": environment.driver, "host": host}
    found |= {name: card.details.get(key) for key, name in _DETAILS.items()}
    found |= {name: environment.software.get(key) for key, name in _SOFTWARE.items()}
    of_cards = {
        name: value
        for name, value in environment.variables.items()
        if steering.STEERS.get(name) not in steering.ON_THE_HOST
    }
    return found | {"set of variables": steering.listed(of_cards) or "none"}


def _read(folder: str, uuids: frozenset[str] | None) -> list[tuple[Card, Reading]] | None:
    """None if it names no card."""
    path = Path(folder)
    named = identity.read(path)
    if not (cards := cards_of(named)):
        return None
    if uuids is not None and uuids.isdisjoint(uuid for uuid, _ in cards.values()):
        return []
    file = store.record_file(path / store.RECORD)
    run = store.decode_json(store.read_plain(file), _Run, str(file))
    figures, seconds = _figures(run), sum(each.seconds or 0 for each in run.suites.values())
    wrong = {each.device for each in run.metrics if each.name == "wrong_results" and each.value}
    return [
        (
            cards[each.id],
            Reading(
                run=run.id,
                started=run.started,
                seconds=seconds,
                passive=run.passive,
                has_wrong_results=each.id in wrong,
                folder=folder,
                device=each.id,
                model=(*each.model, each.details.get("mig")),
                counters=each.counters,
                logged=each.logged,
                settings=_settings(run.environment, each, named.host),
                figures=figures[each.id],
            ),
        )
        for each in run.environment.devices
        if each.id != HOST and each.id in cards
    ]


@dataclass
class History:
    cards: dict[Card, list[Reading]] = field(default_factory=partial(defaultdict, list))
    unread: list[str] = field(default_factory=list)  # why, of each run that is damaged
    unnamed: list[str] = field(default_factory=list)  # the runs that name no card
    days: float | None = None
    is_whole: bool = True  # or the time ran out

    def track(self, named: Identity, member: Member) -> Track:
        """Up to the member's own check, which must be among those read."""
        if not self.is_whole:
            return Track([], gap="The time limit was reached while the history was read.")
        readings = self.cards.get(cards_of(named).get(member.name, ("", 0)), [])
        own = member.run.id, member.run.started
        for place in reversed(range(len(readings))):
            if (readings[place].run, readings[place].started) == own:
                return Track(readings[: place + 1], self.days)
        return Track([], gap=f"No {store.IDENTITY} gives the card's UUID, so it has no history.")


def _read_some(folders: list[str], uuids: frozenset[str] | None) -> History:
    found = History()
    shared: dict[object, Settings] = {}  # few differ, and each would take half a kilobyte
    for folder in folders:
        try:
            read = _read(folder, uuids)
        except (RequestError, OSError) as error:
            found.unread.append(str(error))
            continue
        if read is None:
            found.unnamed.append(folder)
        for card, reading in read or ():
            reading.settings = shared.setdefault(tuple(reading.settings.values()), reading.settings)
            found.cards[card].append(reading)
    return found


def read(
    folders: Sequence[str], uuids: frozenset[str] | None = None, deadline: float = math.inf
) -> History:
    """Of these cards, or of all. A run that is there twice counts once."""
    batches = [list(folders[at : at + _AT_ONCE]) for at in range(0, len(folders), _AT_ONCE)]
    whole = History()
    for part in parallel.each(_read_some, batches, [uuids] * len(batches)):
        if time.monotonic() > deadline:
            return History(is_whole=False)
        whole.unread += part.unread
        whole.unnamed += part.unnamed
        for card, readings in part.cards.items():
            whole.cards[card] += readings
    for card, readings in whole.cards.items():
        distinct = {(each.started, each.run): each for each in readings}
        whole.cards[card] = sorted(distinct.values(), key=lambda each: each.started)
    return whole
