"""The value of a set of candidates, and its exact expectation under independent selection."""

from app.core.selection.utilities.additive import Additive
from app.core.selection.utilities.base import Curvature, Utility
from app.core.selection.utilities.coverage import Coverage
from app.core.selection.utilities.dense_table import DenseTable
from app.core.selection.utilities.log_linear import LogLinear
from app.core.selection.utilities.pairwise import Pairwise
from app.core.selection.utilities.sparse_table import SparseTable
from app.core.selection.utilities.targets import Targets
from app.core.selection.utilities.weighted_sum import WeightedSum

__all__ = [
    "Additive",
    "Coverage",
    "Curvature",
    "DenseTable",
    "LogLinear",
    "Pairwise",
    "SparseTable",
    "Targets",
    "Utility",
    "WeightedSum",
]
