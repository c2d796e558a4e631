"""Whether reruns bear a record out, for the GPU and for the host apart."""

from collections import Counter
from dataclasses import dataclass, replace

from bench.results.compare import Comparison, Entry, Pair, identity
from bench.results.record import Metric, Record
from bench.results.tolerances import Side, side_of

# Of a suite's known metrics, how many must be confirmed for the suite to count as reproduced.
_CONFIRMED_SHARE = 0.5


@dataclass(frozen=True)
class Judgement:
    side: Side
    reproduced: bool
    counts: bool  # another CPU beside the same GPU says nothing against the record
    reason: str


def with_second_look(earlier: Comparison, later: Comparison) -> Comparison:
    """A deviation stands only where measuring once more shows it again, the same way."""
    again = {identity(pair.first): pair for pair in later.pairs}

    def settled(pair: Pair) -> Pair:
        second = again.get(identity(pair.first))
        if second is None or pair.verdict == "same":
            return pair
        if second.verdict == "same" or (pair.deviates and _alike(pair, second)):
            return second
        return replace(pair, verdict="inconclusive", note=pair.note or "it moves between reruns")

    return replace(earlier, pairs=list(map(settled, earlier.pairs)))


def _alike(one: Pair, other: Pair) -> bool:
    return one.verdict == other.verdict and ((one.ratio or 1) > 1) == ((other.ratio or 1) > 1)


def judgements(comparison: Comparison) -> list[Judgement]:
    sides = dict.fromkeys(side_of(metric) for metric in comparison.first.metrics)
    other_host = _cpu(comparison.first) != _cpu(comparison.second)
    found = []
    for side in sorted(sides):
        faults = _faults(comparison, side)
        confirmed = comparison.counts(side)["same"]
        reason = "; ".join(faults) or f"{confirmed:,} findings hold and none deviates"
        counts = not (side == "host" and other_host and "GPU" in sides)
        found.append(Judgement(side, not faults, counts, reason))
    return found


def _cpu(record: Record) -> object:
    cpu = record.device("cpu")
    return cpu and cpu.model


def _faults(comparison: Comparison, side: Side) -> list[str]:
    def is_known(entry: Entry) -> bool:
        return isinstance(entry, Metric) and entry.value is not None and side_of(entry) == side

    pairs = [pair for pair in comparison.pairs if pair.side == side]
    deviating = Counter(pair.first.suite for pair in pairs if pair.deviates)
    confirmed = Counter(p.first.suite for p in pairs if p.verdict == "same" and is_known(p.first))
    faults = [f"{count:,} of {suite}'s findings deviate" for suite, count in deviating.items()]
    for suite, known in Counter(m.suite for m in comparison.first.metrics if is_known(m)).items():
        before, now = (each.suites.get(suite) for each in (comparison.first, comparison.second))
        if now is None or (now.status != "ok" and before and now.status != before.status):
            faults.append(f"{suite} {f'is {now.status}' if now else 'did not run'}")
        elif confirmed[suite] < _CONFIRMED_SHARE * known and suite not in deviating:
            faults.append(f"only {confirmed[suite]:,} of {suite}'s {known:,} could be confirmed")
    return faults


def reproduced(found: list[Judgement]) -> bool:
    return bool(found) and all(each.reproduced for each in found if each.counts)
