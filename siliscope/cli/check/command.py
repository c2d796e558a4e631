"""From the flags to a verdict, its files and the exit status."""

import math
import shlex
import sys
import threading
import time
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from siliscope.cli import device_flag
from siliscope.cli.check import keeping, taker
from siliscope.cli.check.options import Checking, Following, Place
from siliscope.cli.check.watchdog import Deadline, Taking
from siliscope.cli.errors import INTERRUPTED, MeasurementError, RequestError
from siliscope.cli.progress import Display, say

if TYPE_CHECKING:
    from siliscope.judging.review import Reviewed

_PASSIVE_SECONDS = 60  # its default limit: unattended checks must not pile up on a hung driver
_DRAWING_SECONDS = 15  # that must be left for charts


def check(runs: Sequence[str], asked: Checking, place: Place) -> int:
    limit = asked.time_limit or (_PASSIVE_SECONDS if asked.passive and not runs else math.inf)
    deadline = Deadline(limit, time.monotonic())
    _require_sense(runs, asked, place)
    if not runs:
        return _check_this_node(asked, place, deadline)
    from siliscope.publish import check_files

    if asked.out:
        check_files.require_room(asked.out)
    reviewed = _judged(runs, asked, deadline)
    _conclude(reviewed, asked, [asked.out] if asked.out else [], deadline)
    return _status(reviewed, asked.fail_only)


def _require_sense(runs: Sequence[str], asked: Checking, place: Place) -> None:
    is_elsewhere = place.locked or place.image or place.host
    measures = asked.soak or asked.label or asked.time_limit or is_elsewhere
    if runs and (measures or asked.arch != "auto" or asked.device is not None):
        raise RequestError(
            "Stored runs are only judged: give them --against, --expect, --history, --passive, "
            "--format, --fail-only or --out."
        )
    if asked.passive and (asked.soak or asked.against or is_elsewhere):
        raise RequestError(
            "--passive measures nothing, and asks this machine's own driver: leave out --soak, "
            "--against, --locked, --image and --host."
        )
    if asked.out and asked.history and asked.history.resolve().is_relative_to(asked.out.resolve()):
        raise RequestError("--history must not be the folder of --out, or lie inside it.")


def _check_this_node(asked: Checking, place: Place, deadline: Deadline) -> int:
    if asked.expect or asked.against:  # a slip in them should cost no measurement
        from siliscope.results import expectations, sources

        if asked.expect:
            expectations.read(asked.expect)
        if asked.against:
            sources.resolve(asked.against)
    with keeping.keeper(asked) as keeper:
        order = taker.Order(
            folder=str(keeper.folder),
            is_users_folder=bool(asked.out),
            passive=asked.passive,
            arch=asked.arch,
            cards=asked.device or device_flag.ALL,
            soak_minutes=asked.soak or 0,
            labels=asked.label,
            place=place,
        )
        taking = Taking(order)
        from siliscope.cli.check import endings  # with all that judges, while the driver is asked

        if not asked.passive:
            threading.Thread(target=_prepare, args=(keeper.folder,), daemon=True).start()
        with Display() as display:
            ending = taking.wait(deadline, display)
        if endings.has_run(ending, keeper.folder):
            endings.note_hang(ending, keeper.folder)
            folders = keeper.keep()
            # A history must not swallow what a check was the first to see.
            if ending.is_interrupted and not asked.history:
                return INTERRUPTED
            reviewed = _judged([str(keeper.folder)], asked, deadline)
            endings.add_cut(reviewed, ending, deadline.limit)
        elif unstarted := endings.without_a_run(ending, deadline.limit, asked, place):
            reviewed, folders = unstarted, keeper.without_a_run(unstarted.machines[0])
        else:
            return endings.status(ending)
    _conclude(reviewed, asked, folders, deadline)
    if asked.soak and reviewed.members and _has_time_to_draw(deadline):
        _draw_soak(reviewed, keeper.folder)
    return INTERRUPTED if ending.is_interrupted else _status(reviewed, asked.fail_only)


def _prepare(folder: Path) -> None:
    """What the verdict needs, once the run has looked for other load and begun its record."""
    from siliscope.results import catalogue, store

    while not (folder / store.RECORD).exists():
        time.sleep(0.2)
    for name in ("judging.fleet", "publish.check_files", "publish.terminal"):
        import_module(f"siliscope.{name}")
    catalogue.load_ahead(folder)


def _judged(runs: Sequence[str], asked: Checking, deadline: Deadline) -> "Reviewed":
    from siliscope.judging import fleet
    from siliscope.results import expectations

    expected = expectations.read(asked.expect) if asked.expect else None
    return fleet.check(runs, expected, asked.against, asked.passive, asked.history, deadline.end)


def _has_time_to_draw(deadline: Deadline) -> bool:
    return deadline.end - time.monotonic() > _DRAWING_SECONDS


def _draw_soak(reviewed: "Reviewed", folder: Path) -> None:
    from siliscope.publish import check_report, report
    from siliscope.results import store

    leading = [check_report.headline(reviewed.review)]  # which names no machine
    say(f"Report: {report.write_report(store.load(folder), folder, leading)}")


def _conclude(
    reviewed: "Reviewed", asked: Checking, folders: list[Path], deadline: Deadline
) -> None:
    from siliscope.publish import check_files

    _show(reviewed, asked.format)  # first, so that a full disk loses no verdict
    if folders:
        draws = not asked.passive and _has_time_to_draw(deadline)
        check_files.write(reviewed, folders, _again(reviewed, asked), draws)
        say(f"Verdict: {folders[0] / 'VERDICT.md'}")


def _again(reviewed: "Reviewed", asked: Checking) -> list[str]:
    """The first command needs none of this user's folders. A history would not repeat old news."""
    words = ["siliscope", "check"]
    runs = [each.run for each in reviewed.members]
    soak = asked.soak or (runs and runs[0].config.options.get("integrity", {}).get("soak_minutes"))
    values = {
        "arch": asked.arch if asked.arch != "auto" else None,
        "device": asked.device and device_flag.spelt(asked.device),
        "soak": f"{soak:g}" if isinstance(soak, int | float) and soak else None,
        "time-limit": asked.time_limit and f"{asked.time_limit:g}",
        "against": asked.against and Path(asked.against).name,
        "expect": asked.expect and asked.expect.name,
    }
    if reviewed.review.passive:
        words.append("--passive")
    commands = [[*words, *(f"--{name}={value}" for name, value in values.items() if value)]]
    if asked.history:
        commands.append(["siliscope", "history", str(asked.history.absolute())])
    return list(map(shlex.join, commands))


def history(folder: Path, asked: Following) -> int:
    from siliscope.judging.history import summary
    from siliscope.publish import history_report

    reviewed = summary.summarise(folder)
    _show(reviewed, asked.format)
    say(f"Report: {history_report.write(reviewed, asked.out or folder / 'report')}")
    return _status(reviewed, asked.fail_only)


def _status(reviewed: "Reviewed", fail_only: bool) -> int:
    accepted = ("pass", "unchecked") if fail_only else ("pass",)
    return 0 if reviewed.review.verdict in accepted else MeasurementError.status


def _show(reviewed: "Reviewed", form: str) -> None:
    from siliscope.publish import check_report

    review, machines = reviewed.review, reviewed.machines
    if form == "json":
        print(check_report.as_json(review, machines))
    elif form == "junit":
        print(check_report.as_junit(review, machines=machines).decode())
    elif form == "line":
        print(check_report.as_line(review, machines))
    elif form == "prometheus":
        from siliscope.publish import check_metrics

        sys.stdout.write(check_metrics.text(review, machines))
    else:
        from siliscope.publish import terminal

        terminal.show(check_report.blocks(review, machines))
    sys.stdout.flush()
