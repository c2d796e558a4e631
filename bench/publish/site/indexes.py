"""The pages that span all runs: the front page, the comparison and the instruction explorer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bench.publish.site.runs import Listing
from bench.results.fleet.formats import Report
from bench.results.record import Device, Metric


@dataclass(frozen=True)
class Column:
    label: str
    suite: str
    leading: bool  # shown before a suite is chosen


@dataclass(frozen=True)
class Machines:
    title: str
    columns: list[Column]
    rows: list[tuple[Listing, Device, dict[str, Metric]]]


def _machines(title: str, runs: list[Listing], of_cpu: bool) -> Machines:
    rows = [
        (run, run.cpu if of_cpu else run.subject, figures)
        for run in runs
        if (
            figures := {
                each.label: each.metric
                for each in run.headlines
                if (each.metric.device == "cpu") == of_cpu
            }
        )
        or (run.subject.id == "cpu") == of_cpu
    ]
    suites = {label: metric.suite for *_, figures in rows for label, metric in figures.items()}
    columns = []
    for suite in dict.fromkeys(suites.values()):
        labels = [label for label in suites if suites[label] == suite]
        columns += [Column(label, suite, label in (labels[0], labels[-1])) for label in labels]
    return Machines(title, columns, rows)


def explorable(runs: list[Listing]) -> list[Listing]:
    """For each model of CPU, the run that has the most forms."""
    by_worth = sorted((run for run in runs if run.forms), key=lambda run: (run.forms, run.started))
    return sorted({run.cpu.model: run for run in by_worth}.values(), key=lambda run: run.id)


def pages(
    standing: list[Listing], corrected: list[Listing], fleets: list[Report]
) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    """Each page's file, template, title and values."""
    tables = [_machines("GPUs", standing, of_cpu=False), _machines("CPUs", standing, of_cpu=True)]
    front = {"tables": tables, "corrected": corrected, "fleets": fleets}
    yield "index.md", "front.html", "Results", front
    yield "compare.md", "compare.html", "Compare", {"runs": standing + corrected}
    yield "instructions.md", "explorer.html", "Instructions", {"runs": explorable(standing)}
