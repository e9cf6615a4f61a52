"""What decided each candidate's case, as data. report/letters.py puts it into words."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from app.core.errors import Infeasible, InvalidInput, VerificationFailed
from app.core.selection.constraints import Constraints
from app.core.selection.explanation import gains_of_swaps, obstacles
from app.core.selection.lottery.best_sets import highest_gains
from app.core.selection.lottery.leximin import possible_people
from app.core.selection.lottery.pressure import Pressure, pressure
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.feasibility import feasible_point
from app.core.selection.optimizers.solution import negligible
from app.core.selection.policies import Independent
from app.core.selection.prospects import Selected, could_differ, round_figure_above
from app.core.selection.stability import NOISE
from app.core.selection.swaps import SwapGains
from app.core.types import Bools, Floats
from app.features.selection.shared.schemas.letters import Cause, Decision, Enough, Status
from app.features.selection.shared.schemas.lotteries import ALL_BUT
from app.features.selection.shared.schemas.policies import (
    OptimizedPolicy,
    RankingPolicy,
    ThresholdPolicy,
)
from app.features.selection.shared.schemas.utilities import (
    AdditiveUtility,
    LogLinearUtility,
    SumUtility,
)
from app.features.selection.shared.selections import Selection

SEARCH_SECONDS = 5.0
_MOST_OBSTACLES = 3
_MOST_FIGURES = 5
_MOST_CONFLICTS = 20
"""For so many people without a chance, the rules in their way are searched for."""
_ROUNDING = 1e-9
_CLEARLY = 0.1
"""A chance that is higher by this much is not so by the simulation's error."""


class Decisions:
    """The cases of one selection, which share their work. Each search may take `seconds`."""

    def __init__(self, selection: Selection, seconds: float = SEARCH_SECONDS) -> None:
        self._selection, self._seconds = selection, seconds
        self._tied = set(selection.terms.tied)
        self._values: dict[str, Floats] = {}
        self._conflicts_left = _MOST_CONFLICTS

    @property
    def need_searches(self) -> bool:
        selection = self._selection
        by_merit = selection.is_decided and selection.chances is None
        return by_merit and not isinstance(selection.method, RankingPolicy)

    def of(self, who: int) -> Decision:
        selection = self._selection
        p, method = selection.policy.probabilities, selection.method
        if p is None:
            return Decision(status="undecided", decided_by="unknown")
        if selection.declined[who]:
            return Decision(status="declined", decided_by="own choice")
        status: Status = "selected" if p[who] == 1 else "not selected"
        decision = Decision(
            status=status if selection.is_decided else "undecided", decided_by="draw"
        )
        decision.chances = selection.chances_of(who)
        if selection.chances is not None:
            decision.chance = decision.chances[-1]
        if isinstance(method, RankingPolicy):
            self._ranked(who, method.column, decision)
        elif isinstance(method, ThresholdPolicy):
            used = [name for name, coefficient in method.coefficients.items() if coefficient]
            decision.values = {name: float(self._column(name)[who]) for name in used}
        elif selection.terms.copied and selection.is_decided and not any(decision.chances):
            # They are kept out of later draws too, and nothing says why they had no chance.
            pass
        elif self._is_named(who, decision.chances or [p[who]]):
            decision.decided_by = "name"
        elif selection.chances is None:
            self._on_merit(who, decision)
        elif selection.terms.by_lot and isinstance(method, OptimizedPolicy):
            self._drawn(who, selection.chances, decision)
        return decision

    def _is_named(self, who: int, chances: list[float]) -> bool:
        """Whether `include` or `exclude` decided. Neither did if it came after a draw that had."""
        named, holds = self._selection.rules.constraints, self._selection.members[who]
        if named.lower[who]:
            by_draw = self._selection.chances is not None and chances[-1] < 1 - _ROUNDING
            return bool(holds or not self._selection.is_decided) and not by_draw
        return not named.upper[who] and max(chances) < 1e-20

    def _column(self, name: str) -> Floats:
        if name not in self._values:
            self._values[name] = self._selection.population.numbers(name, "/policy")
        return self._values[name]

    def _tie(self, who: int) -> Cause:
        return "lot" if self._selection.population.ids[who] in self._tied else "tie"

    def _ranked(self, who: int, column: str, decision: Decision) -> None:
        scores, members = self._column(column), self._selection.members
        decision.values = {column: float(scores[who])}
        decision.decided_by = "lot" if self._tie(who) == "lot" else "merit"
        if decision.decided_by == "merit" and members.any() and not members[who]:
            decision.enough = self._enough(who, {column: scores[members].min()}, {column: scores})

    def _on_merit(self, who: int, decision: Decision) -> None:
        selection = self._selection
        if selection.settled[who]:
            decision.decided_by = "lot" if self._tie(who) == "lot" else "earlier offers"
        elif selection.breaks_its_rules:
            decision.decided_by = "unexplained"
        else:
            try:
                self._search(who, decision)
            except (InvalidInput, VerificationFailed):
                decision.decided_by = "unknown"

    def _search(self, who: int, decision: Decision) -> None:
        """Whoever lost beside the earlier offers is also compared as if there were none.

        Only that tells whether merit left them out, or the promise to keep those offers. What would
        have been enough is true of the rounds as they were, so it comes from the first comparison.
        """
        selection = self._selection
        thresholds = self._compare(self._beside_offers, who, decision)
        if decision.decided_by == "tie" and self._adds_nothing(who):
            decision.decided_by = "adds nothing"
        lost = decision.decided_by in ("merit", "rules") and not selection.members[who]
        if lost and selection.settled.any():
            self._compare(self._afresh, who, decision)
            if decision.decided_by in ("unexplained", "tie"):
                decision.decided_by, decision.rules = "earlier offers", []
        if decision.decided_by in ("merit", "lot", "tie"):
            rules = selection.beside_offers if selection.members[who] else selection.afresh
            decision.rules = self._in_the_way(who, rules)
        scores = {name: at for name, at in thresholds.items() if name in self._only_scores}
        decision.enough = self._enough(who, scores, selection.utility.own_values())

    def _adds_nothing(self, who: int) -> bool:
        """Whether there is room for this outsider, and the set is worth as much with them."""
        utility, members = self._selection.utility, self._selection.members
        joined, value = members | (np.arange(len(members)) == who), utility.value(members)
        has_room = not members[who] and not self._selection.beside_offers.violations(joined)
        return has_room and abs(utility.value(joined) - value) <= negligible(utility, value)

    def _compare(self, selected: Selected, who: int, decision: Decision) -> dict[str, float]:
        try:
            verdict, thresholds = selected.prospects(who)
        except Infeasible as error:
            self._ruled_out(selected.constraints, error, decision)
            return {}
        causes: dict[str, Cause] = {"better": "unexplained", "equal": self._tie(who)}
        decision.decided_by, decision.rules = causes.get(verdict, "merit"), []
        decision.proven = verdict != "unknown"
        return thresholds

    def _ruled_out(self, constraints: Constraints, error: Infeasible, decision: Decision) -> None:
        # The search itself included or excluded the candidate, which is no rule.
        given = constraints.descriptions()
        conflict = [name for name in error.members["conflict"] if name in given]
        decision.decided_by, decision.rules = "rules", [conflict]

    @cached_property
    def _beside_offers(self) -> Selected:
        own = self._selection
        return Selected(own.utility, own.beside_offers, own.members, self._seconds)

    @cached_property
    def _afresh(self) -> Selected:
        return replace(self._beside_offers, constraints=self._selection.afresh)

    @cached_property
    def _swaps(self) -> SwapGains:
        utility, p = self._selection.utility, self._selection.members.astype(np.float64)
        return SwapGains(utility, Independent(p), utility.gradient(p)[1])

    def _in_the_way(self, who: int, constraints: Constraints) -> list[list[str]]:
        """The fewest rules that forbid a swap which would gain.

        Where that depends on the swap, it names those without which the case would end otherwise.
        """
        utility, members = self._selection.utility, self._selection.members
        gains = gains_of_swaps(self._swaps, who, noise=NOISE * utility.scale)
        gaining = np.flatnonzero((gains > 0) & ~self._selection.declined)
        partners = gaining[np.argsort(-gains[gaining], kind="stable")]
        found = obstacles(constraints, members, who, partners)[:_MOST_OBSTACLES]

        def decides(names: list[str]) -> bool:
            lifted = constraints.without(*names)
            with suppress(Infeasible, InvalidInput, VerificationFailed):
                return could_differ(utility, lifted, members, who, self._seconds / 5)
            return False

        return (list(filter(decides, found)) or found) if len(found) > 1 else found

    @cached_property
    def _only_scores(self) -> set[str]:
        """The columns that no rule, target or model reads, so that more in them can only help."""
        selection = self._selection
        criteria, table, groups = (
            selection.criteria,
            selection.population.data,
            selection.rules.groups,
        )
        parts = (
            [part.utility for part in criteria.parts] if isinstance(criteria, SumUtility) else []
        )
        modelled = any(
            isinstance(u, AdditiveUtility | LogLinearUtility) and u.outcome_model_id for u in parts
        )
        if table is None or criteria is None or modelled:
            return set()
        columns = set(selection.utility.own_values())
        for name in (
            *selection.rules.spec.columns(),
            *criteria.category_columns(),
            *(groups.labels[0] if groups else ()),
        ):
            # An optimization's constraints may name columns that this request's data lacks.
            with suppress(InvalidInput):
                columns.discard(table.column(name).name)
        return columns

    def _enough(
        self, who: int, thresholds: dict[str, float], columns: dict[str, Floats]
    ) -> list[Enough]:
        # With one place, the figure would tell roughly what a known person has.
        if self._selection.members.sum() == 1:
            return []
        found = [
            Enough(column=name, value=value, own=columns[name][who])
            for name, threshold in thresholds.items()
            if (value := round_figure_above(threshold, columns[name])) is not None
        ]
        found.sort(key=lambda each: (each.value - each.own) / np.ptp(columns[each.column]))
        return found[:_MOST_FIGURES]

    def _drawn(self, who: int, chances: Floats, decision: Decision) -> None:
        selection = self._selection
        totals, rows = selection.rules.constraints.totals, self._counted[[who]].indices

        def named(among: Bools) -> list[str]:
            return [totals.limits[k].name for k in np.unique(totals.owners[rows[among[rows]]])]

        if selection.terms.merit and (any(decision.chances) or self._possible[who]):
            self._drawn_on_merit(who, chances, selection.terms.merit.column, decision)
            return
        if chances[who]:
            if not selection.terms.settled and not selection.declined.any():
                decision.capped_by = named(self._pressure.capped)
                decision.lifted_by = named(self._pressure.lifted)
            return
        # A lottery gives some chance to everyone who is in a valid set.
        constraints = selection.beside_offers
        if not constraints.upper[who]:
            decision.rules = [["exclude"]]
        elif full := named(self._full):
            decision.rules = [full[:1] + ["include"] * bool(len(constraints.include))]
        elif self._conflicts_left:
            self._conflicts_left -= 1
            try:
                forced = replace(constraints, include=np.append(constraints.include, who))
                feasible_point(forced, whole=True)
            except Infeasible as error:
                self._ruled_out(constraints, error, decision)
        decision.decided_by = "draw" if any(decision.chances) else "rules"

    def _drawn_on_merit(self, who: int, chances: Floats, column: str, decision: Decision) -> None:
        """Rules played a part where the highest merits break them, and less merit did better."""
        selection = self._selection
        if column not in self._values:
            self._values[column] = selection.rules.source.numbers(column, "/policy")
        merits, won = self._values[column], selection.members[who]
        decision.values = {column: float(merits[who])}
        is_out = max(decision.chances) < ALL_BUT
        is_sure = len(decision.chances) == 1 and chances[who] > 1 - ALL_BUT
        if (is_out and not won) or (is_sure and (won or not selection.is_decided)):
            decision.decided_by = "merit"
        constraints = selection.beside_offers
        passed_by = constraints.free & (merits <= merits[who]) & (chances > chances[who] + _CLEARLY)
        if not won and passed_by.any():
            broken = constraints.violations(highest_gains(constraints, merits))
            decision.rules = [[each.name for each in broken][:_MOST_OBSTACLES]] if broken else []

    @cached_property
    def _possible(self) -> Bools:
        selection = self._selection
        assert selection.chances is not None
        return possible_people(selection.rules.constraints, selection.chances > 0, Deadline())

    @cached_property
    def _full(self) -> Bools:
        """The counts that have no room for anyone beside those whose place is settled."""
        constraints = self._selection.rules.constraints
        taken = constraints.totals.of(self._selection.beside_offers.lower)
        is_count = np.arange(len(taken)) < constraints.count_rows
        return np.asarray(is_count & (taken + 1 > constraints.totals.high))

    @cached_property
    def _pressure(self) -> Pressure:
        assert self._selection.chances is not None
        return pressure(self._selection.rules.constraints, self._selection.chances)

    @cached_property
    def _counted(self) -> "sparse.csr_array[np.bool_]":
        """(N, rows): toward which totals each candidate counts."""
        return sparse.csr_array(self._selection.rules.constraints.totals.matrix.T > 0)
