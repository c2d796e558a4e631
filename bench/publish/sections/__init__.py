"""Each suite's part of a report: a module of its name with TITLE, `blocks` and `headlines`.

A suite that has none gets a table of all its metrics.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from bench.publish.blocks import Block, Chart, Headline, Paragraph, Table
from bench.results.record import Record
from bench.results.view import SuiteView, label

# What a section may raise on a record that is valid, yet not as the suite writes it.
_UNEXPECTED_CONTENT = (
    *(LookupError, TypeError, ValueError, ArithmeticError, AttributeError),
    *(StopIteration, RuntimeError),  # a generator turns the first into the second
)


@dataclass(frozen=True)
class Section:
    suite: str
    title: str
    blocks: list[Block]


def _module(suite: str) -> ModuleType | None:
    name = f"{__name__}.{suite}"
    module = import_module(name) if find_spec(name) else None
    return module if hasattr(module, "TITLE") else None


def sections(record: Record) -> Iterator[Section]:
    for suite in record.suites:
        module = _module(suite)
        yield Section(suite, module.TITLE if module else suite, _blocks(record, suite, module))


def _blocks(record: Record, suite: str, module: ModuleType | None) -> list[Block]:
    metrics = [metric for metric in record.metrics if metric.suite == suite]
    if not metrics:
        return []
    plain = Table(["Metric", "Value"], [[label(metric), metric] for metric in metrics])
    if module is None:
        return [plain]
    try:
        return list(filter(_has_content, module.blocks(SuiteView(record, suite))))
    except _UNEXPECTED_CONTENT:
        return [Paragraph("These metrics do not have this suite's usual form."), plain]


def _has_content(block: Block) -> bool:
    if isinstance(block, Chart):
        return any(series.points for series in block.series)
    return bool(block.rows) if isinstance(block, Table) else True


def headlines(record: Record) -> list[Headline]:
    found: list[Headline] = []
    for suite in record.suites:
        if module := _module(suite):
            try:
                found += module.headlines(SuiteView(record, suite))
            except _UNEXPECTED_CONTENT:
                continue
    return [each for each in found if each.metric.value is not None]
