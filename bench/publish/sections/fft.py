"""The FFT study: its conclusions in sentences made from the data, its graphs and its tables."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bench.publish.blocks import (
    Axis,
    Block,
    Cell,
    Chart,
    Heading,
    Headline,
    Paragraph,
    Point,
    Series,
    Table,
    points_of,
)
from bench.results.record import Metric, Params, Scalar
from bench.results.units import number, quantity
from bench.results.view import SuiteView

TITLE = "Small FFTs"

_POINT_BYTES = {"complex64": 8, "complex128": 16}
_PATTERNS = {
    "strided": "a signal per thread",
    "staged": "staged in shared memory",
    "padded": "staged with padding",
    "direct": "direct, threads cooperate",
    "shuffle": "warp shuffles",
    "interleaved": "batch-interleaved",
    "split": "split real and imaginary",
}
_CHOICES = {
    "loads": "Load path",
    "width": "Access width (bytes)",
    "twiddles": "Twiddle factors",
    "points": "Points per thread",
    "register_cap": "Register cap",
    "pattern": "Pattern",
}
_WORDING = {
    "loads": "{} loads",
    "width": "accesses of {} bytes",
    "twiddles": "{} factors",
    "points": "{} points a thread",
}
_FIGURES = {
    "throughput": "Throughput",
    "bandwidth": "Bandwidth",
    "share_of_copy": "Share of copy",
    "ratio_to_library": "Ratio to library",
    "memory_only_bandwidth": "Memory alone",
    "arithmetic_only_throughput": "Arithmetic alone",
    "registers": "Registers",
    "spill_bytes": "Spilled",
    "occupancy": "Occupancy",
}
_LEVEL = 0.005  # a ratio moves by about this much between runs, more than its interval shows
_N = Axis("Points of a signal, N", log=True)


@dataclass(frozen=True)
class _Kernel:
    """The metrics that share one set of params."""

    params: Params
    metrics: dict[str, Metric]

    def value(self, name: str) -> float:
        """Zero if it is absent or unknown."""
        return (self.metrics[name].value or 0) if name in self.metrics else 0

    @property
    def speed(self) -> float:
        return self.value("bandwidth")

    @property
    def arithmetic(self) -> float:
        return self.value("arithmetic_only_throughput")

    @property
    def intensity(self) -> float:
        return 5 * math.log2(int(self.params["n"])) / (2 * _POINT_BYTES[self.precision])

    @property
    def precision(self) -> str:
        return str(self.params["precision"])

    @property
    def bound(self) -> str | None:
        """The half that is the slower on its own."""
        memory = self.value("memory_only_bandwidth") * self.intensity
        return ("memory" if memory <= self.arithmetic else "arithmetic") if memory else None


def _studies(view: SuiteView) -> dict[Scalar, list[_Kernel]]:
    kernels: dict[frozenset[tuple[str, Scalar]], _Kernel] = {}
    for name in _FIGURES:
        for metric in view.metrics(name):
            key = frozenset(metric.params.items())
            kernels.setdefault(key, _Kernel(metric.params, {})).metrics[name] = metric
    studies = defaultdict(list)
    for kernel in kernels.values():
        studies[kernel.params["study"]].append(kernel)
    return studies


def _by(kernels: Iterable[_Kernel], *params: str) -> dict[tuple[Scalar, ...], list[_Kernel]]:
    """Those that were timed, sorted into groups."""
    groups = defaultdict(list)
    for kernel in kernels:
        if kernel.speed:
            groups[tuple(kernel.params.get(each, "") for each in params)].append(kernel)
    return groups


def _speed(kernel: _Kernel) -> float:
    return kernel.speed


def headlines(view: SuiteView) -> Iterator[Headline]:
    for precision in _POINT_BYTES:
        if mean := view.metric("ratio_to_library", study="mean", precision=precision):
            yield Headline(f"FFT / vendor's, {precision}", mean)
    for name, label in (("throughput", "FFT, N=64"), ("share_of_copy", "FFT / copy, N=64")):
        if best := view.metric(name, study="best", precision="complex64", n=64):
            yield Headline(label, best)


def blocks(view: SuiteView) -> Iterator[Block]:
    studies = _studies(view)
    library = str(view.fact("library") or "the library")
    yield Paragraph(
        f"Batched {view.fact('direction') or 'forward'} transforms, out of place. The study is "
        "inspired by Lobeiras, Amor and Doallo (2013); it does not reproduce their paper. "
        "Throughput counts 5 N log2 N operations a signal, and bandwidth one read and one write."
        + " The input fits in the device's cache."
        * bool(view.fact("fits_in_cache"))
    )
    if errors := view.facts("largest_error"):
        largest = " and ".join(f"{each.value} in {each.params['precision']}" for each in errors)
        yield Paragraph(f"The largest relative error of a timed kernel was {largest}.")
    if isinstance(failed := view.fact("failed"), list):
        yield Table(["Failed, and not timed"], [[str(each)] for each in failed])
    yield from _best(view, studies, library)
    yield from _patterns(studies)
    for study in ("loads", "width", "twiddles"):
        if studies[study]:
            yield Heading(_CHOICES[study])
            yield Paragraph(_contrast(studies[study], study))
            if study == "twiddles":
                yield from _hidden_contrast(studies[study], study)
            yield _table(studies[study], folded="Figures")
    yield from _pressure(studies["points"], studies["register_cap"])
    yield from _bounds(studies)


def _table(kernels: Sequence[_Kernel], folded: str | None = None) -> Table:
    choices = [name for name in _CHOICES if any(name in each.params for each in kernels)]
    figures = [name for name in _FIGURES if any(name in each.metrics for each in kernels)]
    rows: list[list[Cell]] = [
        [
            *(str(each.params.get(name, "")) for name in ("precision", "n", *choices)),
            *map(each.metrics.get, figures),
            each.bound,
        ]
        for each in kernels
    ]
    titles = [*map(_CHOICES.__getitem__, choices), *map(_FIGURES.__getitem__, figures)]
    return Table(["Precision", "N", *titles, "Bound by"], rows, folded)


def _best(view: SuiteView, studies: dict[Scalar, list[_Kernel]], library: str) -> Iterator[Block]:
    if not studies["best"]:
        return
    yield Heading("The best variant")
    leads = []
    for (precision,), kernels in _by(studies["best"], "precision").items():
        shares = [each.value("share_of_copy") for each in kernels]
        text = f"In {precision} the best variant reaches {_span(shares, '.1%')} of the copy's speed"
        if ratios := view.metrics("ratio_to_library", study="best", precision=precision):
            text += _against(ratios, library)
        mean = view.metric("ratio_to_library", study="mean", precision=precision)
        if mean and mean.value:
            text += f". The geometric mean over the sizes from 4 is {mean.value:.3f}"
        yield Paragraph(f"{text}.")
        percent = [
            Point(point.x, *(100 * ((each or 0) - 1) for each in (point.y, point.low, point.high)))
            for point in points_of(ratios, "n")
            if point.x != 2
        ]
        leads.append(Series(str(precision), percent, "bars"))
    yield Chart("lead", f"Lead over {library}, from N = 4", _N, Axis("Lead (%)"), leads)
    names = [name for name in _FIGURES if name in studies["best"][0].metrics]
    rows: list[list[Cell]] = [
        [
            each.precision,
            str(each.params["n"]),
            *map(each.metrics.get, names),
            str(view.fact("best_variant", precision=each.precision, n=each.params["n"]) or ""),
        ]
        for each in studies["best"]
    ]
    yield Table(["Precision", "N", *map(_FIGURES.__getitem__, names), "Variant"], rows)


def _span(values: Sequence[float], style: str) -> str:
    return " to ".join(dict.fromkeys(format(each, style) for each in (min(values), max(values))))


def _against(ratios: Sequence[Metric], library: str) -> str:
    ahead = sum(each.bounds[0] > 1 + _LEVEL for each in ratios)
    behind = sum(each.bounds[1] < 1 - _LEVEL for each in ratios)
    return (
        f", and {_span([each.value or 0 for each in ratios], '.3f')} of {library}'s: ahead at "
        f"{ahead} of {len(ratios)} sizes, behind at {behind}, and level (within {_LEVEL:.1%}) at "
        f"{len(ratios) - ahead - behind}"
    )


def _patterns(studies: dict[Scalar, list[_Kernel]]) -> Iterator[Block]:
    if not studies["pattern"]:
        return
    yield Heading("Access pattern")
    for (precision,), kernels in _by(studies["pattern"], "precision").items():
        patterns = {str(name): found for (name,), found in _by(kernels, "pattern").items()}
        yield Paragraph(f"In {precision}, {_pattern_conclusions(patterns)}")
        series = _by_size(patterns, "bandwidth")
        copies = [each.metrics["bandwidth"] for each in studies["copy"]]
        ceiling = points_of((each for each in copies if each.params["precision"] == precision), "n")
        series.append(Series("copy", ceiling, "dashed"))
        title = f"Access pattern by size, {precision}"
        yield Chart(f"patterns-{precision}", title, _N, Axis("Bandwidth", "B/s"), series)
        yield Chart(
            f"patterns-arithmetic-{precision}",
            f"The same without memory traffic, {precision}",
            _N,
            Axis("Throughput", "FLOP/s"),
            _by_size(patterns, "arithmetic_only_throughput"),
        )
    yield _table(studies["pattern"], folded="Figures of every pattern")


def _by_size(patterns: dict[str, list[_Kernel]], figure: str) -> list[Series]:
    return [
        Series.of(label, (each.metrics[figure] for each in patterns.get(name, ())), "n")
        for name, label in _PATTERNS.items()
    ]


def _pattern_conclusions(patterns: dict[str, list[_Kernel]]) -> str:
    def share(kernel: _Kernel) -> float:
        return kernel.value("share_of_copy")

    worst = {name: min(kernels, key=share) for name, kernels in patterns.items()}
    ranked = sorted(worst, key=lambda name: -share(worst[name]))
    listed = "; ".join(
        f"{_PATTERNS[name]} {share(worst[name]):.0%} (N = {worst[name].params['n']})"
        for name in ranked
    )
    text = f"each pattern keeps at least this share of the copy's speed: {listed}."
    unpadded = {each.params["n"]: each for each in patterns.get("staged", ())}
    pairs = [
        (each, unpadded[each.params["n"]])
        for each in patterns.get("padded", ())
        if each.params["n"] in unpadded
    ]
    if pairs:
        whole = [padded.speed / plain.speed for padded, plain in pairs]
        alone = [padded.arithmetic / plain.arithmetic for padded, plain in pairs]
        text += (
            f" Padding multiplies the speed of staging by {_span(whole, '.2f')}, "
            f"and by {_span(alone, '.2f')} with the memory traffic left out."
        )
    return text


def _place(kernel: _Kernel, *others: str) -> str:
    parts = [f"N = {kernel.params['n']}", kernel.precision]
    return ", ".join(parts + [str(kernel.params[each]) for each in others if each in kernel.params])


def _contrast(kernels: Sequence[_Kernel], choice: str) -> str:
    """Where the choice matters most, and where least."""
    pairs = [
        (max(group, key=_speed), min(group, key=_speed))
        for group in _by(kernels, "precision", "n", "pattern").values()
        if len(group) > 1
    ]
    if not pairs:
        return "Too few variants ran to compare them."
    pairs.sort(key=lambda pair: pair[0].speed / pair[1].speed)
    fast, slow = pairs[-1]
    if fast.metrics["bandwidth"].bounds[0] <= slow.metrics["bandwidth"].bounds[1]:
        return "The largest difference is within the noise."
    lead = _lead(fast, slow, choice, fast.speed / slow.speed)
    text = f"The choice matters most at {_place(fast, 'pattern')}, where {lead}."
    if len(pairs) > 1:
        fast, slow = pairs[0]
        gap = fast.speed / slow.speed - 1
        text += f" It matters least at {_place(fast, 'pattern')}: {gap:.1%} between the extremes."
    return text


def _hidden_contrast(kernels: Sequence[_Kernel], choice: str) -> Iterator[Paragraph]:
    """A choice that hides behind the memory traffic shows when that is left out."""
    groups = _by(kernels, "precision", "n").values()
    ranked = [sorted(group, key=lambda each: each.arithmetic) for group in groups if len(group) > 1]
    if ranked:
        slow, *_, fast = max(ranked, key=lambda group: group[-1].arithmetic / group[0].arithmetic)
        yield Paragraph(
            f"With the memory traffic left out, the widest gap is at {_place(fast)}: "
            f"{_lead(fast, slow, choice, fast.arithmetic / slow.arithmetic)}."
        )


def _lead(fast: _Kernel, slow: _Kernel, choice: str, factor: float) -> str:
    first, second = (_WORDING[choice].format(each.params[choice]) for each in (fast, slow))
    return f"{first} are {factor:.2f} times as fast as {second}"


def _pressure(by_points: list[_Kernel], capped: list[_Kernel]) -> Iterator[Block]:
    if by_points:
        yield Heading("Register pressure: points per thread")
        yield Paragraph(_contrast(by_points, "points"))
        yield from _hidden_contrast(by_points, "points")
        yield _table(by_points, folded="Figures")
    if capped:
        yield Heading("Register pressure: caps")
        yield Paragraph(" ".join(_spill_conclusions(capped)))
        yield _table(capped, folded="Figures")
    series = [
        Series(
            f"{precision}, {'spills' if spills else 'no spills'}",
            [
                Point(each.value("registers"), each.speed)
                for each in kernels
                if "registers" in each.metrics and bool(each.value("spill_bytes")) == spills
            ],
            "crosses" if spills else "dots",
        )
        for (precision,), kernels in _by([*by_points, *capped], "precision").items()
        for spills in (False, True)
    ]
    registers, speed = Axis("Registers of a thread"), Axis("Bandwidth", "B/s")
    yield Chart("registers", "Speed against registers", registers, speed, series)


def _spill_conclusions(capped: list[_Kernel]) -> Iterator[str]:
    for (_, _, points), kernels in _by(capped, "precision", "n", "points").items():
        best, tightest = max(kernels, key=_speed), min(kernels, key=lambda k: k.value("registers"))
        spilled = tightest.value("spill_bytes")
        yield (
            f"At {_place(best)}, with {points} points a thread, "
            f"{number(tightest.value('registers'))} registers spill "
            f"{quantity(spilled, 'B') if spilled else 'nothing'} and give "
            f"{tightest.speed / best.speed:.0%} of the best speed, which takes "
            f"{number(best.value('registers'))} at an occupancy of {best.value('occupancy'):.0%}."
        )


def _on_roofline(kernels: Iterable[_Kernel], bound: str | None) -> list[Point]:
    return [Point(k.intensity, k.value("throughput")) for k in kernels if k.bound == bound]


def _bounds(studies: dict[Scalar, list[_Kernel]]) -> Iterator[Block]:
    halved = [each for name in _CHOICES for each in studies[name] if each.bound]
    if not halved:
        return
    yield Heading("What bounds a variant")
    counts = Counter(each.bound for each in halved)
    yield Paragraph(
        "Each variant also ran with its memory traffic alone, and with its arithmetic and "
        f"exchanges alone. Memory is the slower half in {counts['memory']} of {len(halved)} "
        f"cases, and arithmetic in {counts['arithmetic']}."
    )
    copy = max((each.speed for each in studies["copy"]), default=0)
    for (precision,), kernels in _by(halved, "precision").items():
        best = [each for each in studies["best"] if each.precision == precision and each.speed]
        peak = max(each.arithmetic for each in kernels)
        series = [
            Series("bound by memory", _on_roofline(kernels, "memory"), "dots"),
            Series("bound by arithmetic", _on_roofline(kernels, "arithmetic"), "crosses"),
            Series("best variant", _on_roofline(best, None), "dots"),
        ]
        if copy:
            left, ridge = min(each.intensity for each in kernels), peak / copy
            right = 1.5 * max(ridge, *(each.intensity for each in kernels))
            roof = [Point(x, min(x * copy, peak)) for x in (min(left, ridge) / 1.5, ridge, right)]
            series.append(Series("roof: the copy, then the fastest arithmetic", roof, "dashed"))
        yield Chart(
            f"roofline-{precision}",
            f"Roofline, {precision}",
            Axis("Operations a byte", log=True),
            Axis("Throughput", "FLOP/s", log=True),
            series,
        )
