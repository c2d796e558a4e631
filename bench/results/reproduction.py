"""Whether reruns bear a record out, for the GPU and for the host apart."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bench.results import suspects
from bench.results.compare import Comparison, Entry, Pair, compare, identity, judge
from bench.results.record import Metric, Record
from bench.results.tolerances import Side, neighbours_share, side_of
from bench.results.view import label

SECOND_LOOKS = 3
# Of a suite's metrics, how many must be confirmed for the suite to count as reproduced.
_CONFIRMED_SHARE = 0.5


@dataclass(frozen=True)
class Judgement:
    side: Side
    reproduced: bool
    counts: bool  # another CPU beside the same GPU says nothing against the record
    reason: str


def looked_at(
    record: Record, rerun: Record, again: Callable[[list[str], int], Record]
) -> Comparison:
    """`again` measures the suites in doubt once more, for the look of that number."""
    found = suspects.marked(compare(record, rerun))
    for look in range(1, SECOND_LOOKS + 1):
        if suites := _in_doubt(found):
            found = with_second_look(found, suspects.marked(compare(record, again(suites, look))))
    return found


def with_second_look(earlier: Comparison, later: Comparison) -> Comparison:
    """A deviation stands only where both looks lean the same way, and one of them is sure."""
    again = {identity(pair.first): pair for pair in later.pairs}

    def settled(pair: Pair) -> Pair:
        second = again.get(identity(pair.first))
        if second is None or pair.verdict == "same":
            return pair
        if second.verdict == "same":
            return second
        for sure, other in ((second, pair), (pair, second)):
            if sure.deviates and _leans_like(other, sure):
                return sure
        return replace(pair, verdict="inconclusive", note=pair.note or "it moves between reruns")

    return replace(earlier, pairs=list(map(settled, earlier.pairs)))


def _leans_like(pair: Pair, sure: Pair) -> bool:
    """A wide interval clears nothing if its value is still half as far off, but for a suspect."""
    if pair.ratio is None or sure.ratio in (None, 1) or sure.note == suspects.NOTE:
        return pair.verdict == sure.verdict
    moved = (pair.ratio - 1) / ((sure.ratio or 0) - 1)
    return moved > (0 if pair.deviates else 0.5)


def judgements(comparison: Comparison, headlines: Sequence[Metric] = ()) -> list[Judgement]:
    found = []
    for side, counts in _sides(comparison).items():
        faults = _faults(comparison, side) + _missing(comparison, side, headlines)
        verdicts = comparison.counts(side)
        holding = f"{verdicts['same']:,} hold, {verdicts['inconclusive']:,} are inconclusive"
        reason = "; ".join(faults) or f"{holding}, and none deviates"
        found.append(Judgement(side, not faults, counts, reason))
    return found


def _sides(comparison: Comparison) -> dict[Side, bool]:
    """Those that the record has, and whether each counts."""
    sides = sorted(set(map(side_of, comparison.first.metrics)))
    same_host = _cpu(comparison.first) == _cpu(comparison.second)
    return {side: side == "GPU" or same_host or "GPU" not in sides for side in sides}


def _missing(comparison: Comparison, side: Side, headlines: Sequence[Metric]) -> list[str]:
    """A headline, or most metrics of a name, that the rerun has no value for."""
    again = {
        identity(pair.first)
        for pair in comparison.pairs
        if pair.second.value is not None or not _is_sharp(pair.first, comparison)
    }
    known = [m for m in comparison.first.metrics if m.value is not None and side_of(m) == side]
    gone = [metric for metric in known if identity(metric) not in again]
    totals = Counter((metric.suite, metric.name) for metric in known)
    lost = Counter((metric.suite, metric.name) for metric in gone)
    names = [" ".join(name) for name, count in lost.items() if count > totals[name] / 2]
    names = names or [f"{each.suite} {label(each)}" for each in headlines if each in gone]
    return [f"the rerun lacks {', '.join(names[:8])}"] if names else []


def _cpu(record: Record) -> object:
    cpu = record.device("cpu")
    return cpu and cpu.model


def _is_sharp(entry: Entry, comparison: Comparison) -> bool:
    """Whether a sound rerun can be expected to confirm it."""
    if not isinstance(entry, Metric) or (comparison.in_guest and neighbours_share(entry)):
        return False
    return judge(entry, entry)[0] == "same"


def _unconfirmed(comparison: Comparison, side: Side) -> dict[str, str]:
    metrics = (each for each in comparison.first.metrics if side_of(each) == side)
    sharp = {identity(each): each.suite for each in metrics if _is_sharp(each, comparison)}
    held = Counter(sharp.get(identity(p.first)) for p in comparison.pairs if p.verdict == "same")
    return {
        suite: f"only {held[suite]:,} of {suite}'s {count:,} could be confirmed"
        for suite, count in Counter(sharp.values()).items()
        if held[suite] < _CONFIRMED_SHARE * count
    }


def _in_doubt(comparison: Comparison) -> list[str]:
    """The suites in which another look could change the verdict."""
    sides = [side for side, counts in _sides(comparison).items() if counts]
    vague = (suite for side in sides for suite in _unconfirmed(comparison, side))
    deviating = (pair for pair in comparison.pairs if pair.deviates and pair.side in sides)
    return sorted({*vague, *(pair.first.suite for pair in deviating)})


def _faults(comparison: Comparison, side: Side) -> list[str]:
    pairs = [pair for pair in comparison.pairs if pair.side == side]
    deviating = Counter(pair.first.suite for pair in pairs if pair.deviates)
    faults = _unconfirmed(comparison, side)
    faults |= {suite: f"{n:,} of {suite}'s findings deviate" for suite, n in deviating.items()}
    for suite in {each.suite for each in comparison.first.metrics if side_of(each) == side}:
        before, now = (each.suites.get(suite) for each in (comparison.first, comparison.second))
        if now is None or (now.status != "ok" and before and now.status != before.status):
            faults[suite] = f"{suite} {f'is {now.status}' if now else 'did not run'}"
    if not faults and not any(pair.verdict == "same" for pair in pairs):
        return ["nothing could be confirmed"]
    return list(faults.values())


def reproduced(found: list[Judgement]) -> bool:
    return bool(found) and all(each.reproduced for each in found if each.counts)
