"""What a suite's process tells the runner, as it goes: a crash loses nothing already told."""

from msgspec import Struct

from siliscope.results.declarations import Declarations
from siliscope.results.record import Fact, Metric, Status, SuiteResult


class Measured(Struct, tag=True):
    metric: Metric


class Learned(Struct, tag=True):
    fact: Fact


class Raw(Struct, tag=True):
    name: str
    about: str
    content: bytes


class Warned(Struct, tag=True):
    text: str


class Software(Struct, tag=True):
    versions: dict[str, str]


class Loaded(Struct, tag=True):
    files: list[bytes]  # paths, which need not be valid text


class Progress(Struct, tag=True):
    share: float
    label: str


class Declared(Struct, tag=True):
    """Beyond the suite's own declarations."""

    declarations: Declarations


class Checkpoint(Struct, tag=True):
    """If the process dies now, this step alone is lost, and a new one goes on after it."""

    step: int
    shortfalls: list[str]  # so far
    reason: str = ""  # for its death


class Ended(Struct, tag=True):
    result: SuiteResult
    exit_status: int = 0
    lost: Checkpoint | None = None
    stays: bool = False  # the process keeps the card open, and waits for another job


def ended(status: Status, reason: str | None, exit_status: int) -> Ended:
    return Ended(SuiteResult(status=status, reason=reason), exit_status)


Event = (
    Measured | Learned | Raw | Warned | Software | Loaded | Progress | Declared | Checkpoint | Ended
)
