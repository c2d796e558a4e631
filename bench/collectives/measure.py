"""The suite from start to end, as one process of a job or as the only one."""

import itertools
import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bench.collectives import launchers, nccl, operations, quantities
from bench.collectives.launchers import Place
from bench.collectives.operations import Operation
from bench.collectives.options import Options
from bench.collectives.ranks import Ranks
from bench.collectives.team import Team
from siliscope.cli.errors import Error, MeasurementError, NeedsCards, RequestError
from siliscope.devices import discovery
from siliscope.devices.gpu import Gpu
from siliscope.devices.target import Target
from siliscope.devices.vendor_libraries import LibraryError
from siliscope.devices.watcher import Watcher
from siliscope.harness.session import Session
from siliscope.results import stats
from siliscope.results.estimate import Estimate
from siliscope.results.record import Params

_LOOK_SECONDS, _HARMLESS = 0.05, 0.01


def planned(options: Options, ranks: int) -> Iterator[Operation]:
    for name, kind in itertools.product(options.collectives, options.types):
        ops = options.ops if name in operations.REDUCING else ("none",)
        placements = [False]
        if options.in_place and name in operations.HAVE_IN_PLACE:
            placements.append(True)
        for op, size, in_place in itertools.product(ops, options.sizes, placements):
            yield Operation(name, kind, op, size, ranks, in_place)


def params_of(operation: Operation) -> Params:
    return {
        "collective": operation.name,
        "type": operation.type,
        "op": operation.op,
        "ranks": operation.ranks,
        "in_place": operation.in_place,
        "bytes": operation.asked,
    }


def _cards(session: Session, wanted: int | None, place: Place) -> list[Target]:
    if not session.target.has_cupy:
        raise NeedsCards(f"This needs CUDA or ROCm GPUs; the device is {session.target.name}.")
    if wanted is None:
        return session.cards
    visible = discovery.gpus(session.target.arch)
    count = wanted or (len(visible) if place.processes == 1 else 1)
    if count > len(visible):
        raise RequestError(f"-g asks for {count} GPUs, and this process sees {len(visible)}.")
    # A launcher may show each process only its own cards.
    return [visible[(place.on_node * count + n) % len(visible)] for n in range(count)]


def _require_ranks(count: int) -> None:
    if count < 2:
        raise NeedsCards(
            "Collectives need two GPUs or more: --device all on a node that has them, or a job "
            "under srun, mpirun or torchrun."
        )


def vet_cards(options: Options, cards: list[Target]) -> None:
    if options.gpus is None:
        _require_ranks(len(cards))


def measure(session: Session, options: Options) -> None:
    place = Place() if options.gpus is None else launchers.place(os.environ)
    cards = _cards(session, options.gpus, place)
    _require_ranks(len(cards) * place.processes)
    team = Team(place, options.timeout, session.abort)
    try:
        with _nccl_log() as log:
            _measure_in(session, options, team, place, cards, log)
    except (Error, LibraryError, RuntimeError, MemoryError) as error:
        team.leave(str(error))
        raise error if isinstance(error, Error) else MeasurementError(f"{error}.") from None
    team.leave()


@contextmanager
def _nccl_log() -> Iterator[Path]:
    """Only its log says which transports NCCL chose. A user who asked for it still gets it."""
    is_asked = "NCCL_DEBUG" in os.environ
    with tempfile.TemporaryDirectory(prefix="siliscope-") as folder:
        log = Path(folder, "nccl.log")
        log.touch()
        os.environ.update(NCCL_DEBUG="INFO", NCCL_DEBUG_FILE=str(log))
        os.environ["NCCL_DEBUG_SUBSYS"] = "INIT,P2P,SHM,NET,NVLS"
        try:
            yield log
        finally:
            for line in log.read_text(errors="replace").splitlines():
                if is_asked or " WARN " in line:
                    print(line, file=sys.stderr)


def _measure_in(
    session: Session, options: Options, team: Team, place: Place, cards: list[Target], log: Path
) -> None:
    seats = team.exchange([[socket.gethostname(), each.pci_address] for each in cards])
    every = [tuple(seat) for own in seats for seat in own]
    if is_shared := len(set(every)) < len(every):
        # NCCL refuses two ranks on one card of one host.
        os.environ["NCCL_HOSTID"] = f"siliscope-{place.process}"
        session.warn("Ranks shared a card, so these figures describe no link between cards.")
    session.fact("shared_card", is_shared, source="api")
    session.fact("nodes", str(len({host for host, _ in every})), source="api")
    library = nccl.Nccl(session.target.backend)
    session.software({library.name: library.version})
    gpus = [Gpu(each) for each in cards]
    ranks = Ranks(library, gpus, sum(map(len, seats[: place.process])), options.sizes[-1])
    unique_id = team.exchange(None if place.process else library.unique_id())[0]
    team.step("connecting")
    ranks.connect(unique_id, len(every))
    watched = [] if is_shared else gpus
    was_busy = _is_busy(team, watched)
    plan = [each for each in planned(options, len(every)) if each.count]
    found = [_measured(options, team, ranks, each) for each in session.steps(plan, "collectives")]
    if _is_busy(team, watched) or was_busy:
        session.guard.give_up()
    for operation, (wrong, seconds) in zip(plan, found, strict=True):
        _report(session, operation, wrong if options.checks else None, seconds)
    used = team.exchange(nccl.transports(log.read_text(errors="replace")))
    session.fact("transports", sorted({name for own in used for name in own}), source="api")
    if wrong := sum(count for count, _ in found):
        session.fall_short(f"Collectives delivered {wrong:,} wrong elements.")


def _is_busy(team: Team, gpus: list[Gpu]) -> bool:
    """Ranks cannot each take a sample again, so other work is looked for before and after."""
    shares = []
    for gpu in gpus:
        with gpu.cupy.cuda.Device(gpu.target.index):
            shares.append(Watcher(gpu).lost_share(_LOOK_SECONDS))
    return any(team.exchange(max(shares, default=0) > _HARMLESS))


def _measured(
    options: Options, team: Team, ranks: Ranks, operation: Operation
) -> tuple[int, list[float]]:
    """The wrong elements of all ranks, and their mean time in each batch."""
    doing, wrong = f"{operation.name} of {operation.size:,} bytes", 0
    for salt in range(options.checks):
        team.step(doing)
        wrong += ranks.count_wrong(operation, salt)
    team.step(doing)
    parts = np.array_split(range(options.iterations), min(options.iterations, stats.MIN_SAMPLES))
    team.exchange(None)
    seconds = ranks.seconds(operation, max(options.warm_ups, 1), list(map(len, parts)))
    every = team.exchange([wrong, seconds])
    of_ranks = [each for _, own in every for each in own]
    return sum(count for count, _ in every), np.mean(of_ranks, axis=0).tolist()


def _report(
    session: Session, operation: Operation, wrong: int | None, seconds: list[float]
) -> None:
    params = params_of(operation)
    time = session.keep(" ".join(map(str, params.values())), seconds).median
    if wrong:
        time = Estimate.unknown("the result was wrong")
    counted = Estimate.unknown("checking was off") if wrong is None else Estimate.exact(wrong)
    session.metric(quantities.WRONG_RESULTS, counted, params)
    session.metric(quantities.TIME, time, params)
    rate = stats.rate(operation.size, time)
    session.metric(quantities.ALGORITHM_BANDWIDTH, rate, params, source="derived")
    bus = rate.scaled(operation.bus_factor)
    session.metric(quantities.BUS_BANDWIDTH, bus, params, source="derived")
