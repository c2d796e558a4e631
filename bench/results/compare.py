"""Two records, finding by finding."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from bench.results.record import Fact, Key, Metric, Record, key_of
from bench.results.tolerances import Side, follows_software, neighbours_share, side_of, tolerance_of

Verdict = Literal["same", "better", "worse", "different", "inconclusive"]
VERDICTS: tuple[Verdict, ...] = ("same", "better", "worse", "different", "inconclusive")
Entry = Metric | Fact

# "Same" means little where the intervals are many times wider than the tolerance.
_WIDEST_INTERVAL = 4


@dataclass(frozen=True)
class Pair:
    """The verdict is on the second."""

    first: Entry
    second: Entry
    verdict: Verdict
    note: str = ""

    @property
    def side(self) -> Side:
        return side_of(self.first)

    @property
    def deviates(self) -> bool:
        return self.verdict in ("better", "worse", "different")

    @property
    def ratio(self) -> float | None:
        if isinstance(self.first, Metric) and isinstance(self.second, Metric):
            first, second = self.first, self.second
            alike = first.unit == second.unit and "lower_bound" not in (first.kind, second.kind)
            if alike and first.value and second.value is not None:
                return second.value / first.value
        return None


@dataclass(frozen=True)
class Comparison:
    first: Record
    second: Record
    pairs: list[Pair]
    only_first: list[Entry]
    only_second: list[Entry]
    incomparable: dict[str, str]
    in_guest: bool  # either run was made in a virtual machine

    def counts(self, side: Side) -> Counter[Verdict]:
        return Counter(pair.verdict for pair in self.pairs if pair.side == side)


def identity(entry: Entry) -> tuple[type, Key]:
    return type(entry), key_of(entry)


def _judged(record: Record) -> dict[tuple[type, Key], Entry]:
    """A derived fact, such as the variant that won, may differ between sound runs."""
    entries: list[Entry] = [*record.metrics, *(f for f in record.facts if f.source != "derived")]
    return {identity(entry): entry for entry in entries}


def compare(
    first: Record, second: Record, incomparable: dict[str, str] | None = None
) -> Comparison:
    """`incomparable` gives, for a suite, the reason why its measured figures cannot be judged."""
    reasons = _changed_methods(first, second) | (incomparable or {})
    ones, others = _judged(first), _judged(second)
    in_guest = first.environment.is_guest or second.environment.is_guest
    pairs = [
        _pair(entry, others[key], reasons.get(entry.suite), in_guest)
        for key, entry in ones.items()
        if key in others
    ]
    return Comparison(
        first,
        second,
        pairs,
        only_first=[entry for key, entry in ones.items() if key not in others],
        only_second=[entry for key, entry in others.items() if key not in ones],
        incomparable=reasons,
        in_guest=in_guest,
    )


def _changed_methods(first: Record, second: Record) -> dict[str, str]:
    methods = {
        suite: (result.method, second.suites[suite].method)
        for suite, result in first.suites.items()
        if suite in second.suites
    }
    return {
        suite: f"the suite's method changed from {old} to {new}"
        for suite, (old, new) in methods.items()
        if old and new and old != new
    }


def _pair(first: Entry, second: Entry, incomparable: str | None, in_guest: bool) -> Pair:
    if isinstance(first, Fact) or isinstance(second, Fact):
        return Pair(first, second, "same" if first.value == second.value else "different")
    if incomparable and first.source != "api":
        return Pair(first, second, "inconclusive", incomparable)
    return Pair(first, second, *judge(first, second, in_guest))


def judge(first: Metric, second: Metric, in_guest: bool = False) -> tuple[Verdict, str]:
    """A difference counts only where the intervals lie further apart than the tolerance."""
    if first.unit != second.unit:
        return "inconclusive", f"one is in {first.unit}, the other in {second.unit}"
    if first.value is None or second.value is None:
        return "inconclusive", f"unknown: {first.reason if first.value is None else second.reason}"
    if follows_software(first) and first.value != second.value:
        return "inconclusive", "it follows the driver or the compiler"
    tolerance = tolerance_of(second if first.kind == "exact" else first)
    smaller = min(abs(first.value), abs(second.value))
    allowed = max(tolerance.share * smaller, tolerance.floor)
    (first_low, first_high), (second_low, second_high) = first.bounds, second.bounds
    gap = max(second_low - first_high, first_low - second_high) - _unrest(first) - _unrest(second)
    if gap > allowed:
        if in_guest and gap <= neighbours_share(first) * smaller:
            return "inconclusive", "a virtual machine's neighbours can move it this far"
        return direction(first, second), ""
    close = abs(second.value - first.value) <= allowed
    if "lower_bound" in (first.kind, second.kind):
        return ("same", "") if close and first.kind == second.kind else ("inconclusive", "a bound")
    widest = max(first_high - first_low, second_high - second_low)
    if close and widest <= 2 * _WIDEST_INTERVAL * allowed:
        return "same", ""
    return "inconclusive", "the intervals are too wide to tell"


def _unrest(metric: Metric) -> float:
    """A figure that is unsteady within a run moves as much again between runs."""
    low, high = metric.bounds
    return (high - low) / 2 if metric.kind == "estimate" else 0


def direction(first: Metric, second: Metric) -> Verdict:
    better = first.better or second.better
    if better is None:
        return "different"
    higher = (second.value or 0) > (first.value or 0)
    return "better" if higher == (better == "higher") else "worse"
