"""Compiling ahead, while this process goes on with work that the host does not time.

`compiler.build` waits for a program that is under way, builds one that is not, and raises the
error of one that failed. So nothing here is waited for, and no result is looked at.
"""

import multiprocessing
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

from siliscope.devices import compiler, host
from siliscope.devices.compiler import Program
from siliscope.system import parallel

_MOST_PROCESSES = 32  # each holds a compiler of its own


def begin(programs: Iterable[Program], arch: str) -> None:
    ThreadPoolExecutor(1).submit(compiler.build_all, programs, arch)


@contextmanager
def compiling_few(
    programs: Iterable[Program], arch: str, later: Iterable[Program] = ()
) -> Iterator[None]:
    """Those for `later` come afterwards, since programs side by side wait for the same locks."""
    with ThreadPoolExecutor(1) as pool:
        for group in (programs, later):
            pool.submit(compiler.build_all, group, arch)
        yield


@contextmanager
def compiling_many(programs: Iterable[Program], arch: str, spare: int = 0) -> Iterator[None]:
    """In the order given, on all hardware threads but `spare`.

    Processes start slowly, but threads queue for the compiler's locks.
    """
    missing = [
        each for each in dict.fromkeys(programs) if not compiler.cached_path(each, arch).exists()
    ]
    pool = ProcessPoolExecutor(
        min(max(host.allowed_threads() - spare, 1), _MOST_PROCESSES),
        multiprocessing.get_context("spawn"),  # a fork would inherit the GPU's state
        parallel.become_worker,
    )
    try:
        for program in missing:
            pool.submit(compiler.build, program, arch)
        yield
    finally:
        pool.shutdown(cancel_futures=True)
