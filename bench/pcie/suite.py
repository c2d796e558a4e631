from msgspec.structs import replace

from bench.pcie import through_cupy
from bench.pcie.command import pcie
from bench.pcie.measure import measure
from bench.pcie.methods import COMPARED_SIZE
from bench.pcie.options import Options
from bench.pcie.quantities import DECLARED
from siliscope.harness.definition import Seconds, Stage, Suite


def _stages(options: Options) -> list[Stage[Options]]:
    """Transfers share the host, so cards take turns. What a size costs shows on the first."""
    brief = replace(options, sizes=options.sizes or f"{COMPARED_SIZE}B", peers=False)
    return [Stage("first", options), Stage("others in turn", brief)]


SUITE = Suite(
    options=Options,
    measure=measure,
    declared=DECLARED,
    seconds=Seconds(5, quick=2, without_gpu=5),
    shares_process=True,
    commands={"pcie": pcie},
    stages=_stages,
    programs=lambda arch: [through_cupy.PROGRAM],
    compiles_ahead=lambda options, arch, quick: [through_cupy.PROGRAM],
)
