"""Building the site from 50, 100 and 200 copies of the published runs, and searching ten CPUs.

python -m benchmarks.site_build
"""

import contextlib
import itertools
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from bench.publish.site import builder
from bench.results import catalogue, store
from tests.publish.site.browsing import browser_on

CPUS = 10
# From the keystroke to the new table's layout.
SEARCH = """typed => {
  const [box, began] = [document.getElementById("form-search"), performance.now()];
  box.value = typed;
  box.dispatchEvent(new Event("input"));
  document.body.offsetHeight;
  return performance.now() - began;
}"""


def add_copies(results: Path, numbers: range) -> None:
    for number, source in zip(numbers, itertools.cycle(catalogue.folders().values())):
        record = store.load(source)
        record.id, record.supersedes = f"copy-{number}", None
        record.environment.devices[-1].name = f"CPU {number // 20}"
        store.save(record, shutil.copytree(source, results / record.id))


def search_times(site: Path) -> list[float]:
    with browser_on(site) as (browser, address):
        page = browser.new_page()
        page.goto(f"{address}instructions.html")
        for box in page.locator("#explorer [type=checkbox]").all()[:CPUS]:
            box.check()
        page.locator("#forms th[colspan]").nth(CPUS - 1).wait_for()
        queries = ("vpermd ymm", "add r64, m64", "div")
        return [
            page.evaluate(SEARCH, query[:n]) for query in queries for n in range(len(query) + 1)
        ]


def main() -> None:
    sizes = [len(store.load(folder).metrics) for folder in catalogue.folders().values()]
    print(f"The published runs hold {statistics.mean(sizes):,.0f} metrics on average.")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for have, count in itertools.pairwise((0, 50, 100, 200)):
            add_copies(Path("results"), range(have, count))
            began = time.perf_counter()
            site = builder.build(Path("results"), Path("site"))
            print(f"{count} runs: {time.perf_counter() - began:.1f} s", flush=True)
        times = search_times(site)
    print(f"Searching {CPUS} CPUs: {statistics.median(times):.0f} ms, at most {max(times):.0f} ms")


if __name__ == "__main__":
    main()
