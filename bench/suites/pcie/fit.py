"""Time as a fixed cost plus bytes over a peak rate."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from bench.results import stats
from bench.results.estimate import Estimate

_MIN_POINTS = 4
_MIN_SHARE_OF_PEAK = 0.8  # that the largest size must reach, or the peak is an extrapolation


class Fit(NamedTuple):
    fixed_cost: Estimate
    peak: Estimate
    half_peak_size: Estimate

    @classmethod
    def unknown(cls, reason: str) -> "Fit":
        return cls(*[Estimate.unknown(reason)] * 3)


def fit(seconds_by_size: Mapping[int, float]) -> Fit:
    """Least squares on relative errors. The intervals come from the residuals."""
    count = len(seconds_by_size)
    if count < _MIN_POINTS:
        return Fit.unknown(f"fewer than {_MIN_POINTS} sizes were measured")
    sizes = np.array(list(seconds_by_size), dtype=float)
    seconds = np.array(list(seconds_by_size.values()))
    terms = np.column_stack([np.ones(count), sizes]) / seconds[:, None]
    scales = np.linalg.norm(terms, axis=0)  # the columns are ten orders of magnitude apart
    solver = np.linalg.pinv(terms / scales) / scales[:, None]
    values = solver.sum(axis=1)
    scatter = np.linalg.norm(terms @ values - 1) / np.sqrt(count - 2)
    margins = special.stdtrit(count - 2, 0.975) * scatter * np.linalg.norm(solver, axis=1)
    if (values <= margins).any():
        return Fit.unknown("the times do not lie on a line")
    fixed, per_byte = (
        Estimate.between(value, value - margin, value + margin, "fit", count)
        for value, margin in zip(values, margins, strict=True)
    )
    if values[1] * sizes.max() < _MIN_SHARE_OF_PEAK * (values[0] + values[1] * sizes.max()):
        too_small = Estimate.unknown("no size is large enough to approach the peak")
        return Fit(fixed, too_small, too_small)
    return Fit(fixed, stats.rate(1, per_byte), stats.ratio(fixed, per_byte))
