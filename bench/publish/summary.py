"""The end of a run: its headline figures, how they stand to a published run, and its report."""

from collections.abc import Iterator
from pathlib import Path

from bench.publish import comparison, report, sections, terminal
from bench.publish.blocks import Block, Cell, Heading, Paragraph, Table
from bench.results import catalogue, units
from bench.results.compare import compare
from bench.results.record import Record


def conclude(record: Record, folder: Path) -> None:
    written = report.write_report(record, folder)
    terminal.show([*blocks(record, catalogue.nearest(record)), Paragraph(f"Report: {written}")])


def blocks(record: Record, published: Record | None) -> Iterator[Block]:
    yield Heading(f"{record.subject.name}: run {record.id}")
    pairs = dict(comparison.headline_pairs(compare(published, record))) if published else {}
    rows: list[list[Cell]] = []
    for headline in sections.headlines(record):
        pair = pairs.get(headline.label)
        ratio = f"{units.number(pair.ratio, 3)}, {pair.verdict}" if pair and pair.ratio else None
        rows.append([headline.label, headline.metric, *[ratio] * bool(pairs)])
    if rows:
        yield Table(["Headline", "Value", *["To the published run"] * bool(pairs)], rows)
    if not (published and pairs):
        yield Paragraph("No published run of this model has these figures to compare with.")
        return
    worse = [label for label, pair in pairs.items() if pair.verdict == "worse"]
    unclear = [label for label, pair in pairs.items() if pair.verdict == "inconclusive"]
    standing = f"Below it: {', '.join(worse)}." if worse else "No headline is clearly below it."
    if unclear:
        standing += f" Inconclusive: {'; '.join(unclear)}."
    yield Paragraph(f"The nearest published run is {published.id}. {standing}")
