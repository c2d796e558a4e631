"""Working through many records or graphs on several cores."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, TypeVar

Result = TypeVar("Result")

_FEW, _MOST_PROCESSES = 8, 8


def each(function: Callable[..., Result], *arguments: Sequence[Any]) -> Iterator[Result]:
    """Like `map`."""
    if len(arguments[0]) <= _FEW:
        yield from map(function, *arguments)
        return
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES)
    with ProcessPoolExecutor(processes, initializer=gc.freeze) as pool:
        yield from pool.map(partial(_collecting_once, function), *arguments)


def _collecting_once(function: Callable[..., Result], *arguments: Any) -> Result:
    """Searching a record's many objects for cycles again and again would double the time."""
    gc.collect()
    gc.disable()
    return function(*arguments)
