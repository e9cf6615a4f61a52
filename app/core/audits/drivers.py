"""How much of a difference between groups each control accounts for."""

import numpy as np
from scipy import sparse

from app.core.audits.boosting import thin
from app.core.audits.design import Matrix
from app.core.audits.expected import Expected
from app.core.stats.intervals import Intervals, normal_quantile
from app.core.types import Floats

_LEAVES_EXPLAINED = 3_000_000
_FEWEST_EXPLAINED = 2_000


def drivers(
    expected: Expected, members: Matrix, reference: int, explained: Floats, *, confidence: float
) -> Intervals:
    """Each control's Shapley share of what is `explained` for each group. Shape (G, C).

    A control's share is the difference between the groups' means of its part in the expected
    outcome. For a straight line that is the coefficient times the difference in means. The shares
    miss `explained` a little, since the adjusted difference weighs comparable people more. That
    remainder is spread over them by their size, so that they add up.

    `members` is of shape (U, G), and says who is in each group. The interval allows for who
    happened to be in the groups, for the error of the fit, and for the remainder.
    """
    cases, blocks, fit = expected.cases, expected.terms.blocks, expected.fit
    parts = _tree_parts(expected, members)
    for k, (block, found) in enumerate(zip(blocks, expected.coefficients[1:], strict=True)):
        parts[:, k] += block @ found
    sizes = members.T @ cases.mass
    averaging: Matrix = sparse.csr_array(
        members.multiply(cases.mass[:, None]).T.multiply(1 / sizes[:, None])
    )
    means, squares = averaging @ parts, averaging.power(2).multiply(1 / cases.counts[None, :])
    spread = np.column_stack([squares @ each**2 for each in parts.T]) - 2 * means * (
        squares @ parts
    )
    spread += means**2 * squares.sum(axis=1)[:, None]
    value, variance = means - means[reference], (spread + spread[reference]).clip(0)

    squares = cases.mass * cases.weights * expected.residuals**2 / fit.freedom(cases.counts)
    noise, widths = fit.design.gram(squares), [len(each) for each in expected.coefficients]
    owners = np.repeat(np.arange(-1, len(blocks)), widths)[:, None] == np.arange(len(blocks))
    columns: Matrix = sparse.hstack([averaging @ each for each in fit.design.blocks], format="csr")
    for g in np.flatnonzero(~np.isnan(explained)):
        pulls = fit.solve((columns[[g]] - columns[[reference]]).toarray().T * owners)
        variance[g] += (pulls * (noise @ pulls)).sum(axis=0).clip(0)

    weights = np.abs(value) + 1e-12
    rest = (explained / cases.unit - value.sum(axis=1))[:, None] * weights
    rest /= weights.sum(axis=1, keepdims=True)
    margin = normal_quantile(confidence) * np.sqrt(variance + rest**2) * cases.unit
    value = (value + rest) * cases.unit
    return Intervals(value, value - margin, value + margin)


def _tree_parts(expected: Expected, members: Matrix) -> Floats:
    """Each control's part in the trees' predictions. Shape (U, C).

    Among many cases it is found for a sample of each group, which then counts for all.
    """
    cases, trees = expected.cases, expected.trees
    parts = np.zeros((len(cases.counts), len(cases.controls)))
    if trees is None or not trees.models:
        return parts
    room = max(_LEAVES_EXPLAINED / trees.leaves, _FEWEST_EXPLAINED)
    rate = np.ones(len(parts))
    if room < len(parts):
        held = abs(members)
        even = held @ (1 / (held.T @ cases.counts)) / members.shape[1]
        rate = np.minimum(room * even, 1)
    kept = thin(cases.counts, rate)
    wanted = np.flatnonzero(kept)
    parts[wanted] = trees.shapley(wanted) * (kept / (cases.counts * rate))[wanted, None]
    return parts
