"""How far each kind of metric moves between runs on like hardware, beside its tolerance.

python -m benchmarks.run_spread RUN RUN...
"""

import itertools
import sys
from collections import Counter, defaultdict

import numpy as np

from bench.publish import terminal
from bench.publish.blocks import Table
from bench.results import sources
from bench.results.compare import compare
from bench.results.record import Metric
from bench.results.tolerances import tolerance_of


def main() -> None:
    records = [sources.resolve(named).record for named in sys.argv[1:]]
    moves: dict[tuple[str, ...], list[float]] = defaultdict(list)
    verdicts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for one, other in itertools.combinations(records, 2):
        for pair in compare(one, other).pairs:
            if isinstance(metric := pair.first, Metric) and pair.ratio:
                kind = pair.side, metric.suite, metric.name, f"{tolerance_of(metric).share:.0%}"
                moves[kind].append(abs(pair.ratio - 1))
                verdicts[kind]["deviates" if pair.deviates else pair.verdict] += 1
    rows = [
        [
            *kind,
            *(f"{move:.1%}" for move in np.quantile(moves[kind], [0.5, 0.99, 1])),
            *(str(verdicts[kind][each]) for each in ("same", "inconclusive", "deviates")),
        ]
        for kind in sorted(moves)
    ]
    columns = "Side Suite Metric Tolerance Median p99 Most Same Inconclusive Deviating"
    terminal.show([Table(columns.split(), rows)])


if __name__ == "__main__":
    main()
