"""The study of each size: check every variant, time the right ones, choose one, time it afresh."""

import gzip
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from bench.fft import check, plan, quantities, results, shapes
from bench.fft.engine import PARTS, Engine, Enqueue, Work, parts_of
from bench.fft.gpu_engine import GpuEngine
from bench.fft.opencl_engine import OpenClEngine
from bench.fft.options import Options
from bench.fft.plan import Group
from bench.fft.results import Finding
from bench.fft.variant import POWERS, Precision, Variant
from siliscope.cli.errors import MeasurementError
from siliscope.devices import host
from siliscope.harness.sampling import Stopping
from siliscope.harness.session import Session
from siliscope.results.estimate import Estimate
from siliscope.results.privacy import anonymous
from siliscope.results.record import Params
from siliscope.results.units import GIB, MIB, quantity

Span = tuple[float, float]

# Every kernel has run in its check, and the card is never idle for long, so none is warmed up.
_ON_A_GPU = {
    "survey": Stopping(tolerance=0.02, seconds=0.02, min_samples=6, max_samples=30, warm_ups=0),
    "race": Stopping(tolerance=math.inf, min_samples=3, warm_ups=0),
    "playoff": Stopping(tolerance=math.inf, min_samples=6, warm_ups=0),
    "final": Stopping(tolerance=0.0005, seconds=0.05, min_samples=12, max_samples=60, warm_ups=0),
    "brief final": Stopping(
        tolerance=0.001, seconds=0.025, min_samples=12, max_samples=30, warm_ups=0
    ),
    "copies": Stopping(tolerance=0.0005, seconds=0.05, min_samples=12, max_samples=60),
}
# A CPU shares its cores and caches with the system, so its samples scatter by several percent.
_ON_A_CPU = {
    "survey": Stopping(tolerance=0.03, seconds=0.15, min_samples=6, max_samples=60, warm_ups=1),
    "race": Stopping(tolerance=math.inf, min_samples=6, warm_ups=1),
    "playoff": Stopping(tolerance=math.inf, min_samples=6, warm_ups=1),
    "final": Stopping(tolerance=0.02, seconds=0.35, min_samples=12, max_samples=200, warm_ups=1),
    "copies": Stopping(tolerance=0.02, seconds=0.1, min_samples=12, max_samples=200),
}
_CHECKING, _CHECKING_OPENCL = 0.3, 0.6  # of the suite's time
_FINALISTS = 4
_AT_ONCE = 128  # variants between two signs of life
_COPY_WORD = 16
_RANDOM_SIGNALS = 4 * MIB // 16 + 1  # of 2 points. Odd, so that no slip by a power of two hides.


def measure(session: Session, options: Options) -> None:
    engine = engine_for(session)
    scope = plan.scope_of(
        native=engine.limits.native,
        cpu_threads=host.allowed_threads() if session.target.backend == "cpu" else 0,
        quick=session.quick,
        cache_bytes=engine.cache_bytes,
    )
    steps = partial(session.steps, label="choosing the variants", span=(0.0, 0.0))
    groups = plan.groups(options, scope, engine.limits, engine.largest_buffer, steps)
    Study(session, engine, groups, options.inverse).run()


def engine_for(session: Session) -> Engine:
    if session.target.has_cupy:
        return GpuEngine(session.gpu)
    return OpenClEngine(session.opencl, session.target)


def _pieces(group: Group) -> list[tuple[str, list[Variant]]]:
    """The variants of the studies are surveyed, and the others only race for the final."""
    studied = dict.fromkeys(each.variant for each in group.entries)
    stages = {"survey": [*studied], "race": [v for v in group.variants if v not in studied]}
    return [
        (stage, variants[at : at + _AT_ONCE])
        for stage, variants in stages.items()
        for at in range(0, len(variants), _AT_ONCE)
    ]


class Study:
    def __init__(
        self, session: Session, engine: Engine, groups: list[Group], inverse: bool = False
    ) -> None:
        self._session, self._engine, self._groups = session, engine, groups
        self._size = max(group.size for group in groups)
        self._work = Work(engine.allocate(self._size), engine.allocate(self._size), 0, inverse)
        self._filled: Precision | None = None
        self._copies = [each for each in shapes.copies() if engine.limits.allow(each, self._size)]
        self._rows: list[dict[str, object]] = []
        self._failures: list[str] = []
        self._ratios: dict[Precision, list[Estimate]] = {}
        self._on_gpu = session.target.backend != "cpu"
        self._rules = _ON_A_GPU if self._on_gpu else _ON_A_CPU
        self._errors: dict[Precision, float] = {}
        self._small_errors: dict[Variant, float] = {}
        self._fastest_copies: dict[int, str] = {}  # by the nearest power of two of bytes

    def run(self) -> None:
        """Nothing is timed until all is compiled, so that no compiler holds up a launch."""
        self._describe()
        variants = [each for group in self._groups for each in group.variants]
        share = _CHECKING if self._engine.limits.native else _CHECKING_OPENCL
        with self._engine.compiling([*self._copies, *variants]):
            for copy in self._copies:  # first: a card that fails here is not worth the compiling
                check.check_variant(self._engine, copy, self._session.rng)
            checked = [self._check(*each) for each in self._spans(0, share)]
        try:
            for (group, span), findings in zip(self._spans(share, 1), checked, strict=True):
                self._measure(group, findings, span)
        finally:
            table = gzip.compress(results.as_csv(self._rows), mtime=0)
            self._session.raw(results.TABLE, "Every variant that was tried", table)
        self._conclude()

    def _spans(self, start: float, end: float) -> list[tuple[Group, Span]]:
        """Each group's part of a span of the progress."""
        counts = np.cumsum([0, *(len(group.variants) + 1 for group in self._groups)])
        edges = start + (end - start) * counts / counts[-1]
        return list(zip(self._groups, pairwise(edges), strict=True))

    def _describe(self) -> None:
        session, engine = self._session, self._engine
        session.fact("direction", "inverse" if self._work.inverse else "forward", source="api")
        if engine.library:
            session.fact("library", engine.library, source="api")
        smallest = min(group.size for group in self._groups)
        session.fact("fits_in_cache", smallest <= engine.cache_bytes, source="derived")
        if smallest <= engine.cache_bytes and not session.quick:
            session.warn(
                f"The input of {quantity(smallest, 'B')} fits in the device's cache of "
                f"{quantity(engine.cache_bytes, 'B')}. Raise mib or batch to measure main memory."
            )

    def _conclude(self) -> None:
        for precision, ratios in self._ratios.items():
            mean = results.geometric_mean(ratios)
            params: Params = {"study": "mean", "precision": precision}
            results.report(self._session, params, {"ratio_to_library": mean})
        for precision, error in self._errors.items():
            params = {"precision": precision}
            self._session.fact("largest_error", f"{error:.1e}", params, source="derived")
        self._session.fact("failed", self._failures[:_AT_ONCE])
        if self._failures:
            self._session.fall_short(
                f"Kernels that failed and were not timed: {len(self._failures)}, "
                f"the first being {self._failures[0]}."
            )

    def _fill(self, precision: Precision) -> None:
        if precision != self._filled:
            random = check.random_signals(self._session.rng, _RANDOM_SIGNALS, 2, precision)
            content = random.reshape(-1).view(np.uint8)
            source, done = self._work.source, content.size
            self._engine.write(source, content[: self._size])
            while done < self._size:
                self._engine.copier(source, source, min(done, self._size - done), done)()
                done *= 2
            self._filled = precision

    def _check(self, group: Group, span: Span) -> dict[Variant, Finding]:
        self._fill(group.precision)
        work = replace(self._work, batch=group.batch)
        batch = check.FullBatch(self._engine, group.n, group.precision, work)
        label = f"compiling and checking N = {group.n}, {group.precision}"
        steps = self._session.steps(group.variants, label, span)
        return {each: self._checked(each, batch) for each in steps}

    def _measure(self, group: Group, findings: dict[Variant, Finding], span: Span) -> None:
        self._fill(group.precision)
        work = replace(self._work, batch=group.batch)
        place: Params = {"precision": group.precision, "n": group.n}
        label = f"N = {group.n}, {group.precision}"
        self._session.metric(quantities.BATCH, Estimate.exact(group.batch), place, source="api")
        baselines = self._baselines(group, work)
        surveyed = group.surveyed
        beside = baselines
        if surveyed is not group:
            beside = self._baselines(surveyed, replace(work, batch=surveyed.batch))
        for stage, piece in self._session.steps(_pieces(group), label, span):
            if group.entries or len(findings) > 1:  # a lone kernel goes straight to the final
                due = {each: findings[each] for each in piece}
                self._survey(surveyed, work, due, beside, stage)
        for entry in group.entries:
            results.report(self._session, entry.params, findings[entry.variant].figures(surveyed))
        best = self._time_best(group, work, findings, baselines, place)
        self._rows += [results.row(surveyed, *each) for each in findings.items()]
        if self._engine.library and group.n in POWERS[1:]:
            ratio = best.get("ratio_to_library", Estimate.unknown("a kernel failed"))
            self._ratios.setdefault(group.precision, []).append(ratio)

    def _checked(self, variant: Variant, batch: check.FullBatch) -> Finding:
        engine = self._engine
        try:
            build = variant.build
            if build not in self._small_errors:
                self._small_errors[build] = check.check_variant(engine, variant, self._session.rng)
            error = self._small_errors[build]
            if variant.is_usual_layout:
                error = max(error, batch.error_of(engine.launcher(variant, batch.work)))
            resources = engine.resources(variant)
        except MeasurementError as failure:
            return Finding(failure=self._failed(str(variant), failure))
        self._errors[variant.precision] = max(error, self._errors.get(variant.precision, 0))
        return Finding(error, resources=resources)

    def _failed(self, what: str, failure: MeasurementError) -> str:
        reason: str = anonymous(" ".join(str(failure).split())[:400])
        self._failures.append(f"{what}: {reason}")
        return reason

    def _fastest_copy(self, group: Group, work: Work) -> Enqueue:
        engine, scale = self._engine, round(math.log2(group.size))
        words = Work(work.source, work.target, group.size // _COPY_WORD, part="memory")
        copies = {f"copy {each.label}": engine.launcher(each, words) for each in self._copies}
        copies["copy by the runtime"] = engine.copier(work.source, work.target, group.size)
        if scale not in self._fastest_copies:
            seconds = self._time(group, copies, "copies")
            self._fastest_copies[scale] = min(copies, key=lambda name: seconds[name].value or 0)
        return copies[self._fastest_copies[scale]]

    def _baselines(self, group: Group, work: Work) -> dict[str, Enqueue]:
        """The fastest copy of as many bytes, and the vendor's FFT once it has been checked."""
        engine = self._engine
        baselines = {"copy": self._fastest_copy(group, work)}
        if engine.library:
            try:
                library = engine.library_launcher(group.n, group.precision, work)
                check.FullBatch(engine, group.n, group.precision, work).error_of(library)
                baselines["library"] = library
            except MeasurementError as failure:
                self._failed(f"{group.precision} n={group.n} {engine.library}", failure)
        return baselines

    def _time(
        self,
        group: Group,
        launchers: Mapping[str, Enqueue],
        stage: str,
        repeats: int = 1,
    ) -> dict[str, Estimate]:
        """Side by side. On a GPU a small batch is repeated, to thin the timer's own cost."""
        enough = GIB // 2 if stage in ("survey", "race") else GIB
        repeats = min(repeats * max(enough // group.size, 1), 16) if self._on_gpu else 1
        prefix = f"{stage} {group.precision} n={group.n} "
        timers = {
            prefix + name: partial(self._engine.time, enqueue, repeats)
            for name, enqueue in launchers.items()
        }
        is_hurried = self._session.quick and stage in ("final", "copies")
        rule = self._rules["survey" if is_hurried else stage]
        found = self._session.sample_together(timers, rule)
        return {name: found[prefix + name].median for name in launchers}

    def _survey(
        self,
        group: Group,
        work: Work,
        findings: Mapping[Variant, Finding],
        baselines: Mapping[str, Enqueue],
        stage: str,
    ) -> None:
        """A cap on resident blocks is only raced: its kernel's halves are timed without the cap.

        The group may have a part of the work's batch. Arithmetic alone takes all of it, since it
        ends so soon that its launch would count for several percent.
        """
        batches = dict.fromkeys(PARTS, group.batch) | {"arithmetic": work.batch}
        runs = {
            f"{variant.label} {part}": (variant, part)
            for variant, finding in findings.items()
            for part in (PARTS[:1] if variant.resident else parts_of(variant))
            if not finding.failure
        }
        launchers = {
            name: self._engine.launcher(variant, replace(work, part=part, batch=batches[part]))
            for name, (variant, part) in runs.items()
        }
        seconds = self._time(group, {**launchers, **baselines}, stage)
        for name, (variant, part) in runs.items():
            own = seconds[name].scaled(group.batch / batches[part])
            findings[variant].seconds |= {part: own} | {b: seconds[b] for b in baselines}

    def _time_best(
        self,
        group: Group,
        work: Work,
        findings: Mapping[Variant, Finding],
        baselines: Mapping[str, Enqueue],
        place: Params,
    ) -> dict[str, Estimate]:
        """The samples that chose the winner are lucky ones, so it is reported from new samples."""
        ranked = [each for each in findings if each.is_usual_layout and not findings[each].failure]
        if len(ranked) > 1:
            ranked.sort(key=lambda each: findings[each].seconds["whole"].value or 0)
        finalists = {each.label: self._engine.launcher(each, work) for each in ranked[:_FINALISTS]}
        if not finalists:
            reason = group.misfit or "failed: no variant in the usual layout runs correctly here"
            results.report(self._session, {"study": "best"} | place, results.unknown(reason))
            return {}
        winner = ranked[0].label
        # At a power of two, the lead over the library is a percent or two, and takes long to see.
        is_brief = self._on_gpu and group.n not in POWERS
        if len(finalists) > 1:
            retimed = self._time(group, finalists, "playoff")
            winner = min(retimed, key=lambda name: retimed[name].value or 0)
        stage, repeats = ("brief final", 1) if is_brief else ("final", 4)
        seconds = self._time(group, {"whole": finalists[winner], **baselines}, stage, repeats)
        findings[ranked[0]].seconds = findings[ranked[0]].seconds or seconds
        self._session.fact("best_variant", winner, place, source="derived")
        figures = Finding(seconds=seconds).figures(group)
        results.report(self._session, {"study": "best"} | place, figures)
        for name in baselines:
            rates = Finding(seconds={"whole": seconds[name]}).figures(group)
            kept = {"bandwidth": rates["bandwidth"]} if name == "copy" else rates
            results.report(self._session, {"study": name} | place, kept)
        return figures
