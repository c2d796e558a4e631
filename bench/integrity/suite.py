from functools import partial
from typing import Annotated

import msgspec

from bench.integrity import quantities
from bench.integrity.soak import CpuStress, Tally
from siliscope.cli.errors import MeasurementError, RequestError
from siliscope.devices import stress
from siliscope.devices.matmul import TYPES, Library
from siliscope.devices.target import Target
from siliscope.devices.vendor_libraries import LibraryError
from siliscope.harness.definition import Seconds, Suite, SuiteOptions, needs_gpu
from siliscope.harness.session import Session
from siliscope.results import stats
from siliscope.results.estimate import Estimate
from siliscope.results.record import Params

_SIDE = 4096  # enough tiles for every multiprocessor
_SECONDS = 0.5  # of load, without a soak
_CPU_ORDER, _CPU_PIECES = 1024, 4


class Options(SuiteOptions):
    soak_minutes: Annotated[float, msgspec.Meta(ge=0, le=7 * 24 * 60)] = 0.0


def _report(session: Session, wrong: int, params: Params, what: str) -> None:
    session.metric(quantities.WRONG_RESULTS, Estimate.exact(wrong), params)
    if wrong:
        session.fall_short(f"{wrong:,} {what}.")


def _exact_products(session: Session, library: Library) -> None:
    rates = library.gpu.architecture
    for name in TYPES:
        params: Params = {"test": "exact product", "type": name}
        try:
            wrong = stress.product_of(library, name, _SIDE).wrong_rows(session.rng)
        except LibraryError as error:
            if name in rates.matrix or name in rates.vector:
                reason = f"the library's {name} product failed: {error}"
                session.metric(quantities.WRONG_RESULTS, Estimate.unknown(reason), params)
        else:
            _report(session, wrong, params, f"rows of an exact {name} product were wrong")


def _under_load(
    session: Session, load: stress.Stress | CpuStress, kind: str, size: int, soak_seconds: float
) -> None:
    tally, progress = Tally(), partial(session.progress, label="under load")
    try:
        tally.keep_loaded(load, session.sensors, soak_seconds or _SECONDS, progress)
    finally:  # a card that drops out may have been wrong before it did
        params: Params = {"test": "repeated products", "type": kind}
        _report(session, tally.wrong_products, params, "words of repeated products differed")
        _report(session, tally.wrong_memory, {"test": "memory patterns"}, "words of memory changed")
        if soak_seconds:
            session.fact("history", [list(each) for each in tally.history], source="derived")
    session.metric(quantities.TESTED_MEMORY, Estimate.exact(size))
    if soak_seconds:
        session.guard.check_idle()  # wrong results count beside others' work, but rates do not
        rates = [rate for _, rate, *_ in tally.history]
        session.metric(quantities.SOAK_RATE, stats.mean(rates))
        session.metric(quantities.RATE_KEPT, stats.last_to_first(rates), source="derived")


def measure(session: Session, options: Options) -> None:
    seconds = 60 * options.soak_minutes
    if session.target.backend == "cpu":
        on_cpu = CpuStress(_CPU_ORDER, _CPU_PIECES, session.seed)
        _under_load(session, on_cpu, "fp32", sum(each.nbytes for each in on_cpu.pieces), seconds)
        return
    try:
        library = Library(session.gpu)
    except LibraryError as error:
        raise RequestError(f"{error}.") from None
    try:
        _exact_products(session, library)
        load = stress.Stress(library, session.seed)
        _under_load(session, load, load.product.kind.name, load.patterns.size, seconds)
    except LibraryError as error:
        raise MeasurementError(f"The library's product failed: {error}.") from None


def _vet(options: Options, target: Target) -> None:
    if not (options.soak_minutes and target.backend == "cpu"):
        needs_gpu(options, target)


SUITE = Suite(
    options=Options,
    measure=measure,
    declared=quantities.DECLARED,
    seconds=Seconds(1, quick=1),
    can_overlap_host_work=True,
    shares_process=True,
    vet=_vet,
    programs=lambda arch: stress.PROGRAMS,
    compiles_ahead=lambda options, arch, quick: stress.PROGRAMS,
)
