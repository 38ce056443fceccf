"""A table in pieces that are never all in this process's memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

type Merge[R] = Callable[[R, R], R]
"""Joins the results of neighbouring runs of pieces, the earlier first. It may overwrite the earlier."""


class Partitions[T](ABC):
    """Pieces in a fixed order, of which there is at least one. Functions given here may run on other machines."""

    @abstractmethod
    def fold[R](self, function: Callable[[T], R], merge: Merge[R]) -> R:
        """One pass: the function's results, merged in order."""

    @abstractmethod
    def store[U, R](self, function: Callable[[int, T], tuple[U, R]], merge: Merge[R]) -> tuple[Partitions[U], R]:
        """One pass: from each piece and its position, a new piece to keep and a result to merge."""

    @abstractmethod
    def view[U](self, function: Callable[[T], U]) -> Partitions[U]:
        """New pieces that cost no pass of their own."""

    @abstractmethod
    def only(self, positions: Sequence[int]) -> Partitions[T]:
        """These pieces, given in rising order."""

    @abstractmethod
    def release(self) -> None:
        """Give up the disk or memory that holds these pieces. Views of them are not to be used afterwards."""
