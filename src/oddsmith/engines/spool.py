"""A private temporary file that holds pieces of a table between passes."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

import numpy as np

from oddsmith.errors import OddsmithError


class Place(NamedTuple):
    start: int
    sizes: tuple[int, ...]


class Spool:
    """The file has no name, so no other user can open it, and it vanishes however the process ends.

    Pieces are read, not mapped: mapped pages would count as the process's memory.
    """

    def __init__(self) -> None:
        with _disk():
            self._file = tempfile.TemporaryFile(prefix="oddsmith-")  # noqa: SIM115
        self._lock, self._end = threading.Lock(), 0
        self.close = weakref.finalize(self, _discard, self._file)

    def write(self, piece: object) -> Place:
        arrays: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(piece, protocol=5, buffer_callback=arrays.append)
        parts = [memoryview(outline), *(array.raw() for array in arrays)]
        with self._lock, _disk():
            place = Place(self._file.seek(self._end), tuple(map(len, parts)))
            self._file.writelines(parts)
            self._file.flush()
            self._end += sum(place.sizes)
        return place

    def read(self, place: Place) -> Any:
        parts = [np.empty(size, np.uint8).data for size in place.sizes]
        with self._lock, _disk():
            self._file.seek(place.start)
            if tuple(map(self._file.readinto, parts)) != place.sizes:
                raise OSError("it was cut short")
        return pickle.loads(parts[0], buffers=parts[1:])


def _discard(file: IO[bytes]) -> None:
    # Closing tries once more to write what a full disk refused.
    with suppress(OSError):
        file.close()


@contextmanager
def _disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OddsmithError(
            f'The rows do not fit in memory, and a temporary file in "{tempfile.tempdir}" cannot hold them '
            f"({error.strerror or error}). Make room there, set TMPDIR to a folder on a larger disk, or raise memory."
        ) from error
