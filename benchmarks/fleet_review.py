"""Finding five planted faults among 1,000 synthetic records, beside merely reading their files.

python -m benchmarks.fleet_review [METRICS_IN_A_RECORD]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

from bench.publish import fleet_report
from bench.results.fleet.review import review
from tests.fleets import planted_fleet


def main() -> None:
    metrics = int(sys.argv[1]) if sys.argv[1:] else 4000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        index, sick = planted_fleet(folder, 1000, metrics // 4)
        began = time.perf_counter()
        size = sum(len(path.read_bytes()) for path in folder.rglob("run.json"))
        read = time.perf_counter()
        report = review(index, folder, None, None)
        fleet_report.write(report, folder)
        ended = time.perf_counter()
    found = {outlier.node for outlier in report.outliers}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"{metrics:,} metrics a record, {size / 1e9:.1f} GB, read in {read - began:.1f} s")
    print(f"Report in {ended - read:.1f} s and {peak / 1e9:.2f} GB")
    print(
        f"{len(found & sick.keys())} of {len(sick)} found, {len(found - sick.keys())} false alarms"
    )


if __name__ == "__main__":
    main()
