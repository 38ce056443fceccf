"""Pieces that stay in the memory of a Dask cluster's workers.

Every piece is the result of a task, never scattered, so the scheduler can make it again if its worker is lost.
"""

import copy
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import partial, reduce
from itertools import batched, count
from typing import Any

import distributed
import numpy as np
import polars as pl

from oddsmith.engines.partitions import Merge, Partitions
from oddsmith.errors import OddsmithError
from oddsmith.matrices import Matrix
from oddsmith.parallel import solving
from oddsmith.progress import task

_BRANCHES = 16


class Connection:
    """The way to a scheduler. One that was opened here closes once no piece needs it."""

    def __init__(self, address: str | None) -> None:
        connect: Any = distributed.Client
        try:
            self.client = connect(address, set_as_default=False) if address else current_client()
        except (OSError, ValueError) as error:
            raise OddsmithError(
                f'No Dask scheduler answers at "{address}" ({error}). Start one with `dask scheduler`, '
                'and give its address as in "tcp://host:8786".'
            ) from error
        self.close = weakref.finalize(self, self.client.close if address else lambda: None)

    @property
    def threads(self) -> int:
        return sum(self.client.nthreads().values())

    def versions_of(self, package: str) -> list[str]:
        """The versions of a package among the workers."""
        workers = self.client.get_versions(packages=[package])["workers"]
        return sorted({str(worker["packages"][package]) for worker in workers.values()})


def current_client() -> Any:
    """The Dask client that the caller has started, or None."""
    try:
        return distributed.get_client()
    except ValueError:
        return None


@dataclass(frozen=True, slots=True)
class _Held:
    """A piece that tells the scheduler its true size, so that tasks go to it rather than it to them."""

    piece: Any
    result: Any = None

    def __sizeof__(self) -> int:
        return _size(self.piece)


@dataclass(frozen=True)
class OnCluster[T](Partitions[T]):
    connection: Connection
    futures: list[Any]
    passes: Iterator[int] = field(default_factory=partial(count, 1))

    @classmethod
    def load(cls, connection: Connection, function: Callable[[Any], T], sources: Sequence[Any]) -> OnCluster[T]:
        """A piece from each source, which is a future or a small description of what to read."""
        return cls(connection, connection.client.map(partial(_make, function), sources, key="read", pure=False))

    def fold[R](self, function: Callable[[T], R], merge: Merge[R]) -> R:
        return self._merged(self._each(partial(_apply, function), "visit"), merge)

    def store[U, R](self, function: Callable[[int, T], tuple[U, R]], merge: Merge[R]) -> tuple[OnCluster[U], R]:
        stored: OnCluster[Any] = replace(
            self, futures=self._each(partial(_split, function), "store", range(len(self.futures)))
        )
        return stored, self._merged(stored._each(_result, "report"), merge)

    def view[U](self, function: Callable[[T], U]) -> OnCluster[U]:
        return OnCluster(self.connection, self._each(partial(_remake, function), "encode"), self.passes)

    def only(self, positions: Sequence[int]) -> OnCluster[T]:
        return replace(self, futures=[self.futures[position] for position in positions])

    def release(self) -> None:
        self.futures.clear()

    def _each(self, function: Callable[..., Any], name: str, *more: Sequence[Any]) -> list[Any]:
        with self._reaching() as client:
            return list(client.map(function, self.futures, *more, key=name, pure=False))

    def _merged[R](self, results: list[Any], merge: Merge[R]) -> R:
        with self._reaching() as client, task(f"Pass {next(self.passes)} over the rows"):
            while len(results) > 1:
                groups = [list(group) for group in batched(results, _BRANCHES, strict=False)]
                results = client.map(partial(_merge, merge), groups, key="merge", pure=False)
            merged: R = results[0].result()
            return merged

    @contextmanager
    def _reaching(self) -> Iterator[Any]:
        client = self.connection.client
        try:
            if client.status != "running":
                raise CancelledError
            yield client
        except distributed.KilledWorker as error:
            raise OddsmithError(
                "Several Dask workers died on one partition, most likely for lack of memory. "
                "Use smaller partitions or files, or give the workers more memory."
            ) from error
        except (CancelledError, distributed.client.ClosedClientError, distributed.comm.core.CommClosedError) as error:
            raise OddsmithError(
                "The Dask cluster that held the rows was closed or restarted. Fit the model again on a running one."
            ) from error


def _make(function: Callable[[Any], Any], source: Any) -> _Held:
    return _Held(function(source))


def _apply[R](function: Callable[[Any], R], held: _Held) -> R:
    # As on the caller's side: far from an optimum exponentials overflow, which the line search expects.
    with solving():
        return function(held.piece)


def _remake(function: Callable[[Any], Any], held: _Held) -> _Held:
    return _Held(_apply(function, held))


def _split(function: Callable[[int, Any], tuple[Any, Any]], held: _Held, position: int) -> _Held:
    return _Held(*_apply(partial(function, position), held))


def _result(held: _Held) -> Any:
    return held.result


def _merge[R](merge: Merge[R], results: list[R]) -> R:
    # A task may run twice, so it must leave its inputs as they are.
    return reduce(merge, results[1:], copy.deepcopy(results[0]))


def _size(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, pl.Series | pl.DataFrame):
        return int(value.estimated_size())
    if isinstance(value, Matrix):
        return 8 * value.stored
    if isinstance(value, Mapping | tuple | list):
        return sum(map(_size, value.values() if isinstance(value, Mapping) else value))
    return sum(_size(getattr(value, each.name)) for each in fields(value)) if is_dataclass(value) else 0
