"""The sentences that findings about rules share. Nothing here loads the charts."""

from app.core.stats.criteria import CRITERIA
from app.core.text import fold
from app.core.warnings import Code
from app.features.rates.measures import needs_labels
from app.features.rates.report import estimates, sentences
from app.features.rules.shared.report.loss import Loss
from app.features.rules.shared.schemas.assessment import (
    DEAR,
    Guarantee,
    ProxyStrength,
    WithoutChance,
)
from app.features.rules.shared.schemas.fits import TrainingRequest, TrainingResult
from app.features.rules.shared.schemas.rules import Rule
from app.inputs.schemas import Estimate, Gap
from app.reports import words
from app.schemas.common import Caution

INDEX = (
    "From those columns it estimates how likely the person is to be in each group and to have each "
    "outcome, and weighs these chances into one number, the index. The same steps on the index "
    "apply to everyone."
)


def lacks_labels(result: TrainingResult) -> bool:
    """Whether the fitted rows lack labels unevenly, so that their loss is not everyone's."""
    return any(
        notice.code == Code.SELECTIVE_LABELS
        and not notice.message.startswith("In `validation_data`")
        for notice in result.warnings
    )


def unknown_cost(result: TrainingResult, met: str) -> str:
    """The headline where the rows `lacks_labels`. `met` says how the limits are met."""
    criterion = CRITERIA[result.criterion]
    # Earlier releases fitted any criterion to such rows, or dropped those without a label.
    if (criterion.rates and needs_labels(criterion)) or not result.unlabelled_rows:
        return (
            "Outcomes are missing much more often for some people than for others, so these rows "
            "cannot show whether a rule is fair, or what it costs."
        )
    return f"{met}, but its cost is not known, because outcomes are missing unevenly."


def held_limits(request: TrainingRequest, tolerance: float) -> str:
    """What a rule holds, as in "the equalized odds gap to 2 percentage points". It may be empty."""
    held = []
    if request.criterion != "none":
        unit = "points" if request.min_impact_ratio else "percentage points"
        gap = f"the {CRITERIA[request.criterion].words} gap"
        held.append(f"{gap} to {words.number(100 * tolerance, 6)} {unit}")
    if request.min_impact_ratio:
        held.append(f"every impact ratio to at least {words.exact(request.min_impact_ratio)}")
    return " and ".join(held)


def reading(request: TrainingRequest, result: TrainingResult) -> list[str]:
    """How the rows were read."""
    notes = sentences.coding(request, result)
    if request.threshold is not None:
        notes.append(
            f"The fit saw only whether each score reaches {words.exact(request.threshold)}. A fit "
            "to the score itself, without a threshold, may do better."
        )
    said = [" ".join(notes)] if notes else []
    if lacks_labels(result):
        said.append(
            Caution(
                "The mistakes here are those of the people who have an outcome, and of nobody else."
            )
        )
    return said


def gap_meaning(criterion: str) -> str:
    compared = " or ".join(rate.words for rate in CRITERIA[criterion].rates)
    return f"The gap is the largest difference between two groups in the {compared}."


def validated(held_loss: Estimate, gap: Gap | None, confidence: float, loss: Loss) -> str:
    """A rule's loss and gap on other rows, to follow "On those rows, "."""
    value, interval, _ = loss.cell(held_loss)
    text = f"the {loss.noun} is {value} ({words.level(confidence)} interval {interval})"
    if held_loss.value is None:
        text = f"the known outcomes cannot show the {loss.noun}"
    if gap is None:
        return f"{text}."
    if gap.value is None:
        return f"{text}, and the gap is undefined."
    span = estimates.span(gap, words.points)
    return f"{text} and the gap is {words.points(gap.value)} points ({span})."


def group_features(rule: Rule) -> list[str]:
    """The features that are group columns, which make a rule blind in name only."""
    classes = [] if rule.index is None else rule.index.classes
    grouping = {fold(column.strip()) for each in classes for column in each.group}
    return [column for column in rule.feature_columns if fold(column.strip()) in grouping]


def inputs(rule: Rule) -> str:
    """What the rule decides from, in one or two sentences."""
    names = words.listing(map(words.quoted, [rule.output_column, *rule.feature_columns]), 12)
    if rule.steps is None:
        groups = words.listing(map(words.quoted, rule.group_columns), 10)
        return f"The rule decides from {names} and from each person's group, given by {groups}."
    if rule.index is None:
        return f"The rule decides from {names} alone, in the same way for every group."
    blind = "It is never told a person's group."
    if seen := group_features(rule):
        blind = f"That includes the group column {words.listing(map(words.quoted, seen))}."
    return f"The rule decides from {names}. {blind}"


def limits(request: TrainingRequest) -> list[str]:
    """What was asked for beside the criterion."""
    sentences = []
    if (capacity := request.selection_rate) is not None and (capacity.min or capacity.max < 1):
        least, most = words.level(capacity.min), words.level(capacity.max)
        share = f"between {least} and {most}"
        if capacity.min in (0, capacity.max) or capacity.max == 1:
            share = f"at least {least}" if capacity.min else f"at most {most}"
        holds = "is an expectation" if request.randomize else "holds"
        sentences.append(
            f"A rule must select {most if least == most else share} of people. That {holds} "
            "on the fitted rows, so the number selected from a new batch will vary."
        )
    if request.min_impact_ratio:
        times = f"{words.exact(request.min_impact_ratio)} times as often as any other"
        sentences.append(f"Every group must get the good outcome at least {times}.")
    return [" ".join(sentences)] if sentences else []


def single_threshold(request: TrainingRequest, result: TrainingResult, loss: Loss) -> list[str]:
    """Its gap is not named where a small group may be what makes it."""
    if (single := result.single_threshold) is None:
        return []
    text = (
        f"The best single cut-off for everyone selects {selects(request, single.threshold)}. That "
        f"is {words.percent(single.selection_rate)} of people, with a {loss.noun} of "
        f"{loss(single.expected_loss)}"
    )
    small = any(notice.code == Code.SMALL_GROUP for notice in result.warnings)
    if result.criterion != "none" and single.gap is not None and not small:
        text += f" and a gap of {words.points(single.gap)} points"
    if request.min_impact_ratio and single.min_impact_ratio is not None:
        below = single.min_impact_ratio < request.min_impact_ratio - words.ROUNDING
        text += f". It {'misses' if below else 'meets'} the limit on the impact ratio"
    return [f"{text}."]


def selects(request: TrainingRequest, threshold: float | None) -> str:
    if threshold is None:
        return "nobody"
    side = "at most" if request.score_direction == "lower" else "at least"
    return f"scores of {side} {words.exact(threshold)}"


def promise(guarantee: Guarantee, criterion: str) -> str:
    """What is guaranteed, without a full stop."""
    claims = []
    if guarantee.gap_bound is not None:
        bound = words.at_most(round(100 * guarantee.gap_bound, 7))
        claims.append(f"the {CRITERIA[criterion].words} gap is at most {bound} points")
    if guarantee.impact_ratio_bound is not None:
        bound = words.at_least(round(guarantee.impact_ratio_bound, 9))
        claims.append(f"every impact ratio is at least {bound}")
    return (
        f"With {words.level(guarantee.confidence)} confidence, {' and '.join(claims)} in the "
        "population that the rows came from"
    )


def guarantee_cost(guarantee: Guarantee, expected_loss: float, loss: Loss) -> str:
    with_it, without = loss(expected_loss), loss(expected_loss - guarantee.cost)
    cost = f"takes the {loss.noun} on the fitted rows from {without} to {with_it}"
    if with_it == without:
        cost = f"leaves the {loss.noun} on the fitted rows at about {with_it}"
    return (
        f"The guarantee {cost}. It assumes that the rows are independent draws from the people "
        "whom the rule will meet, and that the score was built without these rows."
    )


def flaw_without_chance(price: WithoutChance | None, selected: float | None) -> str:
    """What makes a rule without chance a poor one, to follow "the rule ". It may be empty."""
    if price is None or selected is None:
        return ""
    if min(selected, 1 - selected) <= words.ROUNDING:
        whom = "everybody" if selected > 0.5 else "nobody"
        return f"selects {whom}, since nothing better was found within the limits without chance"
    if price.gain_lost <= DEAR:
        return ""
    lost = words.percent(price.gain_lost)
    return f"does without chance only by giving up {lost} of the gain over treating everyone alike"


def cost_without_chance(price: WithoutChance, expected_loss: float, loss: Loss) -> str:
    own, other = loss(expected_loss), loss(expected_loss - price.cost)
    if price.cost <= words.ROUNDING:
        return "Doing without chance costs nothing on the fitted rows."
    cost = f"takes the {loss.noun} from {other} to {own}"
    if own == other:
        cost = f"leaves the {loss.noun} at about {own}"
    return (
        f"Doing without chance {cost}, against a rule that would decide "
        f"{words.percent(price.randomized_share)} of people by lot."
    )


def better_tolerance(tolerance: float | None) -> str:
    """To follow a `flaw_without_chance`. It may be empty."""
    if tolerance is None:
        return ""
    within = words.counted(round(100 * tolerance, 6), "point")
    return f"; a much more accurate one exists at a tolerance of {within}"


def proxies(strength: ProxyStrength | None) -> list[str]:
    if strength is None:
        return []
    auc = strength.auc
    return [
        f"Shown one person of {words.group_phrase(strength.group)} and one from another group, "
        f"the features alone tell which is which {words.percent(auc.value)} of the time "
        f"({words.percent(auc.low)} to {words.percent(auc.high)}), where a guess would give 50%."
    ]
