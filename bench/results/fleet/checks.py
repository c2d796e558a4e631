"""Acceptance. What is missing fails: a node, a card, a suite or a metric."""

from collections.abc import Iterator

import numpy as np

from bench.results import units
from bench.results.fleet.expectations import Expectations, Floor
from bench.results.fleet.formats import HOST_SUITE, Check, Node, Outlier, Soaked
from bench.results.fleet.table import LINK, Table
from bench.results.view import label

Finding = tuple[str, bool, str]  # a check's name, whether it passed, and what was found

_SLOWEST_SOAK = 0.8  # of like devices' median; at the power cap, sound chips differ by a tenth


def of_node(node: Node, expected: Expectations | None) -> Iterator[Finding]:
    yield "finished", node.state == "done", node.state
    gpus = [card.name for card in node.cards if card.arch != "cpu"]
    if expected and expected.gpus is not None:
        yield "GPU count", len(gpus) == expected.gpus, f"{len(gpus)}; expected {expected.gpus}"
    if expected and expected.model:
        right = bool(gpus) and all(expected.model.lower() in name.lower() for name in gpus)
        found = ", ".join(dict.fromkeys(gpus)) or "no GPU"
        yield "GPU model", right, f"{found}; expected {expected.model}"


def of_soak(soaked: Soaked, usual_flops: float = 0) -> Finding:
    """A card at full load is meant to sit at its power cap."""
    throttling = set(soaked.conditions.throttling if soaked.conditions else ()) - {"power cap"}
    speed = soaked.flops / usual_flops if soaked.flops and usual_flops else 1
    faults = {
        f"{speed:.0%} of the usual speed": speed < _SLOWEST_SOAK,
        f"{soaked.problem}": soaked.problem,
        f"{soaked.wrong_results:,} wrong results": soaked.wrong_results,
        f"{soaked.uncorrected_errors} uncorrected ECC errors": soaked.uncorrected_errors,
        f"throttled by {' and '.join(sorted(throttling))}": throttling,
    }
    found = "; ".join(text for text, present in faults.items() if present)
    return f"device {soaked.device}: soak", not found, found or f"{soaked.rounds:,} rounds verified"


def of_outliers(device: int, outliers: list[Outlier]) -> Finding:
    names = dict.fromkeys(f"{each.example.suite} {each.example.name}" for each in outliers)
    found = f"deviates in {', '.join(names)}" if outliers else "nothing stands out"
    return f"device {device}: no outlier", not outliers, found


class Acceptance:
    """The expectations that bind each measured device."""

    def __init__(self, table: Table, expected: Expectations) -> None:
        self._table, self._expected = table, expected
        self._bound = [
            (floor, [place for place, each in enumerate(table.columns) if floor.binds(each)])
            for floor in expected.floor
        ]
        self._first_rows = {each.node: row for row, each in reversed([*enumerate(table.members)])}

    def of_fleet(self, nodes: int) -> Iterator[Check]:
        if (wanted := self._expected.nodes) is not None:
            found = f"{nodes}; expected {wanted}"
            yield Check(node=None, name="node count", passed=nodes == wanted, detail=found)

    def of_device(self, row: int) -> Iterator[Finding]:
        for name, passed, detail in self._findings(row):
            yield f"device {self._table.members[row].device}: {name}", passed, detail

    def _findings(self, row: int) -> Iterator[Finding]:
        member, expected = self._table.members[row], self._expected
        short = [f"{name} is {s.status}" for name, s in member.suites.items() if s.status != "ok"]
        yield "suites", not short, ", ".join(short) or "all ran"
        if expected.driver is not None:
            driver = member.environment.driver
            yield "driver", expected.takes_driver(driver), f"{driver}; expected {expected.driver}"
        gpu = member.hardware("gpu0")
        for name in LINK:
            if (wanted := getattr(expected, name)) is not None:
                found = int(gpu.details.get(name, 0)) if gpu else 0
                detail = f"{found or 'not measured (the suite pcie does that)'}; expected {wanted}"
                yield name.replace("_", " "), found >= wanted, detail
        for floor, columns in self._bound:
            if floor.suite.lower() != HOST_SUITE or row == self._first_rows[member.node]:
                yield self._floor(row, floor, columns)

    def _floor(self, row: int, floor: Floor, columns: list[int]) -> Finding:
        limit, unit = floor.limit
        params = "".join(f" {name}={value}" for name, value in floor.params.items())
        wanted = f"{'at most' if floor.at_most else 'at least'} {units.quantity(limit, unit)}"
        name = f"{floor.suite} {floor.name}{params} {wanted}"
        values = self._table.values[row, columns]
        if np.isnan(values).all():
            return name, False, "no such metric was measured"
        on_others = ~np.isnan(self._table.values[:, columns]).all(axis=0)
        if (gaps := np.flatnonzero(np.isnan(values) & on_others)).size:
            return name, False, f"{label(self._table.columns[columns[gaps[0]]])} has no value"
        worst = columns[(np.nanargmax if floor.at_most else np.nanargmin)(values)]
        metric, value = self._table.columns[worst], self._table.values[row, worst]
        if metric.unit != unit:
            return name, False, f"this metric is in {metric.unit}"
        holds = value <= limit if floor.at_most else value >= limit
        return name, bool(holds), f"{label(metric)} is {units.quantity(value, unit)}"
