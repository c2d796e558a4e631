"""Which devices stand out from like hardware, or from a published run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from bench.results.fleet import causes
from bench.results.fleet.formats import Group, Outlier
from bench.results.fleet.table import Table, with_link
from bench.results.record import Device, Record
from bench.results.tolerances import follows_software, neighbours_share, tolerance_of

_FEWEST_PEERS = 3  # of two that differ, neither is the odd one
_SIGMAS = 6  # normal noise reaches this once in a billion figures
_SIGMA_PER_MAD = 1.4826
# A fault moves many metrics of a name together; one instruction of thousands is a fluke.
_SHARE_OF_A_NAME = 0.1

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Peers:
    """The rows that have one model of GPU or CPU, and the columns that measure it."""

    table: Table
    hardware: Device
    rows: list[int]
    columns: list[int]

    def of(self, matrix: Numbers) -> Numbers:
        return matrix[np.ix_(self.rows, self.columns)]

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return np.asarray((~np.isnan(self.of(self.table.values))).sum(axis=0))

    @cached_property
    def medians(self) -> Numbers:
        return self._median(self.of(self.table.values))

    @cached_property
    def sigmas(self) -> Numbers:
        return _SIGMA_PER_MAD * self._median(np.abs(self.of(self.table.values) - self.medians))

    def _median(self, values: Numbers) -> Numbers:
        """Sorting puts NaN last, and is many times quicker than nanmedian."""
        values.sort(axis=0)
        middle = np.stack([(self.counts - 1) // 2, self.counts // 2])
        return np.asarray(np.take_along_axis(values, middle, axis=0).mean(axis=0))


def like_hardware(table: Table) -> list[Peers]:
    found: dict[tuple[object, ...], tuple[Device, list[int]]] = {}
    for row, member in enumerate(table.members):
        for device in member.environment.devices:
            found.setdefault((device.id, device.model), (device, []))[1].append(row)
    groups = []
    for device, rows in found.values():
        present = np.flatnonzero(~np.isnan(table.values[rows]).all(axis=0)).tolist()
        if columns := [each for each in present if table.columns[each].device == device.id]:
            groups.append(Peers(table, device, rows, columns))
    return groups


def spread(peers: Peers) -> Group:
    values = peers.of(peers.table.values)
    numbers = peers.medians, np.nanmin(values, axis=0), np.nanmax(values, axis=0), peers.counts
    metrics = [
        msgspec.structs.replace(
            peers.table.columns[column],
            **dict(zip(("value", "low", "high", "samples"), figures, strict=True)),
            kind="estimate",
            statistic="median",
        )
        for column, *figures in zip(peers.columns, *(n.tolist() for n in numbers), strict=True)
    ]
    return Group(model=peers.hardware.name, devices=len(peers.rows), metrics=metrics)


def among_peers(peers: Peers) -> Iterator[Outlier]:
    usual = np.where(peers.counts >= _FEWEST_PEERS, peers.medians, np.nan)
    members = [peers.table.members[row] for row in peers.rows]
    baseline = causes.Baseline([(each.environment, each.suites) for each in members])
    return _deviating(peers, usual, _SIGMAS * peers.sigmas, baseline, None)


def is_like(peers: Peers, published: Record) -> bool:
    theirs = published.device(peers.hardware.id)
    return theirs is not None and theirs.model == peers.hardware.model


def changed_methods(table: Table, published: Record) -> set[str]:
    """The suites that cannot be judged against it."""
    return {
        name
        for member in table.members
        for name, result in member.suites.items()
        if name in published.suites and result.method not in (published.suites[name].method, None)
    }


def against_published(peers: Peers, published: Record) -> Iterator[Outlier]:
    same_method = published.suites.keys() - changed_methods(peers.table, published)
    usual, margin = np.full((2, len(peers.table.columns)), np.nan)
    for metric in published.metrics:
        column = peers.table.column_of(metric)
        if column is not None and metric.suite in same_method and metric.kind != "lower_bound":
            usual[column] = np.nan if metric.value is None else metric.value
            margin[column] = (metric.bounds[1] - metric.bounds[0]) / 2
            if published.environment.is_guest:
                share = neighbours_share(metric)
                margin[column] += usual[column] * share / (1 + share)
    environment = with_link(published.environment, published.metrics)
    baseline = causes.Baseline([(environment, published.suites)])
    return _deviating(peers, usual[peers.columns], margin[peers.columns], baseline, published.id)


def _deviating(
    peers: Peers, usual: Numbers, noise: Numbers, baseline: causes.Baseline, against: str | None
) -> Iterator[Outlier]:
    """A figure counts when its whole interval lies beyond both the noise and the tolerance."""
    table = peers.table
    described = [table.columns[column] for column in peers.columns]
    shares, floors = np.array([astuple(tolerance_of(each)) for each in described]).T
    usual = np.where(list(map(follows_software, described)), np.nan, usual)
    allowed = np.maximum(noise, np.maximum(shares * np.abs(usual), floors))
    better = np.array([each.better or "" for each in described])
    beyond = (peers.of(table.highs) < usual - allowed) & (better != "lower")
    beyond |= (peers.of(table.lows) > usual + allowed) & (better != "higher")
    judged = ~np.isnan(peers.of(table.values)) & ~np.isnan(usual)

    names: dict[tuple[str, str], list[int]] = defaultdict(list)
    for place, each in enumerate(described):
        names[each.suite, each.name].append(place)
    for (suite, _), places in names.items():
        counts, among = beyond[:, places].sum(axis=1), judged[:, places].sum(axis=1)
        for row in np.flatnonzero((counts > 0) & (counts >= _SHARE_OF_A_NAME * among)):
            member = table.members[peers.rows[row]]
            figures = {
                place: table.metric(peers.rows[row], peers.columns[place])
                for place in places
                if beyond[row, place]
            }
            by_ratio = sorted(figures, key=lambda p: figures[p].bounds[0] / (usual[p] or 1))
            middle = by_ratio[len(by_ratio) // 2]
            yield Outlier(
                node=member.node,
                device=member.device,
                example=figures[middle],
                usual=float(usual[middle]),
                count=int(counts[row]),
                among=int(among[row]),
                against=against,
                causes=baseline.explain(member, suite, peers.hardware.id),
            )
