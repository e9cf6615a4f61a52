"""Comparisons: given, baseline and optimized policies side by side, and the price of parity."""

import math
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from app.core.errors import Infeasible, InvalidInput
from app.core.selection.constraints import Constraints
from app.core.selection.merit import measure
from app.core.selection.optimizers.greedy import greedy
from app.core.selection.optimizers.nested import at_least_as_good
from app.core.selection.optimizers.optimizer import Optimizer
from app.core.selection.optimizers.problem import Problem
from app.core.selection.optimizers.solution import Solution
from app.core.selection.policies import Independent, Policy
from app.core.selection.utilities import Utility
from app.core.text import quote
from app.core.types import Floats, Progress, stage
from app.core.warnings import Code
from app.features.selection.comparison.finding import gap_allowed
from app.features.selection.comparison.schemas import (
    ComparedPolicy,
    ComparisonRequest,
    ComparisonResult,
    Performance,
    Price,
)
from app.features.selection.shared.constraints import (
    MOST_WARNED,
    build_constraints,
    build_parity,
    describe_violations,
)
from app.features.selection.shared.merit import describe_groups, describe_stability
from app.features.selection.shared.policies import build_policy
from app.features.selection.shared.population import read_population, require_distinct
from app.features.selection.shared.quota_table import with_table_quotas
from app.features.selection.shared.relaxations import offering_relaxation
from app.features.selection.shared.search import (
    cautions,
    certificate,
    read_features,
    start_clock,
    tied_ids,
)
from app.features.selection.shared.utilities import build_true_utility, build_utility
from app.services.context import Context

Level = float | None


def run(request: ComparisonRequest, context: Context) -> ComparisonResult:
    if request.constraints and request.constraints.parity is not None:
        raise InvalidInput(
            "A comparison takes its limits on the gap between groups in `parity_levels`.",
            pointer="/constraints/parity",
        )
    require_distinct([contender.name for contender in request.policies], "/policies")
    levels = ["null" if level is None else f"{abs(level)}" for level in request.parity_levels]
    require_distinct(levels, "/parity_levels")
    rows = _Comparison(request, context).rows()
    return ComparisonResult(
        policies=rows, warnings=context.warnings, provenance=context.provenance()
    )


class _Comparison:
    """Reads the whole request before any search, so that a fault in it is reported at once."""

    def __init__(self, request: ComparisonRequest, context: Context) -> None:
        self.request, self.context = request, context
        self.population = population = read_population(request, context)
        self.utility = build_utility(request.utility, population, context)
        self.truth: Utility | None = None
        if columns := request.true_outcome_columns:
            self.truth = build_true_utility(
                request.utility, self.utility, columns, population, context, "/true_outcome_columns"
            )
        self.spec = with_table_quotas(request.constraints, context)
        self.constraints = build_constraints(self.spec, population)
        # Searches and the greedy baseline see the candidates in the order of the lot.
        self.drawn = drawn = population.in_lot_order(request.seed)
        self.drawn_utility = build_utility(request.utility, drawn, context)
        self.drawn_constraints = build_constraints(self.spec, drawn)
        self.parities = {
            level: build_parity(level, drawn, f"/parity_levels/{k}")
            for k, level in enumerate(request.parity_levels)
        }
        read = {
            k: read_features(entry.feature_columns, population, f"/policies/{k}/feature_columns")
            for k, entry in enumerate(request.policies)
            if entry.family
        }
        self.features = {k: None if own is None else own[drawn.rows] for k, own in read.items()}
        self._done = 0
        self._steps = len(request.policies) + len(self.features) * (2 * len(self.parities) - 1)

    def rows(self) -> list[ComparedPolicy]:
        entries, levels = self.request.policies, self.request.parity_levels
        fixed = {k: self._fixed_row(k) for k in range(len(entries)) if k not in self.features}
        optimized = self._optimized_rows()
        return [
            row
            for k in range(len(entries))
            for row in ([fixed[k]] if k in fixed else [optimized[k, level] for level in levels])
        ]

    def _next_step(self) -> Progress:
        self._done += 1
        progress = stage(
            self.context.progress, (self._done - 1) / self._steps, self._done / self._steps
        )
        progress(0.0)
        return progress

    def _fixed_row(self, k: int) -> ComparedPolicy:
        entry, progress = self.request.policies[k], self._next_step()
        policy: Policy
        if entry.policy:
            pointer = f"/policies/{k}/policy"
            policy = build_policy(entry.policy, self.population, self.context, pointer)
        elif entry.baseline == "greedy":
            members = self.drawn.restore(
                greedy(self.drawn_utility, self.drawn_constraints, progress)
            )
            policy = Independent(members.astype(np.float64))
        else:
            policy = self._lottery(f"/policies/{k}/baseline")
        row = self._row(k, None, policy)
        if policy.probabilities is not None:
            row.violations = describe_violations(self.constraints, policy.probabilities)
        for violation in row.violations[:MOST_WARNED]:
            self.context.warn(
                Code.MISSES_CONSTRAINT,
                f"{quote(entry.name)} is not held to the rules, and misses one: "
                f"{violation.message}.",
            )
        return row

    def _lottery(self, pointer: str) -> Independent:
        size = self.request.constraints.size if self.request.constraints else None
        if size is None or size.max is None:
            detail = "The same chance for everyone needs a maximum in `constraints.size`."
            raise InvalidInput(detail, pointer=pointer)
        count = self.population.size
        return Independent(np.full(count, min(size.max / count, 1.0)))

    def _optimized_rows(self) -> dict[tuple[int, Level], ComparedPolicy]:
        """Solve the tightest level first, because its answer also meets every looser one."""
        levels = sorted(self.parities, key=lambda level: math.inf if level is None else level)
        rows: dict[tuple[int, Level], ComparedPolicy] = {}
        best: dict[int, Solution] = {}
        for level in levels if self.features else []:
            with self._offering_relaxation(levels[0]):
                answers = self._search(level)
            for k, found in answers.items():
                self._next_step()
                best[k] = (
                    at_least_as_good(self.drawn_utility, found, best[k]) if k in best else found
                )
                rows[k, level] = row = self._row(
                    k, level, Independent(self.drawn.restore(best[k].p))
                )
                value = row.predicted.expected_utility
                assert value is not None
                row.upper_bound, row.optimality_gap = certificate(best[k], value)
                row.converged = best[k].converged
        for (k, _), row in rows.items():
            loosest = rows[k, levels[-1]]
            _set_price(row.predicted, loosest.predicted)
            _set_price(row.true, loosest.true)
        return rows

    def _offering_relaxation(self, tightest: Level) -> AbstractContextManager[None]:
        """One change must serve every family at every level. The levels themselves stay."""

        def misses(looser: Constraints) -> Floats | None:
            rules = [features for features in self.features.values() if features is not None]
            found = (
                self._optimizer(looser, level).nearest_miss(features)
                for level in self.parities
                for features in rules
            )
            return next((p for p in found if p is not None), None)

        whole = any(entry.family == "set" for entry in self.request.policies)
        constraints = replace(self.drawn_constraints, parity=self.parities[tightest])
        return offering_relaxation(
            constraints, self.spec, whole=whole, keep_parity=True, misses=misses
        )

    def _optimizer(self, constraints: Constraints, level: Level) -> Optimizer:
        constraints = replace(constraints, parity=self.parities[level])
        deadline = start_clock(self.request.time_limit, self.context, parts=len(self.parities))
        return Optimizer(Problem(self.drawn_utility, constraints, self.request.seed, deadline))

    def _search(self, level: Level) -> dict[int, Solution]:
        optimizer = self._optimizer(self.drawn_constraints, level)
        found = {}
        for k, features in self.features.items():
            entry = self.request.policies[k]
            assert entry.family
            label = quote(entry.name) + ("" if level is None else f", with {gap_allowed(level)}")
            try:
                found[k] = optimizer.optimize(entry.family, features, self._next_step())
            except Infeasible as error:
                detail = f"{label}: {error.detail}"
                raise Infeasible(detail, pointer=f"/policies/{k}", **error.members) from None
            tied = tied_ids(found[k], entry.family, optimizer, self.drawn)
            for code, message in cautions(found[k], entry.family, optimizer, self.drawn, tied):
                self.context.warn(code, f"{label}: {message}")
        return found

    def _row(self, k: int, level: Level, policy: Policy) -> ComparedPolicy:
        entry, p = self.request.policies[k], policy.probabilities
        groups, parity_gap = describe_groups(self.population, p, self.context)
        return ComparedPolicy(
            name=entry.name,
            family=entry.family,
            parity=level,
            parity_gap=parity_gap,
            expected_size=None if p is None else float(p.sum()),
            predicted=self._performance(self.utility, policy),
            true=self._performance(self.truth, policy) if self.truth else None,
            violations=[],
            groups=groups,
        )

    def _performance(self, utility: Utility, policy: Policy) -> Performance:
        merit = measure(utility, policy)
        stability = describe_stability(
            self.population, utility, policy, merit, self.context, self.request.seed
        )
        return Performance(
            expected_utility=merit.expected_utility,
            swap_deviation=stability.swap_deviation,
            swap_deviation_error=stability.swap_deviation_error,
            local_deviation=stability.local_deviation,
        )


def _set_price(tight: Performance | None, loosest: Performance | None) -> None:
    if tight is None or loosest is None:
        return
    assert tight.expected_utility is not None and loosest.expected_utility is not None
    tight.price_of_parity = Price(
        expected_utility=loosest.expected_utility - tight.expected_utility,
        swap_deviation=tight.swap_deviation - loosest.swap_deviation,
        local_deviation=tight.local_deviation - loosest.local_deviation,
    )
