"""Working through many records or graphs on several cores.

Each worker has a pipe of its own. In the standard library's pools all share one, so that a worker
which dies while it writes leaves the parent waiting for ever.
"""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import wait
from typing import Any, TypeVar

from siliscope.cli import signals
from siliscope.cli.errors import RequestError, ending_of

Result = TypeVar("Result")
_FEW, _MOST_PROCESSES = 8, 8


def each(function: Callable[..., Result], *arguments: Sequence[Any]) -> Iterator[Result]:
    """Like `map`."""
    calls = list(zip(*arguments, strict=True))
    if len(calls) <= _FEW:
        yield from (function(*call) for call in calls)
        return
    workers: dict[Any, multiprocessing.Process] = {}
    try:
        with signals.held():  # a new process must not obey the handlers that it inherits
            for _ in range(min(os.cpu_count() or 1, _MOST_PROCESSES)):
                ours, theirs = multiprocessing.Pipe()
                worker = multiprocessing.Process(
                    target=_serve, args=(theirs, function), daemon=True
                )
                worker.start()
                theirs.close()
                workers[ours] = worker
        yield from _results(workers, calls)
    finally:
        for worker in workers.values():
            worker.kill()
            worker.join()


def _results(workers: dict[Any, multiprocessing.Process], calls: list[Any]) -> Iterator[Any]:
    waiting, idle = list(enumerate(calls))[::-1], list(workers)
    busy: dict[Any, int] = {}
    done: dict[int, tuple[Any, Exception | None]] = {}
    for place in range(len(calls)):
        while place not in done:
            try:
                while idle and waiting:
                    pipe = idle.pop()
                    busy[pipe], call = waiting.pop()
                    pipe.send(call)
                ready: list[Any] = wait(list(busy))
                for pipe in ready:
                    done[busy.pop(pipe)] = pipe.recv()
                    idle.append(pipe)
            except (EOFError, OSError):
                workers[pipe].join()
                raise RequestError(f"A worker {ending_of(workers[pipe].exitcode or 0)}") from None
        result, error = done.pop(place)
        if error:
            raise error
        yield result


def _serve(pipe: Any, function: Callable[..., Any]) -> None:
    become_worker()
    gc.freeze()
    gc.disable()  # searching a record's many objects for cycles would double the time
    while True:
        try:
            answer: tuple[Any, Exception | None] = function(*pipe.recv()), None
        except Exception as error:
            answer = None, error
        try:
            pipe.send(answer)
        except OSError:
            return
        gc.collect()


def become_worker() -> None:
    """In a pool's process: the parent alone answers Ctrl-C, and this one ends when that does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
