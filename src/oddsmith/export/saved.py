"""The saved model: an estimate as versioned JSON."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.export.saved_checks import contradiction
from oddsmith.files import PathLike, atomic_path
from oddsmith.records import Floats

FORMAT = "oddsmith"
VERSION = 1
MAX_BYTES = 4 << 30  # room for the covariance of the widest unpenalised model


class Header(msgspec.Struct):
    """What every version of the format starts with."""

    format: str
    version: int


class SavedModel(Header):
    model: Estimate


def save(estimate: Estimate, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    text = msgspec.json.encode(SavedModel(FORMAT, VERSION, estimate), enc_hook=_plain)
    with atomic_path(path, inputs=inputs) as partial:
        partial.write_bytes(msgspec.json.format(text, indent=1) + b"\n")


def load(path: PathLike) -> Estimate:
    text = _read(Path(path).expanduser())
    try:
        header = msgspec.json.decode(text, type=Header)
    except (ValueError, RecursionError) as error:
        raise _unusable(path, str(error)) from None
    if header.format != FORMAT or header.version < 1:
        raise _unusable(path, f"it has the format {header.format[:40]!r}, version {header.version}")
    if header.version > VERSION:
        raise OddsmithError(
            f'"{path}" was saved by a newer oddsmith: its format is version {header.version}, and this release reads '
            f"up to version {VERSION}. Upgrade oddsmith to open it."
        )
    try:
        estimate = msgspec.json.decode(text, type=SavedModel, dec_hook=_array).model
    except (ValueError, OverflowError, RecursionError) as error:
        raise _unusable(path, str(error)) from None
    if not estimate.slopes.size:
        # An empty list does not say how many columns it has.
        estimate = msgspec.structs.replace(estimate, slopes=np.empty((0, estimate.intercepts.size)))
    if fault := contradiction(estimate):
        raise _unusable(path, fault)
    return estimate


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            text = file.read() if path.stat().st_size <= MAX_BYTES else None
    except OSError as error:
        raise OddsmithError(f'Cannot open the model "{path}": {error.strerror}. Check the path.') from None
    if text is None:
        raise _unusable(path, f"it is larger than {MAX_BYTES >> 30} GiB")
    return text


def _unusable(path: PathLike, cause: str) -> OddsmithError:
    return OddsmithError(
        f'"{path}" is damaged or is not a saved oddsmith model: {cause}. '
        "Give a file that save() or --save wrote, or fit and save the model again."
    )


def _plain(array: Floats) -> object:
    return array.tolist()


def _array(_: type, numbers: object) -> Floats:
    # JSON has no NaN: it was written as null, which NumPy reads back as NaN.
    return np.array(numbers, dtype=np.float64)
