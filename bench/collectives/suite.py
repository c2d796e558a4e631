from bench.collectives import ranks
from bench.collectives.command import collectives
from bench.collectives.measure import measure, vet_cards
from bench.collectives.options import Options
from bench.collectives.quantities import DECLARED
from siliscope.harness.definition import Seconds, Stage, Suite, needs_gpu

SUITE = Suite(
    options=Options,
    measure=measure,
    declared=DECLARED,
    seconds=Seconds(10, quick=5),
    commands={"collectives": collectives},
    vet=needs_gpu,
    vet_cards=vet_cards,
    programs=lambda arch: [ranks.PROGRAM],
    stages=lambda options: [Stage("first", options)],
)
