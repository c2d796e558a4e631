"""Base units as people read them. Sizes take binary prefixes; all else takes decimal ones."""

import math

from bench.results.estimate import Estimate

KIB, MIB, GIB = 2**10, 2**20, 2**30

_BINARY = [(2.0**40, "Ti"), (GIB, "Gi"), (MIB, "Mi"), (KIB, "Ki"), (1.0, "")]
_LARGE = [(1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, "")]
_SMALL = [(1.0, ""), (1e-3, "m"), (1e-6, "µ"), (1e-9, "n")]
_PREFIXES = {
    "B": _BINARY,
    "B/s": _LARGE[2:],  # vendors quote even 3,352 GB/s in GB/s
    "Hz": _LARGE[3:],
    "FLOP/s": _LARGE,
    "FLOP/J": _LARGE,
    "s": _SMALL,
    "J": _SMALL,
}


def prefixed(value: float, unit: str) -> tuple[float, str]:
    """The divisor and the label that suit a value."""
    if unit not in _PREFIXES or value == 0:
        return 1.0, "" if unit == "1" else unit
    prefixes = _PREFIXES[unit]
    divisor, prefix = next((each for each in prefixes if abs(value) >= each[0]), prefixes[-1])
    return divisor, prefix + unit


def number(value: float, digits: int = 4) -> str:
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits - 1}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def quantity(value: float, unit: str) -> str:
    divisor, label = prefixed(value, unit)
    return f"{number(value / divisor)} {label}".strip()


def describe(finding: Estimate, unit: str, interval: bool = True) -> str:
    """For instance "3,183 GB/s (3,180 to 3,190)", "≥ 64 KiB" or "unknown: no sensor"."""
    if finding.value is None:
        return f"unknown: {finding.reason}" if interval else "unknown"
    text = quantity(finding.value, unit)
    if finding.kind == "lower_bound":
        return f"≥ {text}"
    divisor, _ = prefixed(finding.value, unit)
    low, high = (number(bound / divisor) for bound in finding.bounds)
    return f"{text} ({low} to {high})" if interval and low != high else text
