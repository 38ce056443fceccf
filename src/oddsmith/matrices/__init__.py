"""Design matrices: dense, sparse, categorical, and several side by side."""

from oddsmith.matrices.base import Matrix
from oddsmith.matrices.categorical import Categorical
from oddsmith.matrices.dense import Dense
from oddsmith.matrices.ones import Ones
from oddsmith.matrices.sparse import Sparse
from oddsmith.matrices.stacked import Stacked, stack, with_intercept

__all__ = ["Categorical", "Dense", "Matrix", "Ones", "Sparse", "Stacked", "stack", "with_intercept"]
