"""A CPU's figures that one rerun cannot refute, and several can.

Other programs only ever slow a CPU, so the far end of an interval says little, and the best sample
holds from run to run. That takes samples from all over the run, and work that stays with its cores.
"""

import math
from collections import defaultdict
from dataclasses import replace
from statistics import median

from bench.results.compare import Comparison, Pair, direction
from bench.results.record import Metric
from bench.results.tolerances import tolerance_of

NOTE = "beyond the best sample of the slower run"
_MARGIN = math.log(1.12)
_FEWEST_KIN = 8
_TINY = range(33)  # such a call's speed follows the addresses that a process happens to get


def marked(comparison: Comparison) -> Comparison:
    """With each suspect as a deviation, which the next look must find again."""
    moves: dict[str, list[float]] = defaultdict(list)
    for pair in comparison.pairs:
        if metrics := _sampled_throughout(pair):
            moves[pair.first.suite].append(_best(metrics[1]) - _best(metrics[0]))

    # Another clock or a crowded host moves a whole suite, and says nothing of one figure.
    drifts = {suite: median(each) for suite, each in moves.items() if len(each) >= _FEWEST_KIN}

    def judged(pair: Pair) -> Pair:
        metrics = pair.verdict == "inconclusive" and _sampled_throughout(pair)
        if not metrics or pair.first.suite in comparison.incomparable or not _is_own(metrics[0]):
            return pair
        if not _stands_out(*metrics, drifts.get(pair.first.suite, 0)):
            return pair
        return replace(pair, verdict=direction(*metrics), note=NOTE)

    return replace(comparison, pairs=list(map(judged, comparison.pairs)))


def _sampled_throughout(pair: Pair) -> tuple[Metric, Metric] | None:
    one, other = pair.first, pair.second
    if one.device != "cpu" or one.suite not in ("blas", "topology"):
        return None
    if not (isinstance(one, Metric) and isinstance(other, Metric) and one.unit == other.unit):
        return None
    is_usable = all(each.kind == "estimate" and each.bounds[0] > 0 for each in (one, other))
    return (one, other) if is_usable else None


def _is_own(metric: Metric) -> bool:
    """Not what others take a part of for minutes on end: L3, bandwidth, a package's energy."""
    if metric.suite == "blas":
        return metric.name in ("rate", "peak") and metric.params.get("n") not in _TINY
    return metric.name in ("size", "latency") and metric.params.get("cache") in ("l1", "l2", "main")


def _goodness(metric: Metric, value: float | None) -> float:
    """A logarithm that rises as the figure gets better. Others can only make a cache look small."""
    return math.log(value or 0) * (-1 if metric.better == "lower" else 1)


def _best(metric: Metric) -> float:
    return max(_goodness(metric, end) for end in metric.bounds)


def _stands_out(first: Metric, second: Metric, drift: float) -> bool:
    gain = _goodness(second, second.value) - _goodness(first, first.value)
    if abs(gain) <= math.log1p(tolerance_of(first).share) or abs(drift) > _MARGIN:
        return False
    # All six of a record's samples can fall on a shared core. A rerun's slow one shows that.
    if gain > 0 and first.suite == "blas" and second.bounds[0] < first.bounds[1]:
        return False
    slower, faster, along = (first, second, drift) if gain > 0 else (second, first, -drift)
    return _goodness(faster, faster.value) - _best(slower) > _MARGIN + max(along, 0)
