"""Utilities that the optimizers know nothing of, written as the author of a new one would."""

import numpy as np
from scipy import sparse

from app.core.selection.utilities.base import MatrixCurvature, Utility, positive_scale
from app.core.selection.utilities.majorant import affine


class Minimal(Utility):
    """The members' own values, plus a bonus for each row of `trios` that is wholly selected.

    It has only the abstract methods. It is cubic and not concave, unlike any shipped utility.
    """

    def __init__(self, own, trios, bonuses):
        self.own, self.trios, self.bonuses = own, trios, bonuses
        self.size = len(own)
        self.scale = positive_scale(np.abs(own).max() + np.abs(bonuses).max(initial=0))

    def values(self, sets):
        return sets @ self.own + sets[:, self.trios].all(axis=2) @ self.bonuses

    def gradient(self, p):
        chances = p[self.trios]
        others = np.roll(chances, 1, axis=1) * np.roll(chances, 2, axis=1)
        slopes = self.own.copy()
        np.add.at(slopes, self.trios, self.bonuses[:, None] * others)
        return float(p @ self.own + chances.prod(axis=1) @ self.bonuses), slopes

    def curvature(self, p):
        entries = (self.bonuses[:, None] * p[self.trios]).ravel()
        first, second = (np.roll(self.trios, shift, axis=1).ravel() for shift in (1, 2))
        one_way = sparse.csr_array((entries, (first, second)), shape=(self.size, self.size))
        return MatrixCurvature(one_way + one_way.T)


class Bounded(Minimal):
    """Adds only a majorant, which unlike the shipped ones is not exact at any set of interest."""

    def majorant(self, near=None):
        linear = self.own.copy()
        np.add.at(linear, self.trios, np.maximum(self.bonuses, 0)[:, None] / 3)
        return affine(0.0, linear)
