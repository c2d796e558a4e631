from collections.abc import Iterator

from msgspec.structs import replace

from bench.fft import command, plan, shapes, study
from bench.fft.options import Options
from bench.fft.quantities import DECLARED
from siliscope.devices.compiler import Program
from siliscope.harness.definition import Seconds, Suite

_SIZES_AHEAD = 16


def programs(arch: str) -> Iterator[Program]:
    return (each.program(arch) for each in plan.covering(arch))


def _of_a_run(options: Options, arch: str, quick: bool) -> Iterator[Program]:
    yield from (each.program(arch) for each in shapes.copies())  # with no need of a plan
    if options.sizes:  # the run itself compiles the rest, and need not wait for two plans
        options = replace(options, sizes=[*options.chosen_sizes(())[:_SIZES_AHEAD]])
    variants = plan.foreseen(options, arch, quick)
    yield from (each.program(arch) for each in dict.fromkeys(each.build for each in variants))


SUITE = Suite(
    options=Options,
    measure=study.measure,
    declared=DECLARED,
    seconds=Seconds(13, quick=4.0, without_gpu=7),
    can_overlap_host_work=True,
    shares_process=True,
    commands={"fft": command.fft},
    programs=programs,
    compiles_ahead=_of_a_run,
)
