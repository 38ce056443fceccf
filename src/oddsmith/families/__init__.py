"""Likelihoods: what a block's linear predictors say about its outcomes."""

from oddsmith.families.base import Curvature, Family, Slopes
from oddsmith.families.binary import Binary, expit
from oddsmith.families.block import Block
from oddsmith.families.conditional import Conditional
from oddsmith.families.multinomial import Multinomial
from oddsmith.families.ordinal import Ordinal

__all__ = ["Binary", "Block", "Conditional", "Curvature", "Family", "Multinomial", "Ordinal", "Slopes", "expit"]
