"""What a fit found. It leaves out the rule's salt, with which one could pick an id."""

from itertools import compress

import numpy as np

from app.core.stats.criteria import CRITERIA
from app.core.stats.disparities import large_enough
from app.core.warnings import Code
from app.features.rates.report import estimates
from app.features.rates.report.sentences import good_outcome
from app.features.rules.fit.schemas import FitRequest, FitResult
from app.features.rules.shared.report import sentences
from app.features.rules.shared.report.loss import Loss
from app.features.rules.shared.schemas.fits import MOSTLY
from app.reports import words
from app.schemas.common import Finding

_FITTED = "On the rows it was fitted to"


def find(request: FitRequest, result: FitResult) -> Finding:
    loss, rule = Loss(request.costs), result.rule
    headline = _headline(request, result, loss)
    paragraphs = [
        [*_price(request, result, loss, headline), *_others(request, result, loss)],
        [*_selected(result), *sentences.limits(request), *_impact(result), _chance(result, loss)],
        [*_guarantee(result, loss, headline), *_validation(request, result, loss)],
        [sentences.inputs(rule)] if rule.steps is not None else [],
        [sentences.INDEX, *sentences.proxies(result.proxies)] if rule.index else [],
        _unknown(result),
    ]
    notes = [" ".join(paragraph) for paragraph in paragraphs if paragraph]
    return Finding.of(
        headline, [*notes, good_outcome(request), *sentences.reading(request, result)]
    )


def _headline(request: FitRequest, result: FitResult, loss: Loss) -> str:
    """Whatever most limits the rule's use comes before what it achieves."""
    held = sentences.held_limits(request, result.tolerance) if len(result.groups) > 1 else ""
    flaw, unseen = _flaw(request, result), sentences.lacks_labels(result)
    if result.randomized_share > MOSTLY:
        lot = f"The rule decides {words.percent(result.randomized_share)} of people by lot"
        if unseen:
            return sentences.unknown_cost(result, lot)
        if flaw:
            return words.headline(f"{lot}, and {flaw}.", f"{lot}.")
        aims = [*_gap_change(request, result, ""), f"hold {held}"] if held else []
        forms = (f"{lot} to {aim} on the rows it was fitted to." for aim in aims)
        return words.headline(*forms, f"{lot}.")
    if flaw:
        return f"The rule {flaw}."
    if unseen:
        met = f"holds {held}" if held else "costs least among those with an outcome"
        return words.headline(
            sentences.unknown_cost(result, f"{_FITTED}, the rule {met}"),
            sentences.unknown_cost(result, f"{_FITTED}, the rule meets its limits"),
        )
    price = loss.brief_price(result.cost_of_fairness)
    if result.guarantee is not None:
        promise = sentences.promise(result.guarantee, result.criterion)
        cost = f"the {loss.noun} is {loss(result.expected_loss)}"
        return words.headline(f"{promise}; on them, {cost}.", f"{promise}.")
    if len(result.groups) == 1 and (result.criterion != "none" or request.min_impact_ratio):
        return f"There is only one group, so there is no gap to close, and {_loss(result, loss)}."
    if not held:
        return f"{_FITTED}, with no fairness criterion, {_loss(result, loss)}."
    changes = [*_gap_change(request, result, "s"), f"holds {held}", "meets its limits"]
    return words.headline(*(f"{_FITTED}, the rule {change}, and {price}." for change in changes))


def _flaw(request: FitRequest, result: FitResult) -> str:
    """Why the rule should not be used as it is, to follow "The rule ". It may be empty."""
    codes, held = {notice.code for notice in result.warnings}, result.validation
    if Code.VALIDATION_GAP in codes and held is not None and held.gap is not None:
        return (
            f"does not hold on the validation rows, where its {CRITERIA[result.criterion].words} "
            f"gap of {words.points(held.gap.value)} points exceeds the tolerance by more than "
            "chance explains"
        )
    if Code.VALIDATION_SELECTION_RATE in codes and held is not None and held.selection_rate:
        return (
            f"selects {words.percent(held.selection_rate.value)} of the validation rows, which is "
            "outside its limit by more than chance explains"
        )
    price = result.without_chance
    if price and (poor := sentences.flaw_without_chance(price, result.selection_rate)):
        return poor + sentences.better_tolerance(price.better_tolerance)
    if Code.NO_BETTER_THAN_CONSTANT not in codes or sentences.lacks_labels(result):
        return ""
    same = "answer" if request.selection_rate is None else "chance"
    better = "no" if result.expected_loss >= result.constant_loss * (1 - 1e-9) else "barely"
    cause = ""
    if Code.SMALL_GROUP_DRIVES_FIT in codes:
        cause = ", because it is held to the rates of a very small group"
    elif Code.REVERSED_SCORE in codes:
        cause = ", perhaps because the score ranks people backwards"
    elif result.selection_rate is not None:
        cause = f": it selects {words.percent(result.selection_rate)} of people"
    return f"does {better} better than giving everyone the same {same}{cause}"


def _gap_change(request: FitRequest, result: FitResult, ending: str) -> list[str]:
    """What the rule does to the gap, where that is its only limit. The verb takes the `ending`."""
    if result.criterion == "none" or request.min_impact_ratio:
        return []
    before = result.gaps[result.criterion].before
    after = words.points_within(result.gap, result.tolerance)
    gap = f"the {CRITERIA[result.criterion].words} gap"
    if before is None or words.points(before) == after:
        return [f"hold{ending} {gap} at {after} percentage points"]
    return [f"take{ending} {gap} from {words.points(before)} to {after} percentage points"]


def _loss(result: FitResult, loss: Loss) -> str:
    after = loss(result.expected_loss)
    if result.loss_before is None or loss(result.loss_before) == after:
        return f"the {loss.noun} is {after}"
    return f"the {loss.noun} goes from {loss(result.loss_before)} to {after}"


def _price(request: FitRequest, result: FitResult, loss: Loss, headline: str) -> list[str]:
    said = [] if result.criterion == "none" else [sentences.gap_meaning(result.criterion)]
    if sentences.lacks_labels(result):
        return said
    said.append(f"On the fitted rows, {_loss(result, loss)}.")
    if result.criterion != "none" or request.min_impact_ratio:
        price = loss.price(result.cost_of_fairness, result.extra_mistakes)
        best = loss(result.unconstrained_loss)
        told = price in headline
        said.append(
            f"The most accurate rule has {best}."
            if told
            else f"Fairness {price}, which has {best}."
        )
    same = "decision" if request.selection_rate is None else "chance of selection"
    return [*said, f"One {same} for everyone would give {loss(result.constant_loss)}."]


def _others(request: FitRequest, result: FitResult, loss: Loss) -> list[str]:
    if sentences.lacks_labels(result):
        return []
    said = sentences.single_threshold(request, result, loss)
    if (aware := result.group_aware) is not None:
        said.append(
            "Under the same limits, a rule that sees the group and the score would have a "
            f"{loss.noun} of {loss(aware.expected_loss)}."
        )
    return said


def _selected(result: FitResult) -> list[str]:
    if result.selection_rate is None:
        return []
    return [f"The rule selects {words.percent(result.selection_rate)} of the people."]


def _impact(result: FitResult) -> list[str]:
    sizes = np.array([each.size for each in result.groups])
    large = list(compress(result.groups, large_enough(sizes)))
    ratios = sorted((e.impact_ratio, g) for g, e in enumerate(large) if e.impact_ratio is not None)
    if len(ratios) < 2 or not ratios[-1][0]:
        return []
    (low, lowest), (high, highest) = ratios[0], ratios[-1]
    if high - low <= words.ROUNDING:
        return []
    return [
        f"Under the rule, {words.group_phrase(large[lowest].group)} gets the good outcome "
        f"{estimates.ratio(low / high)} times as often as "
        f"{words.group_phrase(large[highest].group)}."
    ]


def _guarantee(result: FitResult, loss: Loss, headline: str) -> list[str]:
    if result.guarantee is None:
        return []
    promise = sentences.promise(result.guarantee, result.criterion)
    cost = sentences.guarantee_cost(result.guarantee, result.expected_loss, loss)
    return [cost] if promise in headline else [f"{promise}.", cost]


def _validation(request: FitRequest, result: FitResult, loss: Loss) -> list[str]:
    if (held := result.validation) is None:
        expected = "more mistakes" if result.guarantee else "a wider gap and more mistakes"
        return [
            f"The rule has not been tested on other rows. Expect {expected} on new people than on "
            "those it was fitted to."
        ]
    figures = sentences.validated(held.expected_loss, held.gap, result.confidence, loss)
    said = [f"On {words.counted(held.rows, 'validation row')}, {figures}"]
    if request.selection_rate is not None and held.selection_rate is not None:
        said.append(f"The rule selects {words.percent(held.selection_rate.value)} of them.")
    if request.min_impact_ratio and held.min_impact_ratio is not None:
        ratio = estimates.ratio(held.min_impact_ratio)
        said.append(f"Their lowest impact ratio, in a group of any size, is {ratio}.")
    return said


def _unknown(result: FitResult) -> list[str]:
    if result.rule.unknown_steps is None:
        return []
    return [
        "A person whose group is not known is decided by the least costly rule for all groups "
        "together. The criterion does not cover them."
    ]


def _chance(result: FitResult, loss: Loss) -> str:
    if (price := result.without_chance) is not None:
        if sentences.lacks_labels(result):
            return "Nothing is left to chance."
        cost = sentences.cost_without_chance(price, result.expected_loss, loss)
        return f"Nothing is left to chance. {cost}"
    if result.randomized_share == 0:
        return "On the fitted rows, the rule leaves nobody's decision to chance."
    return (
        f"For {words.percent(result.randomized_share)} of people the decision is a draw, so two "
        "people who look the same to the rule can get different answers. One person always gets "
        "the same answer."
    )
