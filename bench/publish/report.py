"""A run's README.md and graphs/, drawn from its record."""

import re
from collections.abc import Iterator
from pathlib import Path

from bench.paths import write_atomically
from bench.publish import context, markdown, sections
from bench.publish.blocks import Block, Chart, Diagram, Heading, Paragraph, Table
from bench.publish.markdown import escape, printable
from bench.results import units
from bench.results.record import Record

REPORT = "README.md"


def graph_path(suite: str, block: Chart | Diagram) -> str:
    return f"graphs/{suite}-{re.sub('[^a-z0-9]+', '-', block.name.lower())[:80]}.png"


def write_graphs(record: Record, folder: Path) -> None:
    from bench.publish import plots

    for section in sections.sections(record):
        for block in section.blocks:
            if isinstance(block, Chart | Diagram):
                write_atomically(folder / graph_path(section.suite, block), plots.png(block))


def write_report(record: Record, folder: Path) -> Path:
    write_graphs(record, folder)
    write_atomically(folder / REPORT, ("\n\n".join(_parts(record)) + "\n").encode())
    return folder / REPORT


def conclude(record: Record, folder: Path) -> None:
    """The end of a run: its report, its headline figures, and where the report is."""
    report = write_report(record, folder)
    headlines = sections.headlines(record)
    width = max((len(each.label) for each in headlines), default=0)
    print(printable(f"{record.subject.name}, run {record.id}"))
    for each in headlines:
        print(printable(f"  {each.label:{width}}  {units.describe(each.metric, each.metric.unit)}"))
    print(f"Report: {report}", flush=True)


def _parts(record: Record) -> Iterator[str]:
    yield f"# {escape(record.subject.name)}"
    yield (
        f"Run {record.id}, started {record.started:%Y-%m-%d %H:%M %Z}. "
        "Figures in parentheses are 95% intervals, or the step that a search closed in on."
    )
    yield from (f"> {escape(caveat)}" for caveat in context.caveats(record))
    if headlines := sections.headlines(record):
        yield markdown.table(Table(["Headline", "Value"], [[h.label, h.metric] for h in headlines]))
    for section in sections.sections(record):
        yield f"## {escape(section.title)}"
        for note in context.suite_notes(record.suites[section.suite]):
            yield f"> {escape(note)}"
        yield from (_block(section.suite, block) for block in section.blocks)
    yield "## Environment"
    yield markdown.table(context.environment_table(record))


def _block(suite: str, block: Block) -> str:
    match block:
        case Heading():
            return f"### {escape(block.text)}"
        case Paragraph():
            return escape(block.text)
        case Table():
            return markdown.table(block)
        case _:
            return f"![{escape(block.title)}]({graph_path(suite, block)})"
