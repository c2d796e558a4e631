"""Errors meant for people: a line or two with the remedy, an exit status and no traceback."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

INTERRUPTED = 130


class BenchError(Exception):
    status = 3


class RequestError(BenchError):
    """The request was wrong, or this machine cannot serve it."""

    status = 2


class MeasurementError(BenchError):
    """A measurement failed, or a result was not reproduced."""


class NotApplicable(RequestError):
    """A suite has nothing to measure here. A run skips it; the suite's own command fails."""


def suggestion(typed: str, valid: Iterable[str]) -> str:
    """The sentence that follows a misspelt name."""
    names = list(valid)
    if nearest := difflib.get_close_matches(typed, names):
        return f"Did you mean {' or '.join(nearest)}?"
    return f"Choose from {', '.join(names)}."


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except BenchError as error:
        print(*map(printable, str(error).splitlines()), sep="\n", file=sys.stderr)
        raise SystemExit(error.status) from None
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        raise SystemExit(INTERRUPTED) from None
