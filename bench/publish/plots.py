"""Charts and diagrams as PNG files, through Matplotlib."""

import io
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from matplotlib.ticker import FuncFormatter, LogLocator, MultipleLocator, NullLocator

from bench.publish.blocks import Axis, Chart, Diagram, Series
from bench.results import units

# Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#7f7f7f", "#7b3fa0", "#8c6d31", "#9aa800"),
)
_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}
_STROKES: dict[str, dict[str, Any]] = {
    "line": {"marker": "o", "markersize": 3},
    "dashed": {"linestyle": "--"},
    "dots": {"marker": "o", "linestyle": "none"},
    "crosses": {"marker": "x", "linestyle": "none", "markersize": 8},
}


def png(block: Chart | Diagram) -> bytes:
    with matplotlib.rc_context(_STYLE):
        figure = _chart(block) if isinstance(block, Chart) else _diagram(block)
        content = io.BytesIO()
        figure.savefig(content, format="png", dpi=110, metadata={"Software": None})
    return content.getvalue()


def _chart(chart: Chart) -> Figure:
    figure = Figure(figsize=(8.5, 4.6), layout="constrained")
    axes = figure.add_subplot()
    axes.set_title(chart.title, loc="left", fontweight="bold")
    drawn = [series for series in chart.series if series.points]
    xs = [point.x for series in drawn for point in series.points]
    bars = [series for series in drawn if series.style == "bars"]
    categories = list(dict.fromkeys(xs)) if bars or any(isinstance(x, str) for x in xs) else []
    for number, series in enumerate(drawn):
        places: list[Any] = [categories.index(p.x) if categories else p.x for p in series.points]
        _draw(axes, series, places, COLOURS[number % len(COLOURS)], bars)
    for number, mark in enumerate(chart.marks):
        style: dict[str, Any] = {"color": "#555555", "linestyle": ":", "linewidth": 1}
        text: dict[str, Any] = {"fontsize": 8, "color": "#555555", "textcoords": "offset points"}
        if mark.axis == "x":
            axes.axvline(mark.at, **style)
            place = (mark.at, 1 - 0.05 * (number % 3))
            axes.annotate(mark.label, place, (3, -9), ("data", "axes fraction"), **text)
        else:
            axes.axhline(mark.at, **style)
            axes.annotate(mark.label, (0, mark.at), (4, 3), ("axes fraction", "data"), **text)
    _scale(axes, "y", chart.y)
    if categories:
        names = [x if isinstance(x, str) else units.quantity(x, chart.x.unit) for x in categories]
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len("".join(names)) > 60 else {}
        axes.set_xticks(range(len(names)), names, **slant)
        axes.set_xlabel(chart.x.label)
        axes.grid(False, axis="x")
    else:
        _scale(axes, "x", chart.x)
    if len(drawn) > 1:
        figure.legend(loc="outside lower center", ncols=min(len(drawn), 3), fontsize=9)
    return figure


def _draw(axes: Axes, series: Series, xs: list[Any], colour: str, bars: list[Series]) -> None:
    ys = [point.y for point in series.points]
    lows = [point.y if point.low is None else point.low for point in series.points]
    highs = [point.y if point.high is None else point.high for point in series.points]
    if series.style == "bars":
        width = 0.8 / len(bars)
        xs = [x - 0.4 + width * (bars.index(series) + 0.5) for x in xs]
        axes.bar(xs, ys, width, color=colour, label=series.label)
    else:
        axes.plot(xs, ys, color=colour, label=series.label, **_STROKES[series.style])
    axes.vlines(xs, lows, highs, color="#333333" if series.style == "bars" else colour, lw=1)


def _scale(axes: Axes, which: str, axis: Axis) -> None:
    ticks = axes.xaxis if which == "x" else axes.yaxis
    if axis.log:
        axes.set(**{f"{which}scale": "log"})
        low, high = ticks.get_view_interval()
        binary = axis.unit == "B" or (which == "x" and axis.unit == "1")
        steps = (1.0, 2.0, 5.0) if not binary and high / low < 200 else (1.0,)
        ticks.set_major_locator(LogLocator(base=2 if binary else 10, subs=steps, numticks=11))
        ticks.set_minor_locator(NullLocator())
    elif which == "y":
        axes.set_ylim(min(0, axes.get_ylim()[0]), axes.get_ylim()[1] * 1.04)
        if axis.unit == "B":  # round numbers of KiB, not of bytes
            ticks.set_major_locator(
                MultipleLocator(2 ** (int(axes.get_ylim()[1]).bit_length() - 3))
            )
    bare = axis.unit in ("1", "cycles")
    ticks.set_major_formatter(
        FuncFormatter(lambda value, _: units.quantity(value, "1" if bare else axis.unit))
    )
    ticks.set_label_text(f"{axis.label} (cycles)" if axis.unit == "cycles" else axis.label)


def _diagram(diagram: Diagram) -> Figure:
    tiers = [tier for tier in diagram.tiers if tier.boxes]
    heights = [max(len(box.lines) for box in tier.boxes) + 2.0 for tier in tiers]
    total = sum(heights) + len(tiers)
    figure = Figure(figsize=(10, 0.5 + 0.22 * total), layout="constrained")
    axes = figure.add_subplot(xlim=(-14, 101), ylim=(total, -0.5))
    axes.set_axis_off()
    axes.set_title(diagram.title, loc="left", fontweight="bold")
    top = 0.0
    for number, (tier, height) in enumerate(zip(tiers, heights, strict=True)):
        colour, width = COLOURS[number % len(COLOURS)], 100 / len(tier.boxes)
        axes.text(-14, top + height / 2, tier.label, va="center", fontsize=9, color="#555555")
        for place, box in enumerate(tier.boxes):
            corner, centre = (place * width + 0.5, top), (place + 0.5) * width
            axes.add_patch(
                FancyBboxPatch(
                    corner, width - 1, height, "square,pad=0", fc=f"{colour}1a", ec=colour
                )
            )
            axes.text(centre, top + 1, box.title, ha="center", va="center", fontweight="bold")
            for row, line in enumerate(box.lines):
                axes.text(centre, top + 2.1 + row, line, ha="center", va="center", fontsize=8.5)
        if number:
            axes.plot([50, 50], [top - 1, top], color="#555555")
        top += height + 1
    return figure
