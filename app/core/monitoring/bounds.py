"""Bounds on two groups' mean chances that hold together after every event.

For any tilt λ, exp(λ·hits − Σ log(1 − p + p·e^λ)) over events with chances p is a martingale, and
so is the product of one for each group. That logarithm is concave in p, so Ville's inequality
bounds the mean chances at all times at once, even where the chances change. The evidence against a
chance is the largest such exponent over the tilts. docs/monitors.md has the whole argument.
"""

import numpy as np

from app.core.types import Floats

_TILTS = 4.0 * 0.5 ** np.arange(12)
_SPLITS = np.arange(1, 33) / 32


def evidence_needed(risk: Floats) -> Floats:
    """Two groups' evidence against their true chances ever adds up to this with at most `risk`.

    Each group has one of the tilts or none, and the risk is shared among those pairs.
    """
    return np.asarray(np.log(((len(_TILTS) + 1) ** 2 - 1) / risk))


def joint_bounds(hits: Floats, people: Floats, evidence: Floats) -> tuple[Floats, Floats]:
    """The most that one group's chance can be, and the least that another's can.

    `hits` and `people` have the shape (2, N), and `evidence` (N,). Both bounds have the shape
    (N, splits), for each way to split the evidence between the groups, and they hold together for
    at least one split. They are 1 and 0 where there are no people.
    """
    shares = evidence[:, None] * _SPLITS
    most = 1 - _least_chance(people[0] - hits[0], people[0], shares[:, ::-1])
    return most, _least_chance(hits[1], people[1], shares)


def _least_chance(hits: Floats, people: Floats, evidence: Floats) -> Floats:
    exponent = _TILTS * hits[:, None, None] - evidence[..., None]
    growth = exponent / np.maximum(people, 1)[:, None, None]
    return np.asarray((np.expm1(growth) / np.expm1(_TILTS)).max(axis=-1).clip(min=0))


def plausible(hits: Floats, people: Floats, evidence: Floats) -> tuple[Floats, Floats]:
    """A range of chances that surely have less than `evidence` against them. It is quick to find.

    The evidence is at most n·KL(rate, p), which is at most n·(rate − p)² / (p·(1 − p)).
    """
    spread = np.sqrt(evidence * (hits * (people - hits) / np.maximum(people, 1) + evidence / 4))
    middle, total = hits + evidence / 2, people + evidence
    return (middle - spread) / total, (middle + spread) / total
