"""A comparison in words: the summary first, then the environments, then the findings."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from bench.publish import context, report, sections, terminal
from bench.publish.blocks import Block, Cell, Heading, Paragraph, Table
from bench.results import units
from bench.results.compare import VERDICTS, Comparison, Entry, Pair, compare, identity
from bench.results.record import Metric, Record
from bench.results.sources import Source
from bench.results.tolerances import SIDES
from bench.results.view import label

FORMATS = ("terminal", "markdown", "json")
_ROWS_OF_A_KIND, _KINDS = 3, 15
_COLUMNS = ["Finding", "A", "B", "B/A", "Verdict"]


def show(first: Source, second: Source, form: str, everything: bool) -> None:
    found = compare(first.record, second.record, first.incomparable | second.incomparable)
    if form == "json":
        print(as_json(found).decode())
    elif form == "markdown":
        print(report.document("Comparison", blocks(found, everything)), end="")
    else:
        terminal.show(blocks(found, everything))


def environment_differences(first: Record, second: Record) -> dict[str, tuple[str, str]]:
    if not (first.environment.system and second.environment.system):  # a peer's file tells none
        names = first.subject.name, second.subject.name
        return {} if names[0] == names[1] else {"device": names}
    ones, others = context.environment_facts(first), context.environment_facts(second)
    for facts, record in ((ones, first), (others, second)):
        facts["quick run"] = "yes" if record.config.quick else "no"
    pairs = {name: (ones.get(name, "–"), others.get(name, "–")) for name in ones | others}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def headline_pairs(comparison: Comparison) -> list[tuple[str, Pair]]:
    pairs = {identity(pair.second): pair for pair in comparison.pairs}
    return [
        (headline.label, pairs[identity(headline.metric)])
        for headline in sections.headlines(comparison.second)
        if identity(headline.metric) in pairs
    ]


def blocks(comparison: Comparison, everything: bool = False) -> Iterator[Block]:
    first, second = comparison.first, comparison.second
    yield Paragraph(
        f"A: {first.subject.name} ({first.id}). B: {second.subject.name} ({second.id})."
    )
    yield from map(Paragraph, summary(comparison))
    yield Heading("Environments")
    if differences := environment_differences(first, second):
        yield Table(["What differs", "A", "B"], [[name, *two] for name, two in differences.items()])
    else:
        yield Paragraph("Nothing recorded differs.")
    if headlines := headline_pairs(comparison):
        yield Heading("Headlines")
        yield Table(_COLUMNS, [_row(name, pair) for name, pair in headlines])
    if everything:
        yield Heading("All findings")
        yield Table(_COLUMNS, [_row(_name(pair.first), pair) for pair in comparison.pairs])
    elif deviating := [pair for pair in comparison.pairs if pair.deviates]:
        shown = _selection(deviating)
        yield Heading("Deviations")
        yield Table(_COLUMNS, [_row(_name(pair.first), pair) for pair in shown])
        if len(shown) < len(deviating):
            yield Paragraph(
                f"And {len(deviating) - len(shown):,} more; `compare --all` lists them."
            )


def summary(comparison: Comparison) -> list[str]:
    lines = []
    for side in SIDES:
        if counts := comparison.counts(side):
            told = ", ".join(f"{counts[each]:,} {each}" for each in VERDICTS if counts[each])
            lines.append(f"{side[0].upper()}{side[1:]} findings of B against A: {told}.")
    lines = lines or ["The two have no finding in common."]
    lines += [
        f"Not comparable in {suite}: {why}." for suite, why in comparison.incomparable.items()
    ]
    if comparison.only_first or comparison.only_second:
        only = len(comparison.only_first), len(comparison.only_second)
        lines.append("Findings of one run alone: {:,} in A, {:,} in B.".format(*only))
    return lines


def _distance(pair: Pair) -> float:
    return abs(math.log(pair.ratio)) if pair.ratio and pair.ratio > 0 else math.inf


def _selection(deviating: list[Pair]) -> list[Pair]:
    """The largest few of each kind, the GPU's first, so that one long sweep hides nothing else."""
    kinds: dict[tuple[str, ...], list[Pair]] = defaultdict(list)
    for pair in sorted(deviating, key=lambda each: (each.side, -_distance(each))):
        kinds[pair.side, pair.first.suite, pair.first.name].append(pair)
    return [pair for pairs in list(kinds.values())[:_KINDS] for pair in pairs[:_ROWS_OF_A_KIND]]


def _name(entry: Entry) -> str:
    return f"{entry.suite} {label(entry)}"


def _cell(entry: Entry) -> Cell:
    return entry if isinstance(entry, Metric) else str(entry.value)[:80]


def _row(name: str, pair: Pair) -> list[Cell]:
    ratio = None if pair.ratio is None else units.number(pair.ratio, 3)
    verdict = f"{pair.verdict}: {pair.note}" if pair.note else pair.verdict
    return [name, _cell(pair.first), _cell(pair.second), ratio, verdict]


def as_json(comparison: Comparison) -> bytes:
    def finding(pair: Pair) -> dict[str, Any]:
        fields = {name: getattr(pair.first, name) for name in ("suite", "name", "device", "params")}
        values = {"a": pair.first, "b": pair.second, "ratio": pair.ratio}
        return fields | values | {"verdict": pair.verdict, "note": pair.note or None}

    first, second = comparison.first, comparison.second
    document = {
        "a": first.id,
        "b": second.id,
        "summary": {
            side: {verdict: counts[verdict] for verdict in VERDICTS}
            for side in SIDES
            for counts in [comparison.counts(side)]
        },
        "environment": environment_differences(first, second),
        "findings": list(map(finding, comparison.pairs)),
        "only_a": comparison.only_first,
        "only_b": comparison.only_second,
    }
    return msgspec.json.encode(document)
