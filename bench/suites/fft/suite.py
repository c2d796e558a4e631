from collections.abc import Iterator

from bench.devices.compiler import Program
from bench.harness.definition import Suite
from bench.suites.fft import command, plan, shapes, study
from bench.suites.fft.options import Options
from bench.suites.fft.quantities import DECLARED


def programs(arch: str) -> Iterator[Program]:
    return (each.program(arch) for each in plan.covering(arch))


def _of_a_run(options: Options, arch: str, quick: bool) -> Iterator[Program]:
    variants = [*shapes.copies(), *plan.foreseen(options, arch, quick)]
    return (each.program(arch) for each in variants)


SUITE = Suite(
    method=1,
    options=Options,
    measure=study.measure,
    declared=DECLARED,
    seconds=19,
    quick_seconds=4.0,
    cpu_seconds=11,
    ignores_host=True,
    commands={"fft": command.fft},
    programs=programs,
    compiles_long=_of_a_run,
)
