"""From a fleet's folder to its report."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from bench.results import store
from bench.results.fleet import checks, outliers
from bench.results.fleet.expectations import Expectations
from bench.results.fleet.folder import NodeFolder
from bench.results.fleet.formats import Check, Index, NodeReport, Outlier, Report, Soaked
from bench.results.fleet.table import Table
from bench.results.record import Record


def review(
    index: Index, folder: Path, expected: Expectations | None, published: Record | None
) -> Report:
    stored = [NodeFolder(folder, node) for node in index.nodes]
    table = Table(
        [
            (number, device, path / store.RECORD)
            for number, each in enumerate(stored)
            for device, path in each.runs().items()
        ]
    )
    groups = outliers.like_hardware(table)
    odd = [each for peers in groups for each in outliers.among_peers(peers)]
    found: list[Check] = []
    if published:
        alike = [peers for peers in groups if outliers.is_like(peers, published)]
        odd += [each for peers in alike for each in outliers.against_published(peers, published)]
        found.append(_comparable(table, alike, published))
    nodes = [
        NodeReport(name=node.name, state=node.state, reason=node.reason, soak=each.soak() or [])
        for node, each in zip(index.nodes, stored, strict=True)
    ]
    found += _checks(index, nodes, table, odd, expected)
    return Report(
        format=1,
        id=index.id,
        started=index.started,
        passed=all(check.passed for check in found),
        emulated=any(each.environment.emulated for each in table.members),
        suites=list(dict.fromkeys(suite for each in table.members for suite in each.suites)),
        nodes=nodes,
        checks=found,
        outliers=sorted(odd, key=lambda each: (each.node, each.device)),
        groups=list(map(outliers.spread, groups)),
    )


def _comparable(table: Table, alike: list[outliers.Peers], published: Record) -> Check:
    """A comparison that could judge nothing must not pass."""
    subject, changed = published.subject, outliers.changed_methods(table, published)
    shared = any(table.column_of(metric) is not None for metric in published.metrics)
    faults = {
        f"no device here is a {subject.name}": all(p.hardware.id != subject.id for p in alike),
        f"the method of {', '.join(sorted(changed))} has changed since": changed,
        "it has none of these metrics": not shared,
    }
    detail = "; ".join(text for text, present in faults.items() if present)
    name = f"comparable with {published.id}"
    return Check(node=None, name=name, passed=not detail, detail=detail or subject.name)


def _checks(
    index: Index,
    nodes: list[NodeReport],
    table: Table,
    odd: list[Outlier],
    expected: Expectations | None,
) -> Iterator[Check]:
    findings = [list(checks.of_node(node, expected)) for node in index.nodes]
    soaks: dict[str, list[tuple[int, Soaked]]] = defaultdict(list)
    for number, (node, report) in enumerate(zip(index.nodes, nodes, strict=True)):
        models = {place: card.name for place, card in enumerate(node.cards)}
        for soaked in report.soak:
            soaks[models.get(soaked.device, "")].append((number, soaked))
    for alike in soaks.values():
        usual = statistics.median(soaked.flops or 0 for _, soaked in alike)
        for number, soaked in alike:
            findings[number].append(checks.of_soak(soaked, usual))
    by_device: dict[tuple[int, int], list[Outlier]] = defaultdict(list)
    for each in odd:
        by_device[each.node, each.device].append(each)
    acceptance = expected and checks.Acceptance(table, expected)
    for row, member in enumerate(table.members):
        own = findings[member.node]
        own.append(checks.of_outliers(member.device, by_device[member.node, member.device]))
        own += acceptance.of_device(row) if acceptance else ()
    yield from acceptance.of_fleet(len(nodes)) if acceptance else ()
    for number, own in enumerate(findings):
        for name, passed, detail in own:
            yield Check(node=number, name=name, passed=passed, detail=detail)
