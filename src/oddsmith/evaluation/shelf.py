"""Arrays kept for a later pass: in memory while there is room, and then in a private temporary file."""

import threading
from dataclasses import dataclass
from typing import IO, Any, Self
lazy import tempfile

import numpy as np
from numpy.typing import NDArray

from oddsmith.errors import OddsmithError

ROOM = 512 << 20


@dataclass(frozen=True, slots=True)
class Spilled:
    """An array on disk, with its last axis outermost so that a run of columns is one read."""

    shelf: Shelf
    position: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


type Kept = NDArray[Any] | Spilled


def fetch(kept: Kept, start: int = 0, stop: int | None = None) -> NDArray[Any]:
    """A run of the array's last axis."""
    if isinstance(kept, np.ndarray):
        return kept[..., start:stop]
    *rest, length = kept.shape
    values = np.empty((len(range(length)[start:stop]), *rest), kept.dtype)
    kept.shelf.read_into(values, kept.position + start * values.strides[0])
    return np.ascontiguousarray(values.T)


class Shelf:
    """The file has no name, so nothing is left behind however the process ends. Threads may share a shelf."""

    def __init__(self, room: int = ROOM) -> None:
        self._room = room
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            self._file.close()

    def keep(self, values: NDArray[Any]) -> Kept:
        """Keep a vector or a matrix."""
        with self._lock:
            if values.nbytes <= self._room:
                self._room -= values.nbytes
                return values
            try:
                self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                position = self._file.seek(0, 2)
                np.ascontiguousarray(values.T).tofile(self._file)
            except OSError as error:
                raise OddsmithError(
                    f"Cannot keep the rows' scores in a temporary file: {error.strerror or error}. "
                    "Free some disk space, or set TMPDIR to a folder that has more."
                ) from error
            return Spilled(self, position, values.shape, values.dtype)

    def read_into(self, values: NDArray[Any], position: int) -> None:
        assert self._file is not None
        with self._lock:
            self._file.seek(position)
            self._file.readinto(values.reshape(-1).view(np.uint8))  # type: ignore[attr-defined]
