from bench.topology.chase import PROGRAM
from bench.topology.command import analyze, topology
from bench.topology.measure import checks, measure, programs
from bench.topology.options import Options
from bench.topology.quantities import DECLARED
from siliscope.harness.definition import Seconds, Suite

SUITE = Suite(
    options=Options,
    measure=measure,
    declared=DECLARED,
    seconds=Seconds(8, quick=4, without_gpu=11),
    can_overlap_host_work=True,
    shares_process=True,
    commands={"topology": topology, "analyze": analyze},
    programs=programs,
    compiles_ahead=lambda options, arch, quick: [PROGRAM],
    diagnose=checks,
)
