"""Plain numpy and scipy programs, to time and to check answers with. They share no code with `app`.

The utility is Σ_j log(1 + Σ_{i∈a} y_ij) − cost × |a|, for outcomes y of shape (N, J), and
candidate i is selected with probability p_i.
"""

import hashlib
import hmac
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

Floats = NDArray[np.float64]

_STEP = 0.4


def _integrand(y: Floats, p: Floats) -> tuple[Floats, Floats]:
    """Weights w (K,) and factors g (K, N) of one outcome, with D = w g and H = −gᵀ diag(w) g.

    They come from log x = ∫ (e^−t − e^−tx) dt/t, by the trapezoid rule in log t.
    """
    t = np.exp(np.arange(np.log(1e-12 / (1 + y.sum())), np.log(32), _STEP))
    m = -np.expm1(-np.outer(t, y))
    pm = np.minimum(p * m, 1 - 2.0**-53)
    return _STEP * np.exp(np.log1p(-pm).sum(axis=1) - t), m / (1 - pm)


def slopes(outcomes: Floats, p: Floats, cost: float) -> Floats:
    """D, the derivative of expected utility in each p_i. EMC is (1 − p) D."""
    total = np.full(len(p), -cost)
    for y in outcomes.T:
        weights, factors = _integrand(y, p)
        total += weights @ factors
    return total


def shapley(outcomes: Floats, cost: float) -> Floats:
    """∫₀¹ D(s, …, s) ds by Gauss-Legendre, with s = ((N + 1)^x − 1) / N to resolve small s."""
    size = len(outcomes)
    nodes, weights = np.polynomial.legendre.leggauss(48)
    growth = (size + 1.0) ** ((nodes + 1) / 2)
    widths = weights / 2 * growth * np.log(size + 1) / size
    return np.asarray(
        widths @ [slopes(outcomes, np.full(size, s), cost) for s in (growth - 1) / size]
    )


def swap_deviation(outcomes: Floats, p: Floats) -> float:
    """Σ max(p_i − p_j, 0) × max(D_j − D_i − (p_i − p_j) H_ij, 0), over all pairs that can gain."""
    weights, factors = map(
        np.concatenate, zip(*(_integrand(y, p) for y in outcomes.T), strict=True)
    )
    slope = weights @ factors
    roots = factors.T * np.sqrt(weights)
    reach = (roots**2).sum(axis=1).max()
    leaving = np.flatnonzero((p > 0) & (slope < slope[p < 1].max() + reach))
    joining = np.flatnonzero((p < 1) & (slope > slope[p > 0].min() - reach))
    total, joining_roots = 0.0, roots[joining].T
    for block in np.array_split(leaving, len(leaving) // 256 + 1):
        likelier = np.maximum(p[block, None] - p[joining], 0)
        gain = slope[joining] - slope[block, None] + likelier * (roots[block] @ joining_roots)
        total += (likelier * np.maximum(gain, 0)).sum()
    return float(total)


def cutting_planes(outcomes: Floats, cost: float, parity: Floats, tolerance: float) -> float:
    """An upper bound within `tolerance` of max Σ_j log(1 + p·y_j) − cost Σ p with p·parity = 0.

    Kelley's method. The variables are p, each outcome's total and each logarithm's stand-in, so
    that a cut has two coefficients. Totals are in units of their largest value.
    """
    size, count = outcomes.shape
    unit, identity = outcomes.sum(axis=0), np.eye(count)
    objective = np.concatenate([np.full(size, cost), np.zeros(count), -np.ones(count)])
    totals = np.hstack([(outcomes / unit).T, -identity, 0 * identity])
    equalities = sparse.csr_array(size * np.vstack([totals, np.pad(parity, (0, 2 * count))]))
    bounds = [(0, 1)] * size + [(None, None)] * (2 * count)
    cuts, heights, at, best = [], [], unit / 2, -np.inf
    while True:
        tangent = np.hstack([-np.diag(unit / (1 + at)), identity])
        cuts.append(sparse.hstack([sparse.csr_array((count, size)), sparse.csr_array(tangent)]))
        heights.extend(np.log1p(at) - at / (1 + at))
        program = optimize.linprog(
            objective, sparse.vstack(cuts), heights, equalities, np.zeros(count + 1), bounds
        )
        if not program.success:
            raise RuntimeError(f"HiGHS failed: {program.message}")
        p = program.x[:size]
        at = p @ outcomes
        best = max(best, np.log1p(at).sum() - cost * p.sum())
        if -program.fun - best <= tolerance:
            return float(-program.fun)


def rule_probabilities(rule: dict[str, Any], groups: NDArray[Any], scores: Floats) -> Floats:
    """What a rule's document gives each row, where `groups` are positions in its list of groups."""
    chances = np.full(len(scores), np.nan)
    for position, entry in enumerate(rule["groups"]):
        rows, steps = groups == position, entry["steps"]
        step = np.searchsorted([step["at_least"] for step in steps[1:]], scores[rows], "right")
        chances[rows] = np.array([step["probability"] for step in steps])[step]
    return chances


def rule_decision(rule: dict[str, Any], person: str, probability: float) -> int:
    digest = hmac.digest(bytes.fromhex(rule["salt"]), person.encode(), hashlib.sha256)
    return int(int.from_bytes(digest[:8]) / 2**64 < probability)


def loss_and_gap(
    chances: Floats, groups: NDArray[Any], labels: NDArray[Any]
) -> tuple[float, float]:
    """The expected share of wrong decisions, and the equalized-odds gap."""
    cells = 2 * groups + labels
    rates = (np.bincount(cells, chances) / np.bincount(cells)).reshape(-1, 2)
    return float(np.abs(labels - chances).mean()), float(np.ptp(rates, axis=0).max())
