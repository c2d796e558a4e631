"""What a suite tells the harness about itself. Most of it has a default."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

import msgspec

from siliscope.cli.errors import NeedsCards, NotApplicable, RequestError
from siliscope.devices.compiler import Program
from siliscope.devices.target import Target
from siliscope.harness.session import Part, Session
from siliscope.results.declarations import Declarations


class SuiteOptions(msgspec.Struct, forbid_unknown_fields=True):
    """A suite's table of a --config file. Decoding it refuses all bad input."""

    top_level_keys: ClassVar[tuple[str, ...]] = ()  # which a file may give outside the table

    def foreign_code(self) -> Iterable[str]:
        """The libraries and commands that they name, and a run would execute."""
        return ()

    def recorded(self) -> Self:
        """Without what is private."""
        return self

    def chooses_cores(self) -> bool:
        """Then the harness may not give the suite others, to let it run beside a card's work."""
        return False


Options = TypeVar("Options", bound=SuiteOptions)


@dataclass(frozen=True)
class Diagnosis:
    """One line of `doctor`. `detail` is what was found; after a failure, the remedy too."""

    name: str
    passed: bool | None  # None for what is absent, and need not be there
    detail: str


@dataclass(frozen=True)
class Stage(Generic[Options]):
    """A part of a suite's work on a node of several cards. Stages follow one another."""

    cards: Literal["all at once", "first", "others in turn"]
    options: Options
    only: Part | None = None  # for a suite that measures both


class Seconds(NamedTuple):
    """What a suite usually takes, for the estimate."""

    usual: float = 5
    quick: float = 5
    without_gpu: float | None = None

    def on(self, target: Target, quick: bool) -> float:
        seconds = self.usual
        if target.backend == "cpu" and self.without_gpu is not None:
            seconds = self.without_gpu
        return min(seconds, self.quick) if quick else seconds


def _all_at_once(options: Options) -> list[Stage[Options]]:
    return [Stage("all at once", options)]


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Suite(Generic[Options]):
    measure: Callable[[Session, Options], None]
    declared: Declarations  # its quantities and headlines
    options: type[Any] = SuiteOptions
    method: int = 1  # goes up when a change moves the figures
    seconds: Seconds = field(default_factory=Seconds)
    can_overlap_host_work: bool = False  # since the card times its own part
    shares_process: bool = False  # since it needs no new context, and leaves one as it found it
    commands: Mapping[str, Callable[..., None]] = field(default_factory=dict)  # for Typer
    programs: Callable[[str], Iterable[Program]] = _nothing  # every GPU kernel, for an --arch
    # Those that a run with these options, quick or not, would wait for.
    compiles_ahead: Callable[[Options, str, bool], Iterable[Program]] = _nothing
    diagnose: Callable[[Session], Iterable[Diagnosis]] = _nothing
    stages: Callable[[Options], list[Stage[Options]]] = _all_at_once
    vet: Callable[[Options, Target], object] = _nothing  # refuses what this machine cannot serve
    vet_cards: Callable[[Options, list[Target]], object] = _nothing  # the same, for all of a run's
    name: str = field(default="", kw_only=True)  # the loader gives it

    @property
    def uses_gpu(self) -> bool:
        """One that does not is the same beside every card."""
        return any(each.belongs_to != "host" for each in self.declared.quantities)

    def options_of(self, table: Mapping[str, Any], origin: str = "The options") -> Options:
        try:
            options: Options = msgspec.convert(table, self.options)
        except msgspec.ValidationError as error:
            raise RequestError(f"{origin}: [{self.name}] {str(error).rstrip('.')}.") from None
        return options

    def obstacle(self, options: Options, cards: list[Target]) -> NotApplicable | None:
        """Why it will be skipped, where that is known before its process starts."""
        try:
            self.vet(options, cards[0])
            self.vet_cards(options, cards)
        except NotApplicable as error:
            return error
        return None


def needs_gpu(_: object, target: Target) -> None:
    """A `vet`."""
    if not target.has_cupy:
        raise NeedsCards(f"This needs a CUDA or ROCm GPU; the device is {target.name}.")
