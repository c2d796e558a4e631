"""A fleet's metrics as one matrix: a row for each device, a column for each metric.

A thousand whole records would take minutes to check and gigabytes to hold. They were checked when
they were collected, so only their numbers are read here.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from bench import parallel
from bench.results import store
from bench.results.record import (
    Better,
    Device,
    Environment,
    Key,
    Metric,
    Params,
    Source,
    SuiteResult,
    Unit,
    key_of,
)

LINK = ("link_generation", "link_width")


class _Figure(msgspec.Struct, gc=False):
    suite: str
    name: str
    device: str
    params: msgspec.Raw
    unit: Unit
    kind: str
    source: Source
    value: float | None
    low: float | None = math.nan
    high: float | None = math.nan
    better: Better | None = None


class _Run(msgspec.Struct):
    id: str
    environment: Environment
    suites: dict[str, SuiteResult]
    metrics: list[_Figure]


@dataclass(frozen=True)
class Member:
    """One device's run."""

    node: int
    device: int
    id: str
    environment: Environment
    suites: dict[str, SuiteResult]

    def hardware(self, device_id: str) -> Device | None:
        return next((each for each in self.environment.devices if each.id == device_id), None)


def with_link(environment: Environment, metrics: Sequence[Metric | _Figure]) -> Environment:
    """With the link as the suite pcie saw it under load; an idle card lowers its generation."""
    link: Params = {m.name: m.value for m in metrics if m.name in LINK and m.value}
    devices = [
        msgspec.structs.replace(each, details=each.details | link) if each.id != "cpu" else each
        for each in environment.devices
    ]
    return msgspec.structs.replace(environment, devices=devices)


def _decode(path: Path) -> _Run:
    return store.decode_json(store.read_limited(path), _Run, str(path))


def _read(path: Path) -> tuple[_Run, bytes, NDArray[np.float64]]:
    """The run without its metrics, a hash of what they are, and their values, lows and highs."""
    run = _decode(path)
    figures, run.metrics = run.metrics, []
    run.environment = with_link(run.environment, figures)
    layout = msgspec.json.encode([(f.suite, f.name, f.device, f.params) for f in figures])
    values = [math.nan if f.kind == "lower_bound" else f.value for f in figures]
    numbers = np.array([values, [f.low for f in figures], [f.high for f in figures]], float)
    return run, hashlib.sha256(layout).digest(), np.where(np.isnan(numbers), numbers[0], numbers)


class Table:
    """`columns` say what each column is; their values mean nothing. NaN is a missing figure."""

    def __init__(self, runs: list[tuple[int, int, Path]]) -> None:
        self.members: list[Member] = []
        self.columns: list[Metric] = []
        self._by_key: dict[Key, int] = {}
        self._by_spelling: dict[tuple[str, str, str, bytes], int] = {}
        places_of: dict[bytes, NDArray[np.int32]] = {}
        rows = []
        read = parallel.each(_read, [path for *_, path in runs])
        for (node, device, path), (run, layout, numbers) in zip(runs, read, strict=True):
            self.members.append(Member(node, device, run.id, run.environment, run.suites))
            if layout not in places_of:
                places_of[layout] = np.array([*map(self._place, _decode(path).metrics)], np.int32)
            rows.append((places_of[layout], numbers))
        self._numbers = np.empty((3, len(rows), len(self.columns)))
        while rows:  # so that the numbers are never held twice
            places, numbers = rows.pop()
            self._numbers[:, len(rows)] = np.nan
            self._numbers[:, len(rows), places] = numbers
        self.values, self.lows, self.highs = self._numbers

    def column_of(self, metric: Metric) -> int | None:
        return self._by_key.get(key_of(metric))

    def metric(self, row: int, column: int) -> Metric:
        value, low, high = map(float, self._numbers[:, row, column])
        return msgspec.structs.replace(
            self.columns[column], kind="estimate", value=value, low=low, high=high
        )

    def _place(self, figure: _Figure) -> int:
        spelling = figure.suite, figure.name, figure.device, bytes(figure.params)
        if spelling not in self._by_spelling:
            fields = msgspec.structs.asdict(figure)
            fields.update(value=0, low=0, high=0)
            fields["params"] = msgspec.json.decode(figure.params, type=Params)
            fields["kind"] = "exact" if figure.kind == "exact" else "estimate"
            described = Metric(**fields)
            place = self._by_key.setdefault(key_of(described), len(self.columns))
            if place == len(self.columns):
                self.columns.append(described)
            self._by_spelling[spelling] = place
        return self._by_spelling[spelling]
