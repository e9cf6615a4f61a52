"""Two simulations of rules on people whom the fit never saw. The results are in rule_trials.md.

.venv/bin/python -m studies.rule_trials > studies/rule_trials.md
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr

from app.core.rules.blind_index import FeatureRows
from app.core.rules.goal import Goal
from app.core.rules.hull import Region, score_region
from app.core.rules.rule import Steps, apply_rule
from app.core.rules.rule_family import RuleFamily, Solution
from app.core.rules.single_threshold import best_threshold
from app.core.stats.counts import Counts, count_scores
from app.core.stats.criteria import CRITERIA

Array = NDArray[Any]

TOLERANCE, CONFIDENCE = 0.05, 0.95

SHARES, BASE_RATES = np.array([0.7, 0.3]), np.array([0.5, 0.35])
MEANS = np.array([[0.0, 1.6], [-0.3, 0.9]])
"""The mean score of each group's negatives and positives. Its standard deviation is 1."""


class Rows(NamedTuple):
    group: Array
    label: Array
    score: Array
    features: Array | None = None

    def regions(self) -> list[Region]:
        tallies = count_scores(self.group, self.label, self.score, None, group_count=2)
        return [score_region(tally) for tally in tallies]

    def people(self) -> FeatureRows:
        assert self.features is not None
        columns, classes = [self.score, *self.features], 3 * self.group + ~self.label
        return FeatureRows(columns, [0] * len(columns), classes, np.ones(len(classes)), 2)

    def counts(self, found: Solution) -> Counts:
        people = self.people()
        scores = self.score if found.index is None else found.index(people.features)
        return apply_rule(found.fit.rule, people.tallies(scores)).counts


def normal_scores(rows: int, rng: np.random.Generator) -> Rows:
    """The population of the guarantee's trial, in which any rule's rates have a formula."""
    group = (rng.random(rows) < SHARES[1]).astype(np.intp)
    label = rng.random(rows) < BASE_RATES[group]
    return Rows(group, label, rng.normal(size=rows) + MEANS[group, label.astype(np.intp)])


def true_counts(rule: list[Steps]) -> Counts:
    """The shares of that population in each cell."""
    fpr, tpr = np.transpose(
        [
            steps.probabilities[0]
            + ndtr(means[:, None] - steps.thresholds) @ np.diff(steps.probabilities)
            for steps, means in zip(rule, MEANS, strict=True)
        ]
    )
    yes, no = SHARES * BASE_RATES, SHARES * (1 - BASE_RATES)
    return Counts(tp=yes * tpr, fp=no * fpr, tn=no * (1 - fpr), fn=yes * (1 - tpr))


def shifted_features(rows: int, rng: np.random.Generator) -> Rows:
    """The population of the blind trial. The score is the true chance of a positive label."""
    group = (rng.random(rows) < 0.35).astype(np.intp)
    features = rng.normal(size=(4, rows)) + np.outer([-0.2, -1.1, 0, 0.5], group)
    score = expit(np.array([1.2, 0.7, 0.8, 0]) @ features + 0.3)
    return Rows(group, rng.random(rows) < score, score, features)


def guarantee_trial(goal: Goal, rows: int, samples: int, *, blind: bool = False) -> Array:
    """For the plain and then the guaranteed rule: the share that fail, and the mean loss."""
    found = []
    for seed in range(samples):
        family = RuleFamily(normal_scores(rows, np.random.default_rng(seed)).regions(), blind=blind)
        best = family.best(goal)
        both = best, family.guaranteed(goal, CONFIDENCE, best)
        truths = [true_counts(each.fit.rule) for each in both]
        found.append([(_fails(truth, goal), truth.loss()) for truth in truths])
    return np.mean(found, axis=0)


def blind_trial(rows: int, samples: int, new_rows: int) -> dict[str, Array]:
    """For each sort of rule, its loss and demographic parity gap on new rows: (samples, 2)."""
    goal = Goal(CRITERIA["demographic_parity"], TOLERANCE)
    new = shifted_features(new_rows, np.random.default_rng(samples))
    found: dict[str, list[tuple[Array, Array]]] = {}
    for seed in range(samples):
        sample = shifted_features(rows, np.random.default_rng(seed))
        regions = sample.regions()
        aware, blind = (
            RuleFamily(regions).best(goal),
            RuleFamily(regions, blind=True, people=sample.people()),
        )
        cut = Steps(np.array([best_threshold(aware.tallies, goal)]), np.array([0.0, 1.0]))
        rules = {
            "One cut-off": replace(aware, fit=replace(aware.fit, rule=[cut, cut])),
            "Sees the group": aware,
            "Blind, on the score alone": RuleFamily(regions, blind=True).best(goal),
            "Blind, with features": (best := blind.best(goal)),
            "Blind, with features and a guarantee": blind.guaranteed(goal, CONFIDENCE, best),
        }
        for name, rule in rules.items():
            counts = new.counts(rule)
            found.setdefault(name, []).append((counts.loss(), goal.criterion.gap(counts)))
    return {name: np.array(figures) for name, figures in found.items()}


def _fails(truth: Counts, goal: Goal) -> bool:
    good = goal.impact.values(truth)
    too_wide = goal.criterion.gap(truth) > goal.tolerance + 1e-9
    return bool(too_wide or good.min() < goal.min_impact_ratio * good.max() - 1e-9)


def _report() -> Iterator[str]:
    yield "# Rules on new people\n\nWritten by `studies/rule_trials.py`, which defines the data."
    yield "\n## Blind rules\n"
    yield "Demographic parity within 0.05. Each of 40 samples has 30,000 rows, and its rules are"
    yield "measured on 1,000,000 other rows.\n"
    yield "| Rule | Mean loss | Highest loss | Mean gap | Widest gap |\n|---|---|---|---|---|"
    for name, figures in blind_trial(30_000, 40, 1_000_000).items():
        cells = (f"{summary(column):.4f}" for column in figures.T for summary in (np.mean, np.max))
        yield f"| {name} | {' | '.join(cells)} |"
    yield "\n## The guarantee\n"
    yield "Tolerance 0.05 and guarantee 0.95, with 200 samples a line. A sample fails if its rule"
    yield "breaks a limit in the population. Losses are means, and are the population's too.\n"
    yield "| Limit | Rows | Plain: fail | Plain: loss | Guaranteed: fail | Guaranteed: loss |"
    yield "|---|---|---|---|---|---|"
    gaps = [Goal(CRITERIA[name], TOLERANCE) for name in ("equal_opportunity", "equalized_odds")]
    cases = [(g.criterion.words, g, rows, False) for g in gaps for rows in (5_000, 20_000, 80_000)]
    cases.append(("impact ratio 0.8", Goal(CRITERIA["none"], min_impact_ratio=0.8), 20_000, False))
    cases.append(("equal opportunity, blind", gaps[0], 20_000, True))
    for name, goal, rows, blind in cases:
        figures = guarantee_trial(goal, rows, 200, blind=blind)
        cells = (f"{fail:.1%} | {loss:.4f}" for fail, loss in figures)
        yield f"| {name} | {rows:,} | {' | '.join(cells)} |"


if __name__ == "__main__":
    print("\n".join(_report()))
