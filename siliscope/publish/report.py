"""A run's README.md and graphs/, drawn from its record."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from siliscope.cli.progress import say
from siliscope.judging.references import Question
from siliscope.judging.review import review
from siliscope.publish import context, markdown, node, sections, verdict
from siliscope.publish.blocks import Block, Chart, Diagram, Heading, Paragraph, Table
from siliscope.publish.markdown import escape
from siliscope.publish.sections import Section
from siliscope.results import cards, outputs, store
from siliscope.results.record import Record
from siliscope.system import parallel

REPORT = "README.md"
_NO_SUITE = "all"
_EARLIER_REPORT = "README.earlier.md"
_LAST_LINE = re.compile(r"\n(\| .* \||</details>|!\[.*\]\(graphs/.*\))\n\Z")
# 935 or 1,100 pixels wide, and with no text chunk before its resolution.
_OUR_PNG = re.compile(rb"\x89PNG.{8}IHDR\0\0(\x03\xa7|\x04\x4c).{17}pHYs", re.DOTALL)


def graph_path(suite: str, block: Chart | Diagram) -> str:
    return f"graphs/{suite}-{re.sub('[^a-z0-9]+', '-', block.name.lower())[:80]}.png"


def folder_for(record: Record, named: Path, out: Path | None) -> Path:
    """Where a report is drawn again. A published run's folder never changes."""
    own = named.parent if named.name == store.RECORD else named
    holds_it = os.path.isfile(own / store.RECORD)  # noqa: PTH113 (pathlib raises on a long URL)
    return out or (own if holds_it else Path("reports") / record.id)


def graphs(by_suite: Mapping[str, Iterable[Block]]) -> dict[str, bytes]:
    drawn = {
        graph_path(suite, block): block
        for suite, blocks in by_suite.items()
        for block in blocks
        if isinstance(block, Chart | Diagram)
    }
    return pictures(drawn)


def pictures(drawn: Mapping[str, Chart | Diagram]) -> dict[str, bytes]:
    """A PNG for each path."""
    if not drawn:
        return {}
    from siliscope.publish import plots  # Matplotlib takes a second

    return dict(zip(drawn, parallel.each(plots.png, [*drawn.values()]), strict=True))


def files(record: Record, leading: Sequence[str] | None = None) -> dict[str, bytes]:
    """`leading` is what stands out; by default, what the record alone shows."""
    found = list(sections.sections(record))
    of_node = list(node.blocks(record))
    if leading is None:
        leading = verdict.lines(record, review([record], Question()).review.checks)
    parts = _parts(record, of_node, found, leading)
    drawn = graphs({_NO_SUITE: of_node} | {each.suite: each.blocks for each in found})
    return drawn | {REPORT: ("\n\n".join(parts) + "\n").encode()}


def write_report(record: Record, folder: Path, leading: Sequence[str] | None = None) -> Path:
    return save(files(record, leading), folder, f"Run {record.id}, started {record.started:%F} ")


def save(made: dict[str, bytes], folder: Path, opening: str) -> Path:
    """`opening` is how a paragraph of this same report began in the releases that kept no list.

    Whether such a report was edited within cannot be told, so a copy of its text is kept.
    """
    path = folder / REPORT
    text = store.read_limited(path).decode(errors="replace") if path.is_file() else ""
    is_intact = text.startswith("# ") and f"\n\n{opening}" in text and _LAST_LINE.search(text)
    if not is_intact or outputs.Folder(folder).lists(REPORT):
        outputs.Folder(folder).write(made)
        return path

    def is_earlier(file: Path) -> bool:
        if file.suffix != ".png":
            return file.name != _EARLIER_REPORT
        is_shown = f"]({file.relative_to(folder).as_posix()})" in text
        return is_shown and bool(_OUR_PNG.match(store.read_limited(file)))

    outputs.Folder(folder, is_earlier).write({_EARLIER_REPORT: path.read_bytes()} | made)
    say(f"The text of the earlier report is kept as {folder / _EARLIER_REPORT}.")
    return path


def document(title: str, blocks: Iterable[Block]) -> str:
    return (
        "\n\n".join([f"# {escape(title)}", *(_block(_NO_SUITE, each, "##") for each in blocks)])
        + "\n"
    )


def write_blocks(title: str, blocks: Iterable[Block], path: Path) -> Path:
    """A report that is not a run's."""
    blocks = list(blocks)
    made = graphs({_NO_SUITE: blocks}) | {path.name: document(title, blocks).encode()}
    outputs.Folder(path.parent).write(made)
    return path


def _parts(
    record: Record, of_node: list[Block], found: list[Section], leading: Sequence[str]
) -> Iterator[str]:
    yield f"# {escape(record.subject.name)}"
    yield "\n".join(f"- {escape(line)}" for line in leading)
    yield f"Run {record.id}, started {record.started:%Y-%m-%d %H:%M %Z}."
    if record.labels:
        yield escape("Labels: " + ", ".join(map("=".join, record.labels.items())))
    yield from (f"> {escape(caveat)}" for caveat in context.caveats(record))
    if headlines := sections.headlines(cards.split(record)[0]):
        yield markdown.table(Table(["Headline", "Value"], [[h.label, h.metric] for h in headlines]))
    yield from (_block(_NO_SUITE, block, "##") for block in of_node)
    for section in found:
        yield f"## {escape(section.title)}"
        for note in context.suite_notes(record.suites[section.suite]):
            yield f"> {escape(note)}"
        yield from (_block(section.suite, block) for block in section.blocks)
    yield "## Environment"
    yield markdown.table(context.environment_table(record))


def _block(suite: str, block: Block, heading: str = "###") -> str:
    match block:
        case Heading():
            return f"{heading} {escape(block.text)}"
        case Paragraph():
            return escape(block.text)
        case Table():
            return markdown.table(block)
        case _:
            return f"![{escape(block.title)}]({graph_path(suite, block)})"
