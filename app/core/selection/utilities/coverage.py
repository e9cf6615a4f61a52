"""U(a) = Σ_k weight_k × (1 − Π_{i∈a} (1 − skill_ik)) − cost × |a|."""

import numpy as np

from app.core.selection.utilities.base import Curvature, GramCurvature, Utility, positive_scale
from app.core.selection.utilities.majorant import Majorant
from app.core.types import Bools, Floats, Ints

# Stands in for a factor of exactly zero in H. A power of two, so that it divides out exactly.
NEARLY_ZERO = 2.0**-200
# exp(−40) is lost in rounding beside 1, so this stands in for −log(1 − skill) at a skill of 1.
_LARGEST_HAZARD = 40.0


class Coverage(Utility):
    """`skills` is (N, K), each from 0 to 1; `weights` is (K,), none negative."""

    def __init__(
        self, skills: Floats, weights: Floats, *, cost: float = 0.0, names: list[str] | None = None
    ) -> None:
        self.skills = np.asfortranarray(skills)
        self.weights = weights
        self.cost = cost
        self.names = names or [str(k + 1) for k in range(len(weights))]
        self.size = len(skills)
        self.scale = positive_scale((skills @ weights).max() + abs(cost))

    def values(self, sets: Bools) -> Floats:
        # exp(−800) is exactly 0, and unlike −∞ it can be multiplied by a non-member's 0.
        log_missed = np.log1p(
            -self.skills, out=np.full_like(self.skills, -800.0), where=self.skills < 1
        )
        covered = -np.expm1(sets @ log_missed)
        return np.asarray(covered @ self.weights - self.cost * sets.sum(axis=1))

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        """D_i = Σ_k weight_k skill_ik Π_{j≠i} (1 − p_j skill_jk) − cost."""
        expected = -self.cost * p.sum()
        slopes = np.full(self.size, -self.cost, dtype=np.float64)
        for skill, weight in zip(self.skills.T, self.weights, strict=True):
            chance = p * skill
            certain = np.flatnonzero(chance == 1)
            chance[certain] = 0
            log_missed = np.log1p(-chance).sum()
            if len(certain) == 0:
                expected -= weight * np.expm1(log_missed)
                slopes += weight * np.exp(log_missed) * skill / (1 - chance)
                continue
            expected += weight
            if len(certain) == 1:
                slopes[certain] += weight * np.exp(log_missed)
        return float(expected), slopes

    def curvature(self, p: Floats) -> Curvature:
        """H_ij = −Σ_k weight_k skill_ik skill_jk Π_{l≠i,j} (1 − p_l skill_lk)."""
        missed = [np.maximum(1 - p * skill, NEARLY_ZERO).prod() for skill in self.skills.T]
        root = np.sqrt(self.weights) * np.sqrt(missed)

        def factors(rows: Ints) -> Floats:
            skills = self.skills[rows]
            return np.asarray(root * skills / np.maximum(1 - p[rows, None] * skills, NEARLY_ZERO))

        return GramCurvature(self.size, factors)

    def parts(self) -> dict[str, Utility]:
        return {
            name: Coverage(self.skills[:, [k]], self.weights[[k]])
            for k, name in enumerate(self.names)
        }

    def majorant(self, near: Floats | None = None) -> Majorant:
        """Σ_k weight_k (1 − exp(−h_k · p)) − cost × Σ p, for the hazards h = −log(1 − skill).

        A skill that each person has wholly or not at all gives weight_k min(1, skill_k · p).
        """
        used = self.weights > 0
        skills = self.skills.T[used]
        hazards = -np.log1p(-skills, out=np.full(skills.shape, -_LARGEST_HAZARD), where=skills < 1)
        costs = np.full(self.size, -self.cost, dtype=np.float64)
        whole = ~(skills % 1).any(axis=1)
        hazards[whole] = skills[whole]
        return Majorant(0.0, costs, hazards, self.weights[used], caps=np.where(whole, 1, np.inf))

    def has_whole_values(self) -> bool:
        return not ((self.skills % 1).any() or (self.weights % 1).any() or self.cost % 1)

    def own_values(self) -> dict[str, Floats]:
        return dict(zip(self.names, self.skills.T, strict=True))

    def rise_to_gain(self, members: Bools, candidate: int, column: str, gain: float) -> float:
        k, others = self.names.index(column), members & (np.arange(self.size) != candidate)
        rate = float(self.weights[k] * (1 - self.skills[others, k]).prod())
        return gain / rate if gain < rate * (1 - self.skills[candidate, k]) else np.inf
