"""Working through many records or graphs on several cores."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

_FEW, _MOST_PROCESSES = 8, 8


def each(function: Callable[..., Result], *arguments: Sequence[Any]) -> Iterator[Result]:
    """Like `map`. A record holds no cycles, and looking for them would double the time."""
    if len(arguments[0]) <= _FEW:
        yield from map(function, *arguments)
        return
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES)
    with ProcessPoolExecutor(processes, initializer=gc.disable) as pool:
        yield from pool.map(function, *arguments)
