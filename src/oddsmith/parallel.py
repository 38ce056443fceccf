"""Work spread over the cores by a pool of threads, with BLAS held to one thread meanwhile."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
lazy from threadpoolctl import OpenBLASController, ThreadpoolController

_LARGEST_KEPT = 30 << 20  # bytes; glibc learns from blocks of up to 32 MiB


class _Cores:
    """What the fits of one process share: the pool, and the caller's BLAS setting to restore."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.allowed = 1
        self.saved: list[int] = []
        self.pool: ThreadPoolExecutor | None = None
        self.thread = threading.local()


_cores = _Cores()


@cache
def _blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_blas(counts: list[int]) -> None:
    for library, threads in zip(_blas_libraries(), counts, strict=True):
        library.set_num_threads(threads)
    # threadpoolctl lets only the thread that last set OpenBLAS set it again, but any fit may be the last to end.
    OpenBLASController.clear_controlling_thread()


def _start_afresh() -> None:
    """A forked child has neither the pool's threads nor the fits that held BLAS."""
    global _cores
    if _cores.holders:
        _set_blas(_cores.saved)
    _cores = _Cores()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number of threads that the caller had allowed it.

    That number is how joblib and threadpoolctl ration cores, so the pool keeps to it.
    """
    cores = _cores
    with cores.lock:
        if not cores.holders:
            cores.saved = [library.get_num_threads() for library in _blas_libraries()]
            cores.allowed = min([os.process_cpu_count() or 1, *cores.saved])
            _set_blas([1] * len(cores.saved))
        cores.holders += 1
    try:
        yield cores.allowed
    finally:
        with cores.lock:
            cores.holders -= 1
            if not cores.holders and cores is _cores:
                _set_blas(_cores.saved)


@cache
def _keep_freed_pages() -> None:
    """Spare each temporary array its page faults, at no cost in memory now.

    glibc hands freed memory back to the system until it has seen a larger block freed; see mallopt(3).
    """
    np.empty(_LARGEST_KEPT, np.uint8)


@contextmanager
def solving() -> Iterator[None]:
    """The setting of every solve: BLAS on one thread, and no warning of the overflow that a line search expects."""
    _keep_freed_pages()
    with serial_blas(), np.errstate(all="ignore"):
        yield


def parallel_map[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply a function to every item, keeping their order. A call from inside another runs on its own thread."""
    jobs = list(items)
    cores = _cores
    if len(jobs) < 2 or getattr(cores.thread, "busy", False):
        return [function(job) for job in jobs]
    results: list[Any] = [None] * len(jobs)
    waiting = list(range(len(jobs)))[::-1]

    def work() -> None:
        cores.thread.busy = True
        try:
            while (index := _take(waiting)) is not None:
                results[index] = function(jobs[index])
        finally:
            # After an error or Ctrl-C the other threads stop too.
            waiting.clear()
            cores.thread.busy = False

    with serial_blas() as threads:
        with cores.lock:
            cores.pool = cores.pool or ThreadPoolExecutor(os.process_cpu_count(), "oddsmith")
        others = [cores.pool.submit(copy_context().run, work) for _ in range(min(threads, len(jobs)) - 1)]
        work()
        for other in others:
            if not other.cancel():
                other.result()
    return results


def in_rounds[T, R](function: Callable[[T], R], items: Sequence[T], *, together: bool) -> list[R]:
    """A few long jobs, `together` while there is one for each thread; the rest in turn, with every thread each."""
    with serial_blas() as threads:
        shared = len(items) - len(items) % threads if together else 0
        return [*parallel_map(function, items[:shared]), *map(function, items[shared:])]


def _take(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None
