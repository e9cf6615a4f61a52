"""U(a) = Σ_j weight_j × log(offset + Σ_{i∈a} y_ij) − cost × |a|: the slides' admissions utility."""

import math
from collections.abc import Callable

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.utilities.base import Curvature, GramCurvature, Utility, positive_scale
from app.core.selection.utilities.log_total import LogTotal, log_of_total
from app.core.selection.utilities.majorant import Majorant
from app.core.selection.utilities.outcomes import KnownOutcomes, Outcomes, PredictedOutcomes
from app.core.selection.utilities.quadrature import cache_size_per_column
from app.core.text import quote
from app.core.types import Bools, Floats, Ints, Progress, no_progress


class LogLinear(Utility):
    """`outcomes` is (N, J), none negative; `weights` is (J,), none negative; `offset` ≥ 0.

    With `residuals`, one array per column, `outcomes` are predictions of any sign, the real
    outcome is max(0, prediction + a residual), and U is an expectation over it. Either way the
    attribute `outcomes` holds the mean outcomes, so by Jensen's inequality every policy has

        F(p) ≤ Σ_j weight_j log(offset + p · outcomes_j) − cost × Σ p,

    with equality for a set unless `uncertain`. With offset 0, `values` and `expected` can be −∞,
    and the other methods refuse a p whose answer would be infinite.
    """

    majorant_fit = "close"
    offset_pointer = "/utility/offset"
    """Where a request gives the offset, for those refusals."""

    def __init__(
        self,
        outcomes: Floats,
        weights: Floats,
        *,
        offset: float = 1.0,
        cost: float = 0.0,
        residuals: list[Floats] | None = None,
        names: list[str] | None = None,
    ) -> None:
        self.weights = weights
        self.offset = offset
        self.cost = cost
        self.uncertain = residuals is not None
        self.size = len(outcomes)
        self.names = names or [str(j + 1) for j in range(len(weights))]
        self._given, self._residuals = outcomes, residuals
        columns: list[Outcomes] = [
            KnownOutcomes(y) if residuals is None else PredictedOutcomes(y, residuals[j])
            for j, y in enumerate(outcomes.T)
        ]
        self.outcomes = np.stack([c.mean for c in columns]).T if self.uncertain else outcomes
        cache_size = cache_size_per_column(*outcomes.shape)
        self._terms = {
            j: LogTotal(c, offset, cache_size) for j, c in enumerate(columns) if weights[j] > 0
        }
        most = [min(c.mean.max() / offset, 1.0) if offset else 1.0 for c in columns]
        self.scale = positive_scale(float(weights @ most) + abs(cost))

    def values(self, sets: Bools) -> Floats:
        values = -self.cost * sets.sum(axis=1, dtype=np.float64)
        if not self.uncertain:
            used = list(self._terms)
            totals = (sets @ self.outcomes)[:, used]
            return np.asarray(values + log_of_total(totals, self.offset) @ self.weights[used])
        if len(sets) == 1:
            return np.array([self.expected(sets[0].astype(np.float64))])
        for j, term in self._terms.items():
            values += self.weights[j] * term.values(sets)
        return np.asarray(values)

    def expected(self, p: Floats) -> float:
        if any(len(sure) == 0 for sure in self._sure_contributors(p).values()):
            return -math.inf
        total = sum(self.weights[j] * term.expected(p) for j, term in self._terms.items())
        return float(total - self.cost * p.sum())

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        self._require_finite(p)
        expected = -self.cost * p.sum()
        slopes = np.full(self.size, -self.cost, dtype=np.float64)
        for j, term in self._terms.items():
            value, slope = term.gradient(p)
            expected += self.weights[j] * value
            slopes += self.weights[j] * slope
        return float(expected), slopes

    def curvature(self, p: Floats) -> Curvature:
        self._require_finite(p)
        columns = [(np.sqrt(self.weights[j]), term.factors(p)) for j, term in self._terms.items()]

        def factors(rows: Ints) -> Floats:
            blocks = [root * column(rows) for root, column in columns]
            return np.hstack(blocks) if blocks else np.zeros((len(rows), 1))

        pairs = [sure for sure in self._sure_contributors(p).values() if len(sure) == 2]
        return _Curvature(self.size, factors, pairs)

    def shapley(self, progress: Progress = no_progress) -> Floats:
        if self.offset == 0 and self._terms:
            raise InvalidInput(
                "With an `offset` of 0, selecting nobody is worth −∞, so what each person adds on "
                "average is infinite. Give one above 0.",
                pointer=self.offset_pointer,
            )
        values = np.full(self.size, -self.cost, dtype=np.float64)
        for done, (j, term) in enumerate(self._terms.items(), start=1):
            column = term.shapley()
            if column is None:
                return super().shapley(progress)
            values += self.weights[j] * column
            progress(done / len(self._terms))
        return values

    def parts(self) -> dict[str, Utility]:
        parts = {
            name: LogLinear(
                self._given[:, [j]],
                self.weights[[j]],
                offset=self.offset,
                residuals=None if self._residuals is None else [self._residuals[j]],
                names=[name],
            )
            for j, name in enumerate(self.names)
        }
        for part in parts.values():
            part.offset_pointer = self.offset_pointer
        return {**parts}

    def majorant(self, near: Floats | None = None) -> Majorant:
        """The right side of Jensen's inequality above.

        Each column is divided by its largest outcome, so that the unit of the data is immaterial.
        """
        used = self.weights > 0
        outcomes, weights = self.outcomes.T[used], self.weights[used]
        units = np.maximum(outcomes.max(axis=1), 1e-100 * self.offset)
        units[units == 0] = 1.0
        # A larger offset is still a majorant, and this one keeps log 0 away.
        offsets = np.maximum(self.offset / units, 1e-14)
        costs = np.full(self.size, -self.cost, dtype=np.float64)
        constant = float(weights @ np.log(np.maximum(self.offset, 1e-14 * units)))
        return Majorant(constant, costs, outcomes / units[:, None], weights, offsets)

    def with_finite_gains(self) -> Utility:
        """With offset 0 the first gains are infinite. A vanishing offset puts them in order."""
        if self.offset > 0:
            return self
        offset = 1e-12 * self.outcomes[self.outcomes > 0].min(initial=1.0)
        return LogLinear(self.outcomes, self.weights, offset=max(offset, 1e-100), cost=self.cost)

    def own_values(self) -> dict[str, Floats]:
        """Known outcomes only, because a prediction is not a value that the candidate has."""
        return {} if self.uncertain else {self.names[j]: self.outcomes[:, j] for j in self._terms}

    def rise_to_gain(self, members: Bools, candidate: int, column: str, gain: float) -> float:
        j = self.names.index(column)
        total, growth = self.offset + members @ self.outcomes[:, j], gain / float(self.weights[j])
        return float(total * math.expm1(growth)) if total > 0 and growth < 100 else math.inf

    def _sure_contributors(self, p: Floats) -> dict[int, Ints]:
        """With offset 0, the candidates who are certain to add to each column's total."""
        if self.offset > 0:
            return {}
        return {j: np.flatnonzero((t.outcomes.low > 0) & (p == 1)) for j, t in self._terms.items()}

    def _require_finite(self, p: Floats) -> None:
        for j, sure in self._sure_contributors(p).items():
            if len(sure) >= 2:
                continue
            reason = (
                "nobody with a positive outcome is sure to be selected, so the total can be 0 "
                "and the worth is −∞"
                if len(sure) == 0
                else "only one person with a positive outcome is sure to be selected, so the total "
                "can be 0 without them and what they add is infinite"
            )
            raise InvalidInput(
                f"With an `offset` of 0, in {quote(self.names[j])} {reason}. Give one above 0.",
                pointer=self.offset_pointer,
            )


class _Curvature(GramCurvature):
    """With offset 0, H is −∞ for `pairs`: the only two who are sure to keep a total above 0.

    A block holds a finite number there instead, because a swap multiplies it by p_i − p_j = 0.
    """

    def __init__(self, size: int, factors: Callable[[Ints], Floats], pairs: list[Ints]) -> None:
        super().__init__(size, factors)
        self._pairs = pairs

    def row(self, candidate: int) -> Floats:
        row = super().row(candidate)
        for pair in self._pairs:
            if candidate in pair:
                row[pair[pair != candidate]] = -np.inf
        return row
