"""Plain data that every layer shares."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Integers = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]


class Note(msgspec.Struct, frozen=True):
    """Something that a reader of the fit should know, in plain words."""

    kind: str
    message: str
