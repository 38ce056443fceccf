"""What one batch shows about its columns, in a form that adds up over batches."""

from collections.abc import Mapping
from enum import Enum, auto

from oddsmith.tables.table import Batch


class Role(Enum):
    """What a column is for. Cluster and stratum ids need no survey: see `decode_ids`."""

    PREDICTOR = auto()  # named in the formula: a Number or a Factor, as its cells say
    CANDIDATE = auto()  # brought in by ".": the same, unless it is an identifier
    FACTOR = auto()  # inside C()
    TARGET = auto()  # a Factor of labels; measurements (over 1,000 values) are an error
    NUMBER = auto()  # weights, trials, successes, an offset


type Roles = Mapping[str, Role]


class Survey:
    """Add surveys in the order of their rows."""

    def __add__(self, later: Survey) -> Survey:
        raise NotImplementedError


def survey(batch: Batch, roles: Roles) -> Survey:
    raise NotImplementedError
