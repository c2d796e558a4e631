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
    headlines: list[Headline]


def _module(suite: str) -> ModuleType | None:
    name = f"{__name__}.{suite}"
    module = import_module(name) if find_spec(name) else None
    return module if hasattr(module, "TITLE") else None


def sections(record: Record) -> Iterator[Section]:
    for suite in record.suites:
        module, view = _module(suite), SuiteView(record, suite)
        title = module.TITLE if module else suite
        yield Section(suite, title, _blocks(view, module), _headlines(view, module))


def _blocks(view: SuiteView, module: ModuleType | None) -> list[Block]:
    if not view.every_metric:
        return []
    notice: list[Block] = []
    if module:
        try:
            return list(filter(_has_content, module.blocks(view)))
        except _UNEXPECTED_CONTENT:
            notice.append(Paragraph("These metrics do not have this suite's usual form."))
    return [*notice, Table(["Metric", "Value"], [[label(m), m] for m in view.every_metric])]


def _has_content(block: Block) -> bool:
    if isinstance(block, Chart):
        return any(series.points for series in block.series)
    return bool(block.rows) if isinstance(block, Table) else True


def _headlines(view: SuiteView, module: ModuleType | None) -> list[Headline]:
    try:
        found = module.headlines(view) if module else ()
        return [each for each in found if each.metric.value is not None]
    except _UNEXPECTED_CONTENT:
        return []


def headlines(record: Record) -> list[Headline]:
    views = (SuiteView(record, suite) for suite in record.suites)
    return [each for view in views for each in _headlines(view, _module(view.suite))]
