from bench.suites.cpu.command import cpu
from bench.suites.cpu.options import Options, require_x86_linux
from bench.suites.definition import Suite
from bench.suites.session import Session


def _measure(session: Session, options: Options) -> None:
    require_x86_linux()
    from bench.suites.cpu.measure import measure  # imports iced-x86, which only x86 has

    measure(session, options)


SUITE = Suite(
    method=1,
    options=Options,
    measure=_measure,
    seconds=24,
    quick_seconds=5,
    commands={"cpu": cpu},
)
