"""A run as a BibTeX entry and as CSV."""

import csv
import functools
import io
import re

from bench.results.record import Record

_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_TEX |= {"{": r"\textbraceleft{}", "}": r"\textbraceright{}", "@": "{@}"}
_COLUMNS = "suite,name,device,params,kind,value,low,high,unit,statistic,samples,source,reason"


def bibtex(record: Record) -> str:
    commit = record.environment.commit
    fields = {
        "title": f"{{{_tex(record.subject.name)}}}, measured with {{Siliscope}}",
        "author": "{The Siliscope project}",
        "year": str(record.started.year),
        "howpublished": f"Run {record.id} of {record.started:%Y-%m-%d}",
        "note": _tex(f"Commit {commit[:12]}" if commit else "No commit recorded"),
    }
    body = ",\n".join(f"  {name} = {{{value}}}" for name, value in fields.items())
    return f"@misc{{siliscope-{record.id},\n{body}\n}}\n"


def _tex(text: str) -> str:
    line = " ".join(text.split())
    return re.sub(r"[\\~^{}@&%$#_]", lambda found: _TEX.get(found[0], "\\" + found[0]), line)


@functools.lru_cache(256)
def _inert(text: str | None) -> str | None:
    """A spreadsheet runs a cell that begins like a formula."""
    return f"'{text}" if text and text.lstrip().startswith(("=", "+", "-", "@")) else text


def metrics_csv(record: Record) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS.split(","))
    writer.writerows(
        (
            m.suite,
            m.name,
            m.device,
            _inert(" | ".join([f"{name}={value}" for name, value in m.params.items()])),
            m.kind,
            m.value,
            m.low,
            m.high,
            m.unit,
            _inert(m.statistic),
            m.samples,
            m.source,
            _inert(m.reason),
        )
        for m in record.metrics
    )
    return text.getvalue()
