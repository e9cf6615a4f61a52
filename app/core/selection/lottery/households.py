"""A limit of one seat for each household, met by exchanges where that can be done.

As a constraint it makes every person a kind of their own, and the search slow. Yet in a large pool
it seldom lowers a chance. So the search leaves most households out, and housemates who then share
a set are parted by exchanges with people of their kind. That keeps every chance. Chances that are
leximin without the limit, and can be had with it, are leximin with it.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from app.core.selection.constraints import Constraints
from app.core.selection.lottery.kinds import Kinds
from app.core.selection.lottery.levels import fractional_leximin
from app.core.selection.lottery.seats import distinct
from app.core.selection.policies import Distribution
from app.core.types import Bools, Ints

# Exchanges are likely to fail for a household that is this often seated.
_BUSY = 0.5
# A little over 1, so that one other of the same kind and chance is not counted on.
_SPARE = 1.1
_MOST_TRIES = 50
_MOST_GROWTH = 10
_NEGLIGIBLE = 1e-15


class Households:
    """The homes that a limit of at most one `each` defines. Of several, it has the most values.

    Candidate i lives in `homes[i]`, which is their own where the limit does not count them.
    `shared` says who has housemates, and `others` are the remaining constraints.
    """

    def __init__(self, constraints: Constraints) -> None:
        fitting = [x for x in constraints.counts if x.height > 1 and x.low <= 0 and 1 <= x.high < 2]
        self._limit = limit = max(fitting, key=lambda x: x.height, default=None)
        self.others = constraints.without(limit.name) if limit else constraints
        self.homes: Ints = np.arange(constraints.count)
        if limit:
            totals = replace(constraints, counts=(limit,), sums=()).totals
            home, person = totals.matrix.nonzero()
            self.homes += limit.height
            self.homes[person] = home
        self.shared: Bools = np.bincount(self.homes)[self.homes] > 1

    def keeping(self, kept: Bools) -> Constraints:
        """The constraints, with the limit on only the `kept` people."""
        if self._limit is None or not kept.any():
            return self.others
        people = np.flatnonzero(kept)
        homes, each = np.unique(self.homes[people], return_inverse=True)
        labels = [self._limit.labels[home] for home in homes.tolist()]
        own = replace(
            self._limit, weights=np.ones(len(people)), members=people, each=each, labels=labels
        )
        return replace(self.others, counts=(*self.others.counts, own))

    def hard_to_part(self) -> Bools:
        """Those for whom the search had better keep the limit."""
        if not self.shared.any():
            return self.shared
        kinds = Kinds(self.others)
        chances = fractional_leximin(kinds)[kinds.codes]
        seated = np.bincount(self.homes, chances)[self.homes]
        kept = self.shared & (seated > _BUSY)
        while True:
            # Someone can make way if the others of their kind sit more often than their housemates.
            alike = np.bincount(kinds.codes, ~kept)[kinds.codes] - 1
            rare = kept | (alike * chances < _SPARE * (seated - chances))
            more = rare & ~kept & (np.bincount(self.homes, rare) > 1)[self.homes]
            if not more.any():
                return kept
            kept = kept | more

    def part(
        self, distribution: Distribution, kinds: Ints, rng: np.random.Generator
    ) -> tuple[Distribution, Bools]:
        """The same chances with housemates apart, and the households for which that failed."""
        failed = np.zeros_like(self.shared)
        if not self.shared.any():
            return distribution, failed
        sets = _Sets(distribution, kinds, self.homes)
        most = _MOST_GROWTH * len(sets.members)
        # An exchange appends its two new sets, which are looked at in their turn.
        for k, members in enumerate(sets.members):
            if len(sets.members) > most:
                return distribution, self.shared
            homes, counts = np.unique(self.homes[members], return_counts=True)
            for home in homes[counts > 1][:1]:
                housemates = members[self.homes[members] == home]
                while sets.chances[k] > _NEGLIGIBLE and not failed[housemates[0]]:
                    if not any(sets.move_out(k, person, rng) for person in housemates):
                        failed[self.homes == home] = True
        return sets.distribution(), failed


class _Sets:
    """A list of sets that grows, while the probabilities of the earlier ones shrink.

    A family is one of the first sets and those made from it. All have the same count of each kind.
    """

    def __init__(self, start: Distribution, kinds: Ints, homes: Ints) -> None:
        self._kinds, self._homes, sets = kinds, homes, start.sets
        self.members = np.split(sets.indices, sets.indptr[1:-1])
        self.chances: list[float] = start.chances.tolist()
        self._family = list(range(len(self.members)))
        self._families = [[k] for k in self._family]
        of_kind = sparse.csr_array((np.ones(len(kinds)), (np.arange(len(kinds)), kinds)))
        seats = sparse.csc_array(sets @ of_kind).sorted_indices()
        self._holders = np.split(seats.indices, seats.indptr[1:-1])

    def move_out(self, k: int, person: int, rng: np.random.Generator) -> bool:
        """Exchange someone in set k with one of their kind, as far as both sets' chances go."""
        homes, kind, ours = self._homes, self._kinds[person], self.members[k]
        holders = self._holders[kind]
        tried = rng.choice(holders, min(len(holders), _MOST_TRIES), replace=False)
        # The first sets are in order of probability, and a likelier one need not split set k.
        for family in np.sort(tried).tolist():
            other = max(self._families[family], key=self.chances.__getitem__)
            theirs = self.members[other]
            if self.chances[other] <= _NEGLIGIBLE or homes[person] in homes[theirs]:
                continue
            for partner in theirs[self._kinds[theirs] == kind]:
                if homes[partner] not in homes[ours]:
                    share = min(self.chances[k], self.chances[other])
                    self._branch(k, person, partner, share)
                    self._branch(other, partner, person, share)
                    return True
        return False

    def _branch(self, k: int, leaving: int, joining: int, share: float) -> None:
        self._families[self._family[k]].append(len(self.members))
        self._family.append(self._family[k])
        self.members.append(np.where(self.members[k] == leaving, joining, self.members[k]))
        self.chances.append(share)
        self.chances[k] -= share

    def distribution(self) -> Distribution:
        starts = np.cumsum([0, *map(len, self.members)])
        entries = np.ones(starts[-1]), np.concatenate(self.members), starts
        sets = sparse.csr_array(entries, shape=(len(self.members), len(self._homes)))
        return distinct(sets.sorted_indices(), np.array(self.chances))
