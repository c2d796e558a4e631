"""A run of the suite: check the primitives, take each stage, and report it at once."""

import gzip
from collections.abc import Callable, Iterable

from bench.errors import MeasurementError
from bench.results.estimate import Estimate
from bench.suites.session import Session
from bench.suites.topology import rawfiles
from bench.suites.topology.analysis.findings import Finding, findings
from bench.suites.topology.bandwidth import measure as bandwidth
from bench.suites.topology.caches import Hierarchy
from bench.suites.topology.chase import GpuChase
from bench.suites.topology.experiments.probe import Probe
from bench.suites.topology.experiments.survey import Survey
from bench.suites.topology.options import Options
from bench.suites.topology.properties import Properties
from bench.suites.topology.sweeps import Sweeps
from bench.suites.topology.walks import Chase

_CHASING = 0.35  # of the suite's time


def measure(session: Session, options: Options) -> None:
    if not session.target.has_cupy:
        from bench.suites.topology.portable import measure as portable

        portable.measure(session)
        return
    properties = Properties(session.gpu)
    report(session, properties.findings())
    hierarchy = properties.hierarchy()
    chase = GpuChase(session.gpu, hierarchy.walk_bytes, hierarchy.beyond_caches)
    survey(session, chase, hierarchy, options)
    del chase
    bandwidth.measure(session, options.caches, options.extras, (_CHASING, 1.0))


def survey(session: Session, chase: Chase, hierarchy: Hierarchy, options: Options) -> None:
    probe = Probe(chase, options.random, session.quick)
    session.metric("clock_cost", probe.clock_cost, "cycles")
    stages = Survey(probe, hierarchy, options).stages()
    for done, (label, stage) in enumerate(stages.items()):
        session.progress(_CHASING * done / len(stages), label)
        _take(session, label, stage)


def _take(session: Session, label: str, stage: Callable[[], Sweeps]) -> None:
    try:
        sweeps = stage()
    except MeasurementError as error:
        session.fall_short(f"{label}: {error}")
        return
    device = rawfiles.plain_name(session.target.name)
    for (cache, kind), sweep in sweeps.items():
        content = gzip.compress(rawfiles.encode(sweep, kind), compresslevel=4, mtime=0)
        name = f"{rawfiles.file_stem(device, cache, kind)}.txt.gz".replace(" ", "_")
        session.raw(name, f"Timed loads; a row is {','.join([*kind.keys, 'cycles'])}", content)
    report(session, findings(sweeps))


def report(session: Session, found: Iterable[Finding]) -> None:
    for each in found:
        if isinstance(each.value, Estimate):
            session.metric(
                each.name,
                each.value,
                each.unit,
                each.params,
                better=each.better,
                source=each.source,
            )
        else:
            session.fact(each.name, each.value, each.params, source=each.source)
