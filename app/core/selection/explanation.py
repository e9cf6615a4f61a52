"""One candidate's place among the others: rank, partners, and the swaps that involve them."""

from typing import NamedTuple

import numpy as np

from app.core.selection.constraints import LOTTERY_TOLERANCE, SET_TOLERANCE, Constraints, Parity
from app.core.selection.swaps import Swap, SwapGains
from app.core.selection.utilities.base import in_blocks
from app.core.types import Bools, Floats, Ints


class Rank(NamedTuple):
    """`place` is 1 + the number who are higher, and `tied` the number of others who are level."""

    place: int
    tied: int


def rank_of(values: Floats, candidate: int, *, noise: float) -> Rank:
    above = values - values[candidate]
    return Rank(1 + int((above > noise).sum()), int((np.abs(above) <= noise).sum()) - 1)


def strongest(values: Floats, count: int, *, noise: float) -> Ints:
    """The positions of up to `count` of the highest finite values above `noise`, highest first."""
    positive = np.flatnonzero((values > noise) & np.isfinite(values))
    return positive[np.argsort(-values[positive], kind="stable")[:count]]


def selection_after(p: Floats, changes: dict[int, float]) -> Floats | Bools:
    """`p` with some probabilities changed. A set becomes booleans, as constraints expect."""
    changed = p.copy()
    changed[list(changes)] = list(changes.values())
    return changed if (changed * (1 - changed)).any() else changed == 1


def selection_after_swap(p: Floats, swap: Swap) -> Floats | Bools:
    return selection_after(p, {swap.removed: p[swap.added], swap.added: p[swap.removed]})


def best_swaps(
    gains: SwapGains, candidate: int, constraints: Constraints, *, noise: float
) -> tuple[Swap | None, Swap | None]:
    """The best swap of the candidate, in or out, and the best that the constraints allow.

    Swaps that gain are ordered by probability gap × gain, and the rest by how little they lose.
    There is none with someone who is just as likely to be selected.
    """
    p, one = gains.probabilities, np.array([candidate])
    ahead = p[candidate] - p
    giving_way = np.concatenate([gains.block(one, part)[0] for part in in_blocks(len(p))])
    gain = np.where(np.abs(giving_way) > noise, np.sign(ahead) * giving_way, 0.0)
    # A distribution's probabilities are sums, so equal ones can differ in the last digits.
    partners = np.flatnonzero(np.abs(ahead) > (0 if gains.components == 1 else 1e-14))
    worth = np.where(gain > 0, np.abs(ahead) * gain, gain)
    partners = partners[np.argsort(-worth[partners], kind="stable")]

    def swap_with(partner: int) -> Swap:
        removed, added = (candidate, partner) if ahead[partner] > 0 else (partner, candidate)
        return Swap(removed, added, float(gain[partner]), float(abs(ahead[partner])))

    if len(partners) == 0:
        return None, None
    allowed = partners[_allows_exchanges(constraints, p, candidate)[partners]]
    return swap_with(int(partners[0])), swap_with(int(allowed[0])) if len(allowed) else None


def _allows_exchanges(constraints: Constraints, p: Floats, candidate: int) -> Bools:
    """For everyone: whether the constraints hold once they trade chances with the candidate."""
    tolerance = LOTTERY_TOLERANCE if (p * (1 - p)).any() else SET_TOLERANCE
    moved = p[candidate] - p

    def misplaced(who: int | slice, chance: Floats) -> Bools:
        low, high = constraints.lower[who], constraints.upper[who]
        return np.asarray((chance < low - tolerance) | (chance > high + tolerance))

    before = misplaced(slice(None), p).astype(np.intp)
    allowed = before.sum() == before[candidate] + before
    allowed &= ~misplaced(candidate, p) & ~misplaced(slice(None), p[candidate])
    for limit in constraints.limits:
        change = moved * (limit.weights - limit.weights[candidate])
        allowed &= limit.admits((limit.weights * p).sum() + change, tolerance)
    if parity := constraints.parity:
        allowed &= _gaps_after_exchanges(parity, p, candidate) <= parity.tolerance + tolerance
    return np.asarray(allowed)


def _gaps_after_exchanges(parity: Parity, p: Floats, candidate: int) -> Floats:
    """The parity gap after a trade with each person: their group and the candidate's move."""
    groups, sizes, own = parity.groups, parity.sizes, parity.groups[candidate]
    counts, moved = np.bincount(groups, p), p[candidate] - p
    rates = counts / sizes
    ours, theirs = (counts[own] - moved) / sizes[own], (counts[groups] + moved) / sizes[groups]

    def highest(sign: int) -> Floats:
        rest = np.append(sign * rates, -np.inf)
        rest[own] = -np.inf
        second, first = np.argsort(rest)[-2:]
        unmoved = np.where(groups == first, rest[second], rest[first])
        return np.asarray(np.maximum(unmoved, np.maximum(sign * ours, sign * theirs)))

    return np.where(groups == own, np.ptp(rates), highest(1) + highest(-1))
