"""One candidate's place among the others: rank, partners, and the swaps that involve them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.core.selection.constraints import Constraints, Violation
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


def broken_after(constraints: Constraints, p: Floats, changes: dict[int, float]) -> list[Violation]:
    """What the policy would break with some candidates' probabilities changed."""
    changed = p.copy()
    changed[list(changes)] = list(changes.values())
    return constraints.violations(_as_selection(changed))


@dataclass(frozen=True)
class JudgedSwap:
    """A swap, and the constraints that exchanging the two probabilities would break."""

    swap: Swap
    forbidden_by: list[Violation]


def best_swaps(
    gains: SwapGains, candidate: int, constraints: Constraints, *, noise: float
) -> tuple[JudgedSwap | None, JudgedSwap | None]:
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

    def judge(partner: int) -> JudgedSwap:
        removed, added = (candidate, partner) if ahead[partner] > 0 else (partner, candidate)
        swap = Swap(removed, added, float(gain[partner]), float(abs(ahead[partner])))
        exchange = {removed: p[added], added: p[removed]}
        return JudgedSwap(swap, broken_after(constraints, p, exchange))

    if len(partners) == 0:
        return None, None
    allowed = partners[_allows_exchanges(constraints, p, candidate, partners)]
    # Where the policy already breaks an include or exclude, the screen above can be too kind.
    confirmed = (judge(partner) for partner in allowed[:100].tolist())
    return judge(int(partners[0])), next((s for s in confirmed if not s.forbidden_by), None)


def _allows_exchanges(constraints: Constraints, p: Floats, candidate: int, partners: Ints) -> Bools:
    one, selection = np.array([candidate]), _as_selection(p)
    lower = p[partners] < p[candidate]
    allowed = np.empty(len(partners), dtype=np.bool_)
    allowed[lower] = constraints.allows_swaps(selection, one, partners[lower])[0]
    allowed[~lower] = constraints.allows_swaps(selection, partners[~lower], one)[:, 0]
    return allowed


def _as_selection(p: Floats) -> Floats | Bools:
    """A set as booleans, which constraints hold to a stricter tolerance than a lottery."""
    return p if (p * (1 - p)).any() else p == 1
