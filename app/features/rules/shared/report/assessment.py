"""What the reports of fits and frontiers say of limits, guarantees, proxies and other rules."""

from app.core.stats.criteria import CRITERIA
from app.core.warnings import Code
from app.features.rules.fit.schemas import FitResult
from app.features.rules.shared.report.loss import Loss
from app.features.rules.shared.schemas.assessment import Alternative, Guarantee, ProxyStrength
from app.features.rules.shared.schemas.fits import TrainingRequest, TrainingResult
from app.reports import words
from app.reports.parts import Columns, Table, tabulate


def ratio(value: float | None) -> str:
    return words.ratio(value, below=(value or 0) < 0.8 - words.ROUNDING)


def limits(request: TrainingRequest) -> list[str]:
    """What was asked for beside the criterion."""
    sentences = []
    if (capacity := request.selection_rate) is not None and (capacity.min or capacity.max < 1):
        least, most = words.level(capacity.min), words.level(capacity.max)
        share = f"between {least} and {most}"
        if capacity.min in (0, capacity.max) or capacity.max == 1:
            share = f"at least {least}" if capacity.min else f"at most {most}"
        sentences.append(
            f"A rule must select {most if least == most else share} of people. That is an "
            "expectation on the fitted rows, so the number selected from a new batch will vary."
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
        f"The best single cut-off for everyone selects {_selects(request, single.threshold)}. That "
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


def _selects(request: TrainingRequest, threshold: float | None) -> str:
    if threshold is None:
        return "nobody"
    side = "at most" if request.score_direction == "lower" else "at least"
    return f"scores of {side} {words.exact(threshold)}"


def group_aware(result: FitResult, loss: Loss) -> list[str]:
    if (aware := result.group_aware) is None:
        return []
    return [
        "Under the same limits, a rule that sees the group and the score would have a "
        f"{loss.noun} of {loss(aware.expected_loss)}, against this rule's "
        f"{loss(result.expected_loss)}."
    ]


def promise(guarantee: Guarantee, criterion: str) -> str:
    claims = []
    if guarantee.gap_bound is not None:
        bound = words.at_most(round(100 * guarantee.gap_bound, 7))
        claims.append(f"the {CRITERIA[criterion].words} gap is at most {bound} points")
    if guarantee.impact_ratio_bound is not None:
        bound = words.at_least(round(guarantee.impact_ratio_bound, 9))
        claims.append(f"every impact ratio is at least {bound}")
    return (
        f"With {words.level(guarantee.confidence)} confidence, {' and '.join(claims)} in the "
        "population that the rows came from."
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


def proxies(strength: ProxyStrength | None) -> list[str]:
    if strength is None:
        return []
    auc = strength.auc
    return [
        f"Shown one person of {words.group_phrase(strength.group)} and one from another group, "
        f"the features alone tell which is which {words.percent(auc.value)} of the time "
        f"({words.percent(auc.low)} to {words.percent(auc.high)}), where a guess would give 50%."
    ]


def proxy_table(strength: ProxyStrength | None) -> list[Table]:
    if strength is None:
        return []
    table = tabulate(
        "How far each feature stands in for the group",
        strength.features,
        {"Feature": lambda each: words.name(each.column), "AUC": lambda each: f"{each.auc:.2f}"},
        f"The chance that the feature alone tells a person of {words.group_phrase(strength.group)} "
        "from one of another group, on rows that were set aside. A guess gives 0.50.",
    )
    return [table]


def comparison(request: TrainingRequest, result: FitResult, loss: Loss) -> list[Table]:
    """This rule beside the single cut-off and the rule that sees the group."""
    if result.selection_rate is None or not (result.single_threshold or result.group_aware):
        return []
    own = Alternative(
        expected_loss=result.expected_loss,
        gap=result.gap,
        min_impact_ratio=result.min_impact_ratio,
        selection_rate=result.selection_rate,
    )
    rules = {"This rule": own}
    if (single := result.single_threshold) is not None:
        rules[f"One cut-off: {_selects(request, single.threshold)}"] = single
    if result.group_aware is not None:
        rules["A rule that sees the group"] = result.group_aware
    columns: Columns[str] = {
        "Rule": str,
        loss.heading: lambda name: loss(rules[name].expected_loss),
        "Gap, in points": lambda name: words.points_within(rules[name].gap, result.tolerance),
        "Lowest impact ratio": lambda name: ratio(rules[name].min_impact_ratio),
        "Selected": lambda name: words.percent(rules[name].selection_rate),
    }
    if result.criterion == "none":
        del columns["Gap, in points"]
    caption = "On the fitted rows. Gaps and ratios cover every group, however small."
    return [tabulate("This rule beside others", list(rules), columns, caption)]
