"""A record's declarations, applied to its metrics."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from siliscope.results.declarations import Declarations, Headline, Quantity, place_of
from siliscope.results.record import Fact, Metric, Record
from siliscope.results.terms import HOST, Params, Unit

_UNDECLARED_TOLERANCE = 0.1


class Quantities:
    def __init__(self, declarations: Mapping[str, Declarations]) -> None:
        self._named: dict[tuple[str, str], list[Quantity]] = defaultdict(list)
        self._for_all_params: dict[tuple[str, ...], Quantity | None] = {}
        for suite, declared in declarations.items():
            for quantity in reversed(declared.quantities):
                self._named[suite, quantity.name].append(quantity)

    def covering(
        self, suite: str, name: str, device: str, unit: Unit, params: Params
    ) -> Quantity | None:
        return next((q for q in self._named[suite, name] if q.covers(device, unit, params)), None)

    def find(self, metric: Metric) -> Quantity | None:
        key = metric.suite, metric.name, metric.device, metric.unit
        if key in self._for_all_params:
            return self._for_all_params[key]
        found = self.covering(*key, metric.params)
        named = self._named[metric.suite, metric.name]
        if not any(each.where for each in named):  # thousands of metrics share such an answer
            self._for_all_params[key] = found
        return found

    def of(self, metric: Metric) -> Quantity:
        return self.find(metric) or assumed(metric)


def assumed(metric: Metric) -> Quantity:
    """A stranger's record may hold a metric that it does not declare."""
    return Quantity(
        metric.name,
        title=metric.name.replace("_", " "),
        unit=metric.unit,
        belongs_to="host" if metric.device == HOST else "card",
        interval="median",
        better=metric.better,
        tolerance=_UNDECLARED_TOLERANCE,
        family=tuple(name for name, value in metric.params.items() if isinstance(value, str)),
    )


def curves(metrics: Sequence[Metric], quantities: Sequence[Quantity]) -> list[list[int]]:
    """The places of each family's metrics, from the smallest size to the largest."""
    found: dict[tuple[object, ...], list[int]] = defaultdict(list)
    sizes = []
    for place, (metric, quantity) in enumerate(zip(metrics, quantities, strict=True)):
        fixed = map(metric.params.get, quantity.family)
        found[metric.suite, metric.name, metric.device, quantity.belongs_to, *fixed].append(place)
        sizes.append(math.prod(v for v in metric.params.values() if not isinstance(v, str) and v))
    return [sorted(places, key=sizes.__getitem__) for places in found.values()]


def family_name(metric: Metric, quantity: Quantity) -> str:
    fixed = [f"{name}={metric.params[name]}" for name in quantity.family if name in metric.params]
    return f"{quantity.title} [{', '.join(fixed)}]" if fixed else quantity.title


@dataclass(frozen=True)
class Named:
    """A headline's metric in one record. The label heads a column across machines."""

    label: str
    metric: Metric


def headlines(record: Record) -> list[Named]:
    """With the unknown ones: a headline never gives its place to another point."""
    return headlines_among(record.metrics, record.declarations, record.facts)


def headlines_among(
    metrics: Iterable[Metric], declarations: Mapping[str, Declarations], facts: Iterable[Fact] = ()
) -> list[Named]:
    true = {(fact.suite, fact.name) for fact in facts if fact.value is True}
    by_name: dict[tuple[str, str], list[Metric]] = defaultdict(list)
    for metric in metrics:
        by_name[metric.suite, metric.name].append(metric)
    found: dict[tuple[str, str], Named] = {}
    for suite, declared in declarations.items():
        for headline in declared.headlines:
            if headline.fact and ((suite, headline.fact[0]) in true) != headline.fact[1]:
                continue
            for metric in _points(headline, by_name[suite, headline.name]):
                found.setdefault((headline.label, metric.device), Named(headline.label, metric))
    return list(found.values())


def _points(headline: Headline, metrics: list[Metric]) -> list[Metric]:
    """The best match first."""

    def order(metric: Metric) -> tuple[int, float]:
        highest = metric.params.get(headline.at_most or "", 0)
        return len(metric.params), 0 if isinstance(highest, str) else -highest

    for name, value in headline.params.items():
        metrics = [each for each in metrics if each.params.get(name) == value]
    matching = [m for m in metrics if m.unit == headline.unit and place_of(m.device) == headline.on]
    return sorted(matching, key=order)
