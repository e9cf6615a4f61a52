"""What fits and frontiers share: the rows to fit to, their regions, and the rows to validate on."""

from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any

import numpy as np

from app.core.errors import Infeasible, InvalidInput
from app.core.rules.best_steps import constant_loss, count_everyone, without_fairness
from app.core.rules.check import Fit
from app.core.rules.cutoff_fit import NeedsChance
from app.core.rules.goal import ANY_SHARE, Goal, is_predictive
from app.core.rules.hull import Region, prediction_region, score_region
from app.core.rules.predictive_fit import GroupConflict
from app.core.rules.rule_family import RuleFamily
from app.core.rules.small_groups import small_groups
from app.core.stats.counts import Counts
from app.core.stats.criteria import CRITERIA
from app.core.stats.holdout import hold_out_people, hold_out_rows
from app.core.text import name_group, name_groups, points
from app.features.rates.measures import needs_labels
from app.features.rules.shared import rule_features, without_chance
from app.features.rules.shared.schemas.fits import Capacity, TrainingRequest
from app.features.rules.shared.tallied import Tallied, read_unknown, tally
from app.inputs.sample import Sample, read_more, read_sample
from app.inputs.schemas import Feature
from app.schemas.common import Group
from app.services.context import Context

MOST_GROUPS = 50
"""For features or a guarantee, whose work grows faster than the number of groups."""
# A label that is rarer than this in a group is lost in the rounding of the group's running total.
RAREST = 1e-8


@dataclass(frozen=True)
class Training:
    """`goal` has a tolerance of 0. `unconstrained` is the best rule that compares no groups."""

    groups: list[Group]
    negative_predictions: list[str] | None
    negative_labels: list[str] | None
    fitted: Tallied
    held: Tallied | None
    regions: list[Region]
    goal: Goal
    unconstrained: Fit
    family: RuleFamily
    features: list[Feature]

    @property
    def constant_loss(self) -> float:
        return constant_loss(self.unconstrained.outcome.counts, self.goal)

    @property
    def small_groups(self) -> list[int]:
        counts = self.fitted.as_evidence(self.unconstrained.outcome.counts)
        return small_groups(counts, self.goal.criterion)

    def fit(self, goal: Goal, guarantee: float | None) -> Fit:
        return self.family.solve(goal, guarantee).fit

    def extra_mistakes(self, fit: Fit) -> float:
        """The share of wrong decisions under a rule, less that under the unconstrained one."""
        return float(fit.outcome.counts.loss() - self.unconstrained.outcome.counts.loss())

    def summary(self, request: TrainingRequest) -> dict[str, Any]:
        """The fields that `TrainingResult` adds to a result."""
        before = self.fitted.counts
        return {
            "criterion": request.criterion,
            **self.fitted.summary,
            "favorable": request.favorable,
            "negative_predictions": self.negative_predictions,
            "negative_labels": self.negative_labels,
            "confidence": request.confidence,
            "unconstrained_loss": self.unconstrained.loss,
            "constant_loss": self.constant_loss,
            "loss_before": None if before is None else float(before.loss(*self.goal.costs)),
        }

    def infeasible(self, conflict: GroupConflict, tolerance: float, pointer: str) -> Infeasible:
        """The conflict with its groups named."""
        decisive = [self.groups[g] for g in conflict.decisive]
        pairs = [[self.groups[g] for g in pair] for pair in conflict.pairs]
        involved = dict.fromkeys(chain(conflict.decisive, *conflict.pairs))
        detail = (
            f"No rule meets {self.goal.criterion.words} within {points(tolerance)}. The least "
            f"that works is `tolerance={conflict.smallest_tolerance:.7f}`, because these groups "
            f"conflict: {name_groups(decisive, 8)}."
        )
        if others := [pair for pair in pairs if pair != decisive]:
            listed = "; ".join(" with ".join(map(name_group, pair)) for pair in others[:8])
            detail += f" These conflict even as pairs: {listed}."
        return Infeasible(
            detail,
            pointer=pointer,
            smallest_tolerance=conflict.smallest_tolerance,
            groups=[self.groups[g] for g in involved],
            conflicting_pairs=pairs,
        )


def prepare(request: TrainingRequest, context: Context) -> Training:
    """Read, split and count the rows, and compute each group's hull."""
    sample = read_sample(request, context, rule_features.needed_features(request))
    goal = _goal(request)
    _require_support(request, goal, sample)
    features = rule_features.learn(request, sample.table)
    groups, negatives = sample.groups, (sample.negative_predictions, sample.negative_labels)
    fitted, held = _divide(sample, features, request, goal, context)
    if lacking := list(compress(groups, (not len(own.scores) for own in fitted.tallies))):
        raise InvalidInput(
            f"No row of {name_groups(lacking)} has an outcome, so no rule can be fitted for it. "
            "Leave such groups out with `where`, or merge them with others.",
            pointer="/label_column",
            groups=lacking[:20],
        )
    _require_even_labels(goal, sample)
    del sample  # Ten million rows and their hulls need not be in memory together.
    context.progress(0.2)
    build = score_region if fitted.counts is None else prediction_region
    regions = [build(own) for own in fitted.tallies]
    if not is_predictive(goal.criterion):
        _require_rates(goal, count_everyone(fitted.tallies), groups)
    family = RuleFamily(
        regions,
        blind=not request.uses_group,
        people=fitted.people,
        unknown=fitted.unknown.tallies[0] if fitted.unknown else None,
        unknown_people=fitted.unknown.people if fitted.unknown else None,
        seed=request.seed,
    )
    try:
        unconstrained = family.best(without_fairness(goal)).fit
    except NeedsChance as failure:
        raise without_chance.beyond_capacity(failure, without_fairness(goal)) from None
    context.progress(0.3)
    return Training(
        groups, *negatives, fitted, held, regions, goal, unconstrained, family, features
    )


def _goal(request: TrainingRequest) -> Goal:
    capacity = request.selection_rate or Capacity()
    return Goal(
        CRITERIA[request.criterion],
        false_positive_cost=request.costs.false_positive,
        false_negative_cost=request.costs.false_negative,
        min_selection_rate=request.min_selection_rate,
        capacity=(capacity.min, capacity.max),
        min_impact_ratio=request.min_impact_ratio or 0.0,
        yes_is_good=request.favorable == "yes",
        randomize=request.randomize,
    )


def _require_support(request: TrainingRequest, goal: Goal, sample: Sample) -> None:
    """Refuse the fields that this data cannot serve."""
    guaranteed = request.guarantee is not None and bool(goal.limits)
    for field, asked in (("feature_columns", request.feature_columns), ("guarantee", guaranteed)):
        if asked and len(sample.groups) > MOST_GROUPS:
            raise InvalidInput(
                f"`{field}` serves up to {MOST_GROUPS} groups, and there are "
                f"{len(sample.groups):,}. Merge some, or leave them out with `where`.",
                pointer=f"/{field}",
            )
    weights, column = sample.given_weights, request.weight_column or ""
    if guaranteed and weights is not None and (fractional := weights != np.rint(weights)).any():
        reason = "is not a whole number, and `guarantee` needs weights that count people"
        sample.table.refuse(column, fractional, reason, "/weight_column")
    if guaranteed and sample.weights_are == "sampling":
        raise InvalidInput(
            "`guarantee` needs weights that count people. Its proof does not cover sampling "
            "weights: leave it out, and test the rule with `holdout`.",
            pointer="/weights_are",
        )


def _require_even_labels(goal: Goal, sample: Sample) -> None:
    if sample.selective_labels and goal.criterion.rates and needs_labels(goal.criterion):
        raise InvalidInput(
            "Outcomes are missing much more often for some people than for others, as when only "
            "the approved have one. They cannot show whether a rule meets "
            f"{goal.criterion.words}. Run it with `criterion=demographic_parity`, or with "
            "`criterion=none` and `min_impact_ratio`, which need no outcome to be met. Or use "
            "rows whose outcomes do not depend on a past decision.",
            pointer="/criterion",
        )


def _divide(
    sample: Sample, features: list[Feature], request: TrainingRequest, goal: Goal, context: Context
) -> tuple[Tallied, Tallied | None]:
    """The rows to fit to, and those to validate on."""
    counted = goal.capacity != ANY_SHARE
    unknown = read_unknown(request, request.data, "/data", sample, context) if counted else None
    held, data = None, request.validation_data
    if request.holdout is not None:
        sample, held = _split(sample, request.holdout, request)
    elif data is not None:
        needed = rule_features.needed_features(request)
        held = read_more(request, data, "validation_data", sample, context, needed)
    for part, pointer in ((sample, "/label_column"), (held, "/validation_data")):
        if part is not None and not part.has_labels:
            raise InvalidInput(
                "No row has an outcome, so no loss can be measured.", pointer=pointer
            )
    fitted = tally(sample, unknown, features, request)
    if held is None:
        return fitted, None
    try:
        if counted and data is not None:
            unknown = read_unknown(request, data, "/validation_data", held, context)
        return fitted, tally(held, unknown, features, request)
    except InvalidInput as error:
        detail = f"In `validation_data`: {error.detail}"
        raise InvalidInput(detail, pointer="/validation_data", **error.members) from None


def _split(sample: Sample, fraction: float, request: TrainingRequest) -> tuple[Sample, Sample]:
    """The rows to fit to and those held out, stratified by group and label."""
    strata, weights = 2 * sample.codes + sample.labels, sample.weights
    if sample.unlabelled is not None:
        strata = np.where(sample.unlabelled, 2 * len(sample.groups) + sample.codes, strata)
    if request.guarantee is not None:
        strata = sample.codes  # The proof needs each group's rows to be chosen blind to the label.
    rng = np.random.default_rng(request.seed)
    whole = sample.weights_are == "counts" and not (sample.frequencies % 1).any()
    if weights is not None and whole and weights.max() > 1:
        people = hold_out_people(strata, weights, fraction, rng=rng)
        kept, held = (replace(sample, weights=w).take(w > 0) for w in (weights - people, people))
    else:
        rows = hold_out_rows(strata, fraction, rng=rng)
        kept, held = sample.take(~rows), sample.take(rows)
    if not held.rows:
        raise InvalidInput(
            f"`holdout={fraction:g}` sets aside none of these {sample.rows:,} rows, since each "
            "group keeps a row of each outcome for the fit.",
            pointer="/holdout",
        )
    return kept, replace(held, dropped_rows=0, unknown_rows=0, unknown_values=[])


def _require_rates(goal: Goal, counts: Counts, groups: list[Group]) -> None:
    for rate in goal.criterion.rates:
        if lacking := list(compress(groups, rate.denominator(counts) <= 0)):
            raise InvalidInput(
                f"A fit for {goal.criterion.words} needs every group's {rate.words}, but "
                f"{rate.undefined_when} in {name_groups(lacking)}. Leave such groups out with "
                "`where`, merge them with others, or choose another criterion.",
                pointer="/group_columns",
                groups=lacking[:20],
            )
        if faint := list(compress(groups, rate.denominator(counts) < RAREST * counts.size)):
            raise InvalidInput(
                f"The {rate.words} of {name_groups(faint)} rests on less than one part in "
                f"{1 / RAREST:,.0f} of the group's weight, which is too little to fit accurately.",
                pointer="/weight_column",
                groups=faint[:20],
            )
