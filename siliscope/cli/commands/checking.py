"""`python -m bench check` and `history`, which always run natively."""

from typing import Annotated

import typer

from siliscope.cli.check import command, options
from siliscope.cli.check.options import Checking, Following, Place
from siliscope.system.paths import expanded


def check(
    asked: Checking,
    runs: Annotated[list[str] | None, typer.Argument(help=options.RUNS, show_default=False)] = None,
) -> None:
    """Measure this node briefly, and say whether it is sound."""
    raise SystemExit(command.check(runs or [], asked, Place(native=True)))


def history(
    folder: Annotated[str, typer.Argument(help=options.FOLDER, show_default=False)],
    asked: Following,
) -> None:
    """Follow each card through its checks, and name those that have worsened."""
    raise SystemExit(command.history(expanded(folder), asked))
