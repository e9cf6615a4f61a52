"""What a frontier found: the cost of the tightest tolerance that has a rule."""

from app.core.warnings import Code
from app.features.rates.report.sentences import good_outcome
from app.features.rules.frontier.schemas import FrontierPoint, FrontierRequest, FrontierResult
from app.features.rules.shared.report import sentences
from app.features.rules.shared.report.loss import Loss
from app.features.rules.shared.schemas.fits import MOSTLY
from app.reports import words
from app.schemas.common import Caution, Finding

_BLIND = "These rules decide from the score and any features, with the same steps for every group."


def find(request: FrontierRequest, result: FrontierResult) -> Finding:
    loss = Loss(request.costs)
    found = (point for point in result.points if point.expected_loss is not None)
    tightest = min(found, key=lambda point: point.tolerance)
    paragraphs = [
        _price(request, result, tightest, loss),
        [*_guarantee(result, tightest, loss), _validation(result, tightest, loss)],
        sentences.limits(request),
        [] if request.uses_group else [_BLIND, *sentences.proxies(result.proxies)],
    ]
    notes = [" ".join(paragraph) for paragraph in paragraphs if paragraph]
    notes += [*map(Caution, _infeasible(result)), good_outcome(request)]
    notes += sentences.reading(request, result)
    return Finding.of(_headline(request, result, tightest, loss), notes)


def _headline(
    request: FrontierRequest, result: FrontierResult, tightest: FrontierPoint, loss: Loss
) -> str:
    held = sentences.held_limits(request, tightest.tolerance)
    free, own = loss(result.unconstrained_loss), loss(tightest.expected_loss)
    if held and (poor := _flaw(tightest)):
        sound = (p.tolerance for p in result.points if p.gap is not None and not _flaw(p))
        better = sentences.better_tolerance(min(sound, default=None))
        return f"At the tightest tolerance, the rule {poor}{better}."
    if sentences.lacks_labels(result):
        return sentences.unknown_cost(result, "A rule can meet the limits on these rows")
    if not held:
        return f"With no criterion, the {loss.noun} on the fitted rows is {own} at any tolerance."
    if any(notice.code == Code.ONE_GROUP for notice in result.warnings):
        return (
            f"There is only one group, so there is no gap to close, and the {loss.noun} is {own}."
        )
    effect = f"leaves the {loss.noun} at about {free}"
    if free != own:
        effect = f"raises the {loss.noun} from {free} to {own}"
    sure = "" if tightest.guarantee is None else " with a guarantee"
    limits = held + sure, "the tightest limits" + sure
    if (drawn := tightest.randomized_share or 0) > MOSTLY:
        lot = f"The best rule decides {words.percent(drawn)} of people by lot to hold"
        return words.headline(*(f"{lot} {each}, which {effect}." for each in limits))
    return words.headline(*(f"On the fitted rows, holding {each} {effect}." for each in limits))


def _flaw(point: FrontierPoint) -> str:
    return sentences.flaw_without_chance(point.without_chance, point.selection_rate)


def _price(
    request: FrontierRequest, result: FrontierResult, tightest: FrontierPoint, loss: Loss
) -> list[str]:
    said = [] if result.criterion == "none" else [sentences.gap_meaning(result.criterion)]
    drawn = words.percent(tightest.randomized_share) if request.randomize else "nobody"
    said.append(f"The tightest rule decides {drawn} by lot.")
    if sentences.lacks_labels(result):
        return said
    extra_loss = (tightest.expected_loss or 0) - result.unconstrained_loss
    said.append(f"It {loss.price(extra_loss, tightest.extra_mistakes)}.")
    if price := tightest.without_chance:
        said.append(sentences.cost_without_chance(price, tightest.expected_loss or 0, loss))
    return said + sentences.single_threshold(request, result, loss)


def _infeasible(result: FrontierResult) -> list[str]:
    if result.smallest_tolerance is None:
        return []
    return [
        "No rule meets the tighter tolerances that were asked for. The smallest that works is "
        f"{words.at_most(100 * result.smallest_tolerance)} points."
    ]


def _guarantee(result: FrontierResult, tightest: FrontierPoint, loss: Loss) -> list[str]:
    if (guarantee := tightest.guarantee) is None:
        return []
    return [
        f"{sentences.promise(guarantee, result.criterion)}. That is for the tightest rule.",
        sentences.guarantee_cost(guarantee, tightest.expected_loss or 0, loss),
    ]


def _validation(result: FrontierResult, tightest: FrontierPoint, loss: Loss) -> str:
    if (held_loss := tightest.validation_loss) is None:
        worse = "mistakes tend to be more common" if tightest.guarantee else "gaps tend to be wider"
        return f"These rules were not tested on other rows, where {worse}."
    figures = sentences.validated(held_loss, tightest.validation_gap, result.confidence, loss)
    return f"On the validation rows, under the tightest rule, {figures}"
