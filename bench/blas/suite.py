"""The suite as the harness sees it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from bench.blas import command, libraries, measuring, native, peaks, plan
from bench.blas.gpu_library import GpuLibrary
from bench.blas.gpu_memory import PROGRAMS
from bench.blas.options import Options
from bench.blas.quantities import DECLARED
from siliscope.cli.errors import RequestError
from siliscope.devices.compiler import Program
from siliscope.devices.energy import gpu_meter
from siliscope.devices.rapl import Rapl
from siliscope.devices.target import Target
from siliscope.devices.vendor_libraries import LibraryError
from siliscope.harness.definition import Diagnosis, Seconds, Stage, Suite
from siliscope.harness.session import Session


def _programs(arch: str) -> list[Program]:
    return list(PROGRAMS.values())


def _vet(options: Options, target: Target) -> None:
    with ThreadPoolExecutor() as pool:  # each waits for the C compiler
        needed = pool.submit(native.build_loop), pool.submit(plan.make, options, target, False)
        pool.map(native.build_peak, peaks.REALS.values())  # the suite will meet any error again
    for each in needed:
        each.result()


def _stages(options: Options) -> list[Stage[Options]]:
    """The CPU's libraries need every core, so they wait for the cards."""
    of_card = replace(options, threads=1)  # its process may be kept to a few cores
    return [Stage("all at once", of_card, only="card"), Stage("first", options, only="host")]


def _checks(session: Session) -> Iterator[Diagnosis]:
    try:
        loop = native.build_loop()
    except RequestError as error:
        yield Diagnosis("C compiler", False, str(error))
        return
    yield Diagnosis("C compiler", True, str(native.version_of(native.c_compiler())))
    found = {each.name: each.path.resolve().name for each in libraries.installed()}
    for name, family in libraries.FAMILIES.items():
        if name in found:
            yield Diagnosis(name, True, found[name])
        elif found or name != "openblas":  # the others only add to a comparison
            yield Diagnosis(name, None, f"not installed. To compare it too, run `{family.remedy}`.")
        else:
            yield Diagnosis(name, False, f"not installed. Run `{family.remedy}`.")
    for name in sorted(found.keys() - libraries.FAMILIES.keys()):
        yield Diagnosis(name, True, found[name])
    rapl = Rapl()
    yield Diagnosis(
        "CPU energy", None if rapl.absent else True, rapl.absent or f"RAPL: {rapl.scope}"
    )
    if session.target.has_cupy:
        library = GpuLibrary(session.gpu, loop, session.seed)
        try:
            yield Diagnosis(
                library.name, bool(library.solver), str(library.identify()[1]["version"])
            )
        except LibraryError as error:
            yield Diagnosis(library.name, False, f"{error}.")
        meter = gpu_meter(session.sensors)
        counted = meter.absent or f"counts the {meter.scope}"
        yield Diagnosis("GPU energy", None if meter.absent else True, counted)


SUITE = Suite(
    method=2,
    options=Options,
    measure=measuring.measure,
    declared=DECLARED,
    seconds=Seconds(13, quick=4, without_gpu=5),
    can_overlap_host_work=True,
    shares_process=True,
    commands={"blas": command.blas},
    programs=_programs,
    compiles_ahead=lambda options, arch, quick: _programs(arch),
    diagnose=_checks,
    stages=_stages,
    vet=_vet,
)
