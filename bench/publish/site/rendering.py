"""Templates into pages. Jinja escapes all that a record says."""

import json
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import escape

from bench.publish.site.data import address
from bench.results import units

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "fragment": lambda metric: quote(address(metric), safe="/=,"),
    "kind": lambda block: type(block).__name__,
    "figure": lambda metric: units.describe(metric, metric.unit, interval=False),
    "interval": lambda metric: metric.reason or units.span_of(metric, metric.unit),
}


def page(template: str, title: str, prose: str = "", **values: Any) -> str:
    """A Markdown file whose front matter holds the HTML, which follows the prose."""
    settings = {
        "title": _ascii(escape(title)),
        "html": _ascii(_TEMPLATES.get_template(template).render(title=title, **values)),
        "whole": not prose,
        "hide": ["navigation", "toc"],
    }
    lines = (f"{name}: {json.dumps(value)}\n" for name, value in settings.items())
    return f"---\n{''.join(lines)}---\n{prose}"


def _ascii(html: str) -> str:
    """JSON's escapes for characters past U+FFFF are not YAML's."""
    return html.encode("ascii", "xmlcharrefreplace").decode()
