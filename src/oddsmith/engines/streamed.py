"""Pieces that pass through this process a few at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import batched, count
from typing import NamedTuple

from oddsmith.engines.partitions import Merge, Partitions
from oddsmith.engines.spool import Spool
from oddsmith.parallel import parallel_map
from oddsmith.progress import task


class Piece[T](NamedTuple):
    rows: int
    load: Callable[[], T]


@dataclass(frozen=True)
class Streamed[T](Partitions[T]):
    pieces: Callable[[], Iterable[Piece[T]]]
    window: int
    """How many pieces may be in memory at once."""
    rows: int | None = None
    spool: Spool | None = None
    passes: Iterator[int] = field(default_factory=partial(count, 1))

    def fold[R](self, function: Callable[[T], R], merge: Merge[R]) -> R:
        with ExitStack() as stack:
            return reduce(merge, self._visit(lambda _, piece: function(piece.load()), stack))

    def store[U, R](self, function: Callable[[int, T], tuple[U, R]], merge: Merge[R]) -> tuple[Streamed[U], R]:
        spool = Spool()
        stored: dict[int, Piece[U]] = {}

        def keep(position: int, piece: Piece[T]) -> R:
            made, result = function(position, piece.load())
            stored[position] = Piece(piece.rows, partial(spool.read, spool.write(made)))
            return result

        try:
            with ExitStack() as stack:
                merged = reduce(merge, self._visit(keep, stack))
        except BaseException:
            spool.close()
            raise
        return self._of([stored[position] for position in sorted(stored)], spool), merged

    def view[U](self, function: Callable[[T], U]) -> Streamed[U]:
        def load(piece: Piece[T]) -> U:
            return function(piece.load())

        def pieces() -> Iterator[Piece[U]]:
            return (Piece(piece.rows, partial(load, piece)) for piece in self.pieces())

        return Streamed(pieces, self.window, self.rows, self.spool, self.passes)

    def only(self, positions: Sequence[int]) -> Streamed[T]:
        pieces = list(self.pieces())
        return self._of([pieces[position] for position in positions], self.spool)

    def release(self) -> None:
        if self.spool is not None:
            self.spool.close()

    def _of[U](self, pieces: list[Piece[U]], spool: Spool | None) -> Streamed[U]:
        return Streamed(lambda: pieces, self.window, sum(piece.rows for piece in pieces), spool, self.passes)

    def _visit[R](self, function: Callable[[int, Piece[T]], R], stack: ExitStack) -> Iterator[R]:
        """Each piece's result in turn. The caller's stack ends the progress bar, also where merging fails."""
        advance = stack.enter_context(task(f"Pass {next(self.passes)} over the rows", self.rows))
        for window in batched(enumerate(self.pieces()), self.window, strict=False):
            yield from parallel_map(lambda job: function(*job), window)
            advance(sum(piece.rows for _, piece in window))
            del window  # before the next is read
