"""The programs' first lines. Signals are caught before the imports, which take up to a second."""

import atexit
import gc
import sys

try:
    from siliscope.cli import signals, streams
except KeyboardInterrupt:  # even these take as long as Python's own start
    print("Interrupted.", file=sys.stderr)
    raise SystemExit(130) from None


def prepare() -> None:
    signals.install()
    streams.install()
    atexit.register(gc.freeze)  # or the exit searches a whole record for cycles


def tasks() -> None:
    """`siliscope`"""
    prepare()
    from siliscope.cli.tasks import program

    program.run()


def measure() -> None:
    """`python -m bench`"""
    prepare()
    from siliscope.cli.commands import app

    app.main()
