from concurrent.futures import ThreadPoolExecutor

from bench.compute import command, costs, instructions, products, quantities
from bench.compute.forms import Form
from bench.compute.options import Options
from siliscope.devices import compiler, load, matrices
from siliscope.devices.compiler import Program
from siliscope.harness.definition import Seconds, Stage, Suite, needs_gpu
from siliscope.harness.session import Session
from siliscope.results.estimate import Estimate

_QUICK_TYPES = ("fp32", "bf16")


def _types(options: Options, quick: bool) -> list[str]:
    if quick and options.types == Options().types:
        return list(_QUICK_TYPES)
    return list(dict.fromkeys(options.types))


def _forms(options: Options, arch: str, quick: bool) -> tuple[list[Form], list[Form]]:
    """Those of the table of instructions, and those of the ceilings."""
    every = instructions.forms_of(arch)
    table = every if "instructions" in options.parts else []
    types = _types(options, quick) if "ceiling" in options.parts else []
    return table, instructions.widest(every, types)


def _of_a_run(options: Options, arch: str, quick: bool) -> list[Program]:
    table, ceilings = _forms(options, arch, quick)
    found = [matrices.PROGRAM, load.PROGRAM, *(each.program for each in (*ceilings, *table))]
    if "costs" in options.parts:
        found.append(costs.PROGRAM)
    return list(dict.fromkeys(found))


def measure(session: Session, options: Options) -> None:
    gpu, parts, types = session.gpu, options.parts, _types(options, session.quick)
    units = Estimate.exact(gpu.properties["multiProcessorCount"])
    session.metric(quantities.MULTIPROCESSORS, units, source="api")
    table, ceilings = _forms(options, gpu.arch, session.quick)
    # The library's products are timed on the card, so the host can compile meanwhile.
    programs = _of_a_run(options, gpu.arch, session.quick)
    with ThreadPoolExecutor(1) as compiling:
        compiled = compiling.submit(compiler.build_all, programs, gpu.arch)
        if "library" in parts:
            products.measure(session, types, "search" in parts and not session.quick, (0, 0.85))
        compiled.result()
    for form in session.steps(table, "instructions", (0.85, 0.92)):
        session.guard.resume()
        instructions.measure_form(session, form)
    for form in session.steps(ceilings, "ceilings", (0.92, 0.97)):
        session.guard.resume()
        instructions.measure_ceiling(session, form)
    if "costs" in parts:
        session.guard.resume()
        costs.measure(session)


SUITE = Suite(
    options=Options,
    measure=measure,
    declared=quantities.DECLARED,
    seconds=Seconds(15, quick=6),
    can_overlap_host_work=True,
    shares_process=True,
    commands={"compute": command.compute},
    vet=needs_gpu,
    stages=lambda options: [Stage("all at once", options, only="card")],  # on cores of its own
    programs=lambda arch: _of_a_run(Options(), arch, quick=False),
    compiles_ahead=_of_a_run,
)
