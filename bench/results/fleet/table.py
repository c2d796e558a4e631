"""A fleet's metrics as one matrix: a row for each device, a column for each metric.

A thousand whole records would take minutes to check and gigabytes to hold. They were checked when
they were collected, so only their numbers are read here.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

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


class _Figure(msgspec.Struct, gc=False):
    suite: str
    name: str
    device: str
    params: msgspec.Raw
    unit: Unit
    kind: str
    source: Source
    value: float | None
    low: float | None = None
    high: float | None = None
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


class Table:
    """`columns` say what each column is; their values mean nothing. NaN is a missing figure."""

    def __init__(self, runs: Iterable[tuple[int, int, Path]]) -> None:
        self.members: list[Member] = []
        self.columns: list[Metric] = []
        self._by_key: dict[Key, int] = {}
        self._by_spelling: dict[tuple[str, str, str, bytes], int] = {}
        rows = [self._read(*run) for run in runs]
        self._numbers = np.full((3, len(rows), len(self.columns)), np.nan)
        for row in reversed(range(len(rows))):
            places, numbers = rows.pop()
            self._numbers[:, row, places] = numbers
        self.values, self.lows, self.highs = self._numbers

    def column_of(self, metric: Metric) -> int | None:
        return self._by_key.get(key_of(metric))

    def metric(self, row: int, column: int) -> Metric:
        value, low, high = map(float, self._numbers[:, row, column])
        return msgspec.structs.replace(
            self.columns[column], kind="estimate", value=value, low=low, high=high
        )

    def _read(
        self, node: int, device: int, path: Path
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        run = store.decode_json(store.read_limited(path), _Run, str(path))
        self.members.append(Member(node, device, run.id, run.environment, run.suites))
        figures = [each for each in run.metrics if each.kind in ("estimate", "exact")]
        known = self._by_spelling.get
        places = [known((f.suite, f.name, f.device, bytes(f.params)), -1) for f in figures]
        if -1 in places:
            places = list(map(self._place, figures))
        numbers = np.array(
            [[f.value for f in figures], [f.low for f in figures], [f.high for f in figures]], float
        )
        return np.array(places, np.int32), np.where(np.isnan(numbers), numbers[0], numbers)

    def _place(self, figure: _Figure) -> int:
        spelling = figure.suite, figure.name, figure.device, bytes(figure.params)
        if spelling not in self._by_spelling:
            fields = msgspec.structs.asdict(figure)
            fields["params"] = msgspec.json.decode(figure.params, type=Params)
            described = Metric(**fields)
            place = self._by_key.setdefault(key_of(described), len(self.columns))
            if place == len(self.columns):
                self.columns.append(described)
            self._by_spelling[spelling] = place
        return self._by_spelling[spelling]
