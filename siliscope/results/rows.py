"""Metrics as flat rows, with a column for each of their params and of their runs' labels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from operator import attrgetter

from siliscope.cli.errors import RequestError, suggestion
from siliscope.results.record import Metric, Record
from siliscope.results.terms import Scalar

Row = dict[str, Scalar | None]

Types = dict[str, type | None]  # each column, with the type that its values must be given
_MOST_CHOICES = 20
OF_THE_RUN = ("run", "hardware")
OF_THE_METRIC = ("suite", "name", "device")
NUMBERS = ("value", "low", "high")
ABOUT = ("unit", "kind", "upper_bound", "better", "statistic", "samples", "source", "reason")
DATE = "date"  # when the run began
_OWN = (*OF_THE_METRIC, *NUMBERS, *ABOUT)
_FIXED = {*OF_THE_RUN, *_OWN, DATE}
_own_cells = attrgetter(*_OWN)


@dataclass(frozen=True)
class Entry:
    record: Record
    metric: Metric


class Columns:
    """Each param's and each label's column in some runs.

    A label gives way to a param of its name, and both to a fixed column: `--label threads=8`
    becomes `label_threads` beside the param `threads`.
    """

    def __init__(self, records: Iterable[Record], reserved: Iterable[str] = ()) -> None:
        fixed = _FIXED.union(reserved)
        params: dict[str, None] = {}
        labels: dict[str, None] = {}
        for record in records:
            params |= dict.fromkeys(key for each in record.metrics for key in each.params)
            labels |= dict.fromkeys(record.labels)
        self.of_params = _free_names(params, "param_", fixed)
        self.of_labels = _free_names(labels, "label_", fixed | set(self.of_params.values()))

    @property
    def identifying(self) -> list[str]:
        return [*OF_THE_RUN, *self.of_labels.values(), *OF_THE_METRIC, *self.of_params.values()]

    def _of_device(self, record: Record, name: str) -> Row:
        device = record.device(name)
        labels = {self.of_labels[key]: value for key, value in record.labels.items()}
        return {"run": record.id, "hardware": device.name if device else None, **labels}

    def identity(self, entry: Entry) -> Row:
        """What was measured, and where."""
        metric = entry.metric
        return self._of_device(entry.record, metric.device) | {
            "suite": metric.suite,
            "name": metric.name,
            "device": metric.device,
            **{self.of_params[key]: value for key, value in metric.params.items()},
        }

    def cell(self, entry: Entry, key: str) -> Scalar | None:
        if key in _OWN:
            value: Scalar | None = getattr(entry.metric, key)
            return value
        return _date(entry.record.started) if key == DATE else self.identity(entry).get(key)

    def types(self, entries: Iterable[Entry]) -> Types:
        """Of the columns that these use. Polars would cut a late 2.5 among integers to 2."""
        params: dict[str, set[type]] = defaultdict(set)
        used = set(_FIXED)
        for entry in entries:
            used.update(map(self.of_labels.__getitem__, entry.record.labels))
            for key, value in entry.metric.params.items():
                params[self.of_params[key]].add(type(value))
        mixed: Types = {
            key: float if kinds == {int, float} else str
            for key, kinds in params.items()
            if len(kinds) > 1
        }
        keys = (*self.identifying, *NUMBERS, *ABOUT, DATE)
        return {key: mixed.get(key) for key in keys if key in used or key in params}

    def rows(self, entries: Sequence[Entry], types: Types | None = None) -> list[Row]:
        """All have the same keys, and a column has one type. `types` may be of more entries."""
        types = types or self.types(entries)
        empty: Row = dict.fromkeys(types)
        found, of_device = [], {}
        for entry in entries:
            metric = entry.metric
            if (place := (id(entry.record), metric.device)) not in of_device:
                date = {DATE: _date(entry.record.started)}
                of_device[place] = empty | self._of_device(entry.record, metric.device) | date
            row = of_device[place].copy()
            row.update(zip(_OWN, _own_cells(metric), strict=False))
            for key, value in metric.params.items():
                row[self.of_params[key]] = value
            found.append(row)
        mixed = {key: convert for key, convert in types.items() if convert}
        mixed |= dict.fromkeys(NUMBERS, float)
        for row in found:
            for key in mixed:
                if row[key] is not None:
                    row[key] = mixed[key](row[key])
        return found

    def require(self, key: str) -> str:
        if key not in (*self.identifying, *NUMBERS, *ABOUT, DATE):
            hint = suggestion(key, [*self.identifying, DATE])
            raise RequestError(f"No metric has a column {key[:80]!r}. {hint}")
        return key


class Filter:
    """Keeps the entries whose columns have wanted values, one run after another."""

    def __init__(self, columns: Columns, wanted: Iterable[tuple[str, list[Scalar]]]) -> None:
        self._columns = columns
        # With each condition, the values that its column had, and whether each is wanted.
        self._conditions: list[tuple[str, list[Scalar], dict[Scalar | None, bool]]] = [
            (columns.require(key), values, {}) for key, values in wanted
        ]

    def kept(self, found: list[Entry]) -> list[Entry]:
        for key, values, seen in self._conditions:
            cells = [self._columns.cell(each, key) for each in found]
            seen |= {cell: _matches(key, cell, values) for cell in dict.fromkeys(cells)}
            found = [each for each, cell in zip(found, cells, strict=True) if seen[cell]]
        return found

    def require_matches(self) -> None:
        """A value that nothing had is a slip more often than a finding."""
        for key, values, seen in self._conditions:
            present = [cell for cell in seen if cell is not None]
            for value in values:
                if not any(_matches(key, cell, [value]) for cell in present):
                    what, typed = "metric" if key == "name" else key, str(value)[:80]
                    hint = _hint(typed, list(map(str, present))) or f"None of them has a {key}."
                    raise RequestError(f"No {what} {typed!r} is among what is selected. {hint}")


def _matches(key: str, cell: Scalar | None, wanted: list[Scalar]) -> bool:
    """A date may be given without its time."""
    return is_among(cell, wanted) or (key == DATE and is_among(str(cell).partition("T")[0], wanted))


def _hint(typed: str, valid: list[str]) -> str:
    hint = suggestion(typed, valid) if valid else ""
    if len(hint) < 1500:
        return hint
    return f"There are {len(valid):,}, such as {'; '.join(valid[:_MOST_CHOICES])}."


def _free_names(keys: dict[str, None], prefix: str, taken: set[str]) -> dict[str, str]:
    names, used = {}, taken | set(keys)
    for key in keys:
        name = key
        if key in taken:
            while name in used:
                name = prefix + name
            used.add(name)
        names[key] = name
    return names


@lru_cache(1)
def _date(started: datetime) -> str:
    return f"{started.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def entries(records: Iterable[Record]) -> list[Entry]:
    return [Entry(record, metric) for record in records for metric in record.metrics]


def as_number(value: object) -> float | None:
    """Of a param, or of a label, which is stored as text."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if abs(number) < 1e100 else None


def is_among(value: Scalar | None, wanted: Iterable[Scalar]) -> bool:
    """As people type it: 8 is "8", and dgemm is DGEMM."""
    if value is None:
        return False
    for each in wanted:
        if str(each).casefold() == str(value).casefold():
            return True
        # Two texts are compared as texts, since version 1.1 is not version 1.10.
        are_texts = isinstance(each, str) and isinstance(value, str)
        if not are_texts and as_number(each) is not None and as_number(each) == as_number(value):
            return True
    return False
