"""The tasks that measure one machine."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from invoke import Context

from siliscope.appliance.request import Finished, Request
from siliscope.cli import device_flag, flags, signals
from siliscope.cli.tasks.registry import task


def _prepare(folder: Path) -> None:
    """What `_conclude` needs."""
    from siliscope.results import catalogue

    for name in ("summary", "plots"):
        import_module(f"siliscope.publish.{name}")
    catalogue.load_ahead(folder)


def _conclude(finished: Finished) -> int:
    from siliscope.publish import summary
    from siliscope.results import store

    if finished.folder:
        with signals.held():  # a terminal that closes now still gets its report
            summary.conclude(store.load(finished.folder), finished.folder)
    return finished.status


@task(device=device_flag.HELP, file=flags.FILE)
def run(_: Context, request: Request, file: str = "", device: str = "0", host: str = "") -> int:
    """Build the image if needed, measure this machine, and print a summary."""
    from siliscope.appliance import launch
    from siliscope.cli.progress import Display

    request = replace(request, file=flags.path(file), host=host or None).on(
        device_flag.parse(device)
    )
    # A whole run begins with a suite that bears the company.
    may_prepare = not request.suites and flags.allows_overlap()
    return _conclude(launch.measure(request, Display(), _prepare if may_prepare else None))


@task(name="The run's container, if several wait.", out="The run's folder; default: runs/<id>.")
def collect(_: Context, name: str = "", host: str = "", out: str = "") -> int:
    """Fetch a run that went on after the link to its engine dropped."""
    from siliscope.appliance import launch
    from siliscope.cli.progress import Display

    return _conclude(launch.collect(name or None, host or None, flags.path(out), Display()))
