"""One candidate's rank among the others, and the swaps that involve them."""

from typing import NamedTuple

import numpy as np

from app.core.selection.constraints import LOTTERY_TOLERANCE, Constraints
from app.core.selection.swaps import Swap, SwapGains
from app.core.selection.utilities.base import in_blocks
from app.core.types import Bools, Floats, Ints

_MOST_PARTNERS = 100


class Rank(NamedTuple):
    """`place` is 1 + the number with a higher value, and `tied` counts others with an equal one."""

    place: int
    tied: int


def rank_of(values: Floats, candidate: int, *, noise: float) -> Rank:
    above = values - values[candidate]
    return Rank(1 + int((above > noise).sum()), int((np.abs(above) <= noise).sum()) - 1)


def selection_after(p: Floats, changes: dict[int, float]) -> Floats | Bools:
    """`p` with some probabilities changed. A set becomes booleans, as constraints expect."""
    changed = p.copy()
    changed[list(changes)] = list(changes.values())
    return changed if (changed * (1 - changed)).any() else changed == 1


def selection_after_swap(p: Floats, swap: Swap) -> Floats | Bools:
    return selection_after(p, {swap.removed: p[swap.added], swap.added: p[swap.removed]})


def gains_of_swaps(gains: SwapGains, candidate: int, *, noise: float) -> Floats:
    """For each person, what exchanging chances with the candidate gains."""
    p, one = gains.probabilities, np.array([candidate])
    if_removed = np.concatenate([gains.block(one, part)[0] for part in in_blocks(len(p))])
    return np.where(np.abs(if_removed) > noise, np.sign(p[candidate] - p) * if_removed, 0.0)


def obstacles(
    constraints: Constraints, members: Bools, candidate: int, partners: Ints
) -> list[list[str]]:
    """What forbids the candidate to change places with one of `partners`, the fewest first.

    Each entry names all that one such swap breaks, and is left out if another swap breaks only a
    part of that. Of very many partners, one of each class is tried first, and then the earliest.
    """
    _, firsts = np.unique(constraints.classes[partners], return_index=True)
    later = np.isin(np.arange(len(partners)), firsts, invert=True)
    found: dict[frozenset[str], list[str]] = {}
    for partner in partners[np.argsort(later, kind="stable")[:_MOST_PARTNERS]]:
        after = members.copy()
        after[[candidate, partner]] = members[[partner, candidate]]
        names = [violation.name for violation in constraints.violations(after)]
        found[frozenset(names)] = names
    least = [names for key, names in found.items() if not any(other < key for other in found)]
    return sorted(filter(None, least), key=len)


def best_swaps(
    gains: SwapGains, candidate: int, constraints: Constraints, *, noise: float
) -> tuple[Swap | None, Swap | None]:
    """The best swap of the candidate, in or out, and the best that the constraints allow.

    Swaps that gain are ordered by probability gap × gain, and the rest by how little they lose.
    There is none with someone who is just as likely to be selected.
    """
    p, gain = gains.probabilities, gains_of_swaps(gains, candidate, noise=noise)
    ahead = p[candidate] - p
    # A distribution's probabilities are sums, so equal ones can differ in the last digits.
    partners = np.flatnonzero(np.abs(ahead) > (0 if gains.components == 1 else 1e-14))
    priority = np.where(gain > 0, np.abs(ahead) * gain, gain)
    partners = partners[np.argsort(-priority[partners], kind="stable")]

    def swap_with(partner: int) -> Swap:
        removed, added = (candidate, partner) if ahead[partner] > 0 else (partner, candidate)
        return Swap(removed, added, float(gain[partner]), float(abs(ahead[partner])))

    if len(partners) == 0:
        return None, None
    allowed = partners[_allows_exchanges(constraints, p, candidate)[partners]]
    return swap_with(int(partners[0])), swap_with(int(allowed[0])) if len(allowed) else None


def _allows_exchanges(constraints: Constraints, p: Floats, candidate: int) -> Bools:
    """For each person, whether the constraints hold after swapping chances with the candidate."""
    one, selection = np.array([candidate]), selection_after(p, {})
    lower, higher = np.flatnonzero(p < p[candidate]), np.flatnonzero(p > p[candidate])
    limits = constraints.without("include").without("exclude")
    allowed = np.zeros(len(p), dtype=np.bool_)
    allowed[lower] = limits.allows_swaps(selection, one, lower)[0]
    allowed[higher] = limits.allows_swaps(selection, higher, one)[:, 0]

    # The policy may itself break an include or exclude, and then only a swap that mends it will do.
    def misplaced(who: int | slice, chance: Floats) -> Bools:
        allowed_chance = np.clip(chance, constraints.lower[who], constraints.upper[who])
        return np.asarray(np.abs(chance - allowed_chance) > LOTTERY_TOLERANCE)

    before = misplaced(slice(None), p).astype(np.intp)
    allowed &= before.sum() == before[candidate] + before
    return allowed & ~misplaced(candidate, p) & ~misplaced(slice(None), p[candidate])
