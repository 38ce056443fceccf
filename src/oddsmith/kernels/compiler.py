"""Compilation on first use."""

import threading
import time
from collections.abc import Callable
from functools import cache, partial, update_wrapper
from typing import Any
lazy from hashlib import sha256
lazy from pathlib import Path

lazy import numba
lazy from llvmlite import ir
lazy from numba.extending import intrinsic, overload, register_jitable

from oddsmith.records import Floats, Integers

_lock = threading.Lock()
_waiting_helpers: list[Callable[..., Any]] = []


def helper[F: Callable[..., Any]](function: F) -> F:
    """A plain function that kernels may call."""
    _waiting_helpers.append(function)
    return function


def add_multiple(target: Floats, factor: float, row: Floats) -> None:
    """target += factor * row: one NumPy call where interpreted, and a loop with no temporary where compiled."""
    target += factor * row


def prefetch(array: Floats | Integers, index: Any) -> None:
    """Where compiled, start to bring this entry into the cache. It is a hint, so no index can fault."""


def _prefetch_instruction(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
    address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
    # To be read, kept in every level of the cache, as data.
    builder.call(builder.module.declare_intrinsic("llvm.prefetch", fnty=kind), [address, *map(number, (0, 3, 1))])


@cache
def _register_overloads() -> None:
    def loop(target, factor, row):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        for i in range(len(target)):
            target[i] += factor * row[i]

    overload(add_multiple)(lambda target, factor, row: loop)
    hint = intrinsic(lambda context, array, index: (numba.void(array, numba.uint64), _prefetch_instruction))
    overload(prefetch)(lambda array, index: lambda array, index: hint(array, index))  # type: ignore[call-arg]


class Kernel[**P, R]:
    """A function that Numba compiles when it is first called, or with a `stand_in` once patience has run out."""

    _patience = 0.25  # seconds, for all stand-ins together: under what loading Numba costs

    def __init__(
        self, function: Callable[P, R], *, reorder: bool = True, stand_in: Callable[P, R] | None = None
    ) -> None:
        update_wrapper(self, function)
        self._function = function
        self._options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
        if reorder:
            self._options["fastmath"] = {"reassoc", "contract"}
        self._stand_in = stand_in
        self._compiled: Callable[P, R] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if self._stand_in is None or self._compiled is not None or Kernel._patience <= 0:
            try:
                return self.compiled()(*args, **kwargs)
            except OSError:  # the cache is full or another user's; no loop touches a file, so this one has not begun
                self._compiled = self._uncached()
                return self._compiled(*args, **kwargs)
        start = time.thread_time()  # leaves out waiting for another thread
        result = self._stand_in(*args, **kwargs)
        Kernel._patience -= time.thread_time() - start
        return result

    def _uncached(self) -> Callable[P, R]:
        return numba.njit(**self._options)(self._function)  # type: ignore[no-any-return]

    def _cached(self) -> Callable[P, R]:
        # Numba watches only the loop's own file, so it would miss a change to the options or overloads in this one.
        # Its cache files take the function's name, which therefore carries a digest of both.
        sources = b"".join(Path(file).read_bytes() for file in (__file__, self._function.__code__.co_filename))
        self._function.__qualname__ = f"{self._function.__name__}_{sha256(sources).hexdigest()[:8]}"
        return numba.njit(cache=True, **self._options)(self._function)  # type: ignore[no-any-return]

    def compiled(self) -> Callable[P, R]:
        if self._compiled is None:
            with _lock:
                _register_overloads()
                while _waiting_helpers:
                    register_jitable(_waiting_helpers.pop())
                try:
                    self._compiled = self._cached()
                except RuntimeError:  # no folder that Numba could use for its cache is writable
                    self._compiled = self._uncached()
        return self._compiled


def kernel[**P, R](function: Callable[P, R]) -> Kernel[P, R]:
    """A loop that only large problems reach. Its sums may be reordered."""
    return Kernel(function)


def scalar_kernel[**P, R](function: Callable[P, R]) -> Kernel[P, R]:
    """A loop whose sums keep their order, since the vector gathers that reordering brings would slow it."""
    return Kernel(function, reorder=False)


def kernel_after[**P, R](stand_in: Callable[P, R]) -> Callable[[Callable[P, R]], Kernel[P, R]]:
    """A loop that small fits reach too: `stand_in` does its work until that has cost nearly what loading Numba would.

    Its arithmetic is not reordered, so that both ways give the same bits.
    """
    return partial(Kernel, reorder=False, stand_in=stand_in)


def patient_kernel[**P, R](function: Callable[P, R]) -> Kernel[P, R]:
    """A loop that stands in for itself, interpreted."""
    return kernel_after(function)(function)
