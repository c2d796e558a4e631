from bench.harness.definition import Suite
from bench.suites.topology.chase import PROGRAM
from bench.suites.topology.command import analyze, topology
from bench.suites.topology.measure import checks, measure, programs
from bench.suites.topology.options import Options
from bench.suites.topology.quantities import DECLARED

SUITE = Suite(
    method=1,
    options=Options,
    measure=measure,
    declared=DECLARED,
    seconds=10,
    quick_seconds=5,
    cpu_seconds=16,
    ignores_host=True,
    commands={"topology": topology, "analyze": analyze},
    programs=programs,
    first_program=PROGRAM,
    checks=checks,
)
