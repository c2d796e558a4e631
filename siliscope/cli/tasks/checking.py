"""The tasks that say whether a node is sound, and how its cards have fared."""

from invoke import Context

from siliscope.cli.check import options
from siliscope.cli.check.options import Checking, Following, Place
from siliscope.cli.tasks.registry import task
from siliscope.system.paths import expanded


@task(runs=options.RUNS, **options.helps(Checking))
def check(
    _: Context,
    *runs: str,
    asked: Checking,
    native: bool = False,
    locked: bool = False,
    image: str = "",
    host: str = "",
) -> int:
    """Measure this node briefly, and say whether it is sound."""
    from siliscope.cli.check import command

    return command.check(runs, asked, Place(native, locked, image or None, host or None))


@task(folder=options.FOLDER, **options.helps(Following))
def history(_: Context, folder: str, asked: Following) -> int:
    """Follow each card through its checks, and name those that have worsened."""
    from siliscope.cli.check import command

    return command.history(expanded(folder), asked)
