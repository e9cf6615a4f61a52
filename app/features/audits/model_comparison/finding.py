"""What a search for a less discriminatory alternative says."""

from typing import NamedTuple

from app.core.stats.impact import FOUR_FIFTHS
from app.features.audits.model_comparison.schemas import (
    ComparedGroup,
    ComparedModel,
    ModelComparisonRequest,
    ModelComparisonResult,
    VersusFirst,
)
from app.features.rates.report import estimates, sentences
from app.features.rules.shared.report.loss import Loss
from app.reports import words
from app.schemas.common import Caution, Finding

_OTHER_SELECTION_RATE = 0.02
"""A headline says how many an alternative selects, where the share differs by more than this."""


class _Change(NamedTuple):
    """A group under the first model, and under an alternative."""

    before: ComparedGroup
    after: ComparedGroup

    def __str__(self) -> str:
        return _from_to(self.before.impact_ratio, self.after.impact_ratio)


class _Alternative(NamedTuple):
    """`helped` is the largest disfavored group that it surely lifts, and `harmed` a small group
    that it surely pushes below all the larger ones. `fallen` is a group that it takes from above
    four fifths to below, and to the lowest place."""

    number: int
    model: ComparedModel
    versus: VersusFirst
    helped: _Change | None
    harmed: _Change | None
    fallen: ComparedGroup | None

    @property
    def is_fairer(self) -> bool:
        return (self.versus.min_impact_ratio.low or 0) > 0

    def merit(self) -> tuple[bool, bool, bool, bool, float]:
        loss, gain = self.versus.loss, self.versus.min_impact_ratio.low or 0
        return not self.harmed, self.is_fairer, (loss.low or 0) <= 0, loss.value is not None, gain


def find(request: ModelComparisonRequest, result: ModelComparisonResult) -> Finding:
    alternatives = [
        _alternative(number, model, model.versus_first, result)
        for number, model in enumerate(result.models, start=1)
        if model.versus_first
    ]
    loss = Loss(request.costs)
    notes: list[str] = []
    if promising := [e for e in alternatives if e.is_fairer or (e.helped and not e.fallen)]:
        best = max(promising, key=_Alternative.merit)
        headline = _headline(best, result, loss, named=request.reference_group is not None)
        notes.append(_how_sure(best, result, loss))
    elif shifting := [each for each in alternatives if each.helped]:
        headline = _shifted(shifting[0], result.models[0])
    else:
        headline = _no_alternative(result)
    if request.reference_group and result.reference_group:
        notes.append(sentences.reference(result.reference_group, named=True))
        against = words.group_phrase(result.reference_group)
        headline = words.headline(
            *(f"{headline[:-1]} (reference: {name})." for name in (against, "as named")), headline
        )
    if result.small_groups:
        small = words.listing(map(words.group_phrase, result.small_groups))
        text = f"The lowest impact ratios leave out groups with too few people: {small}."
        notes.append(Caution(f"{text} The table of groups has their ratios."))
    notes.append(
        "This covers only the models that were given. One that was chosen or tuned on these rows "
        "will look better here than on new people."
    )
    good = f"A model's {result.favorable} is taken to be the good outcome."
    notes.append(good if "favorable" in request.model_fields_set else Caution(good))
    return Finding.of(headline, notes + sentences.coding(request, result))


def _alternative(
    number: int, model: ComparedModel, versus: VersusFirst, result: ModelComparisonResult
) -> _Alternative:
    first, helped, harmed = result.models[0], [], []
    lowest_falls = (versus.min_impact_ratio.high or 0) < 0
    fallen, is_low = None, (model.min_impact_ratio or 0) < FOUR_FIFTHS
    for before, after in zip(first.groups, model.groups, strict=True):
        was_fine = (before.impact_ratio or 0) >= FOUR_FIFTHS
        if after.group == model.least_favored and is_low and was_fine:
            fallen = after
        if after.change is None:
            continue
        disfavored = (before.impact_ratio or 0) < FOUR_FIFTHS or before.group == first.least_favored
        if disfavored and (after.change.low or 0) > 0 and not lowest_falls:
            helped.append(_Change(before, after))
        below_all = (after.impact_ratio or 0) < (model.min_impact_ratio or 0)
        if below_all and (after.change.high or 0) < 0 and after.group in result.small_groups:
            harmed.append(_Change(before, after))
    return _Alternative(number, model, versus, _largest(helped), _largest(harmed), fallen)


def _largest(changes: list[_Change]) -> _Change | None:
    return max(changes, key=lambda each: each.after.size, default=None)


def _no_alternative(result: ModelComparisonResult) -> str:
    first, start = result.models[0], "No alternative is shown to be less discriminatory than"
    if first.least_favored is None:
        return "The first model favors nobody in the reference group, so it has no impact ratios."
    if len(first.groups) == 1:
        return "There is only one group, so no model can be less discriminatory than another."
    end = f"whose lowest impact ratio is {estimates.ratio(first.min_impact_ratio)}."
    return words.headline(
        f"{start} {words.quoted(first.name)}, {end}", f"{start} the first model, {end}"
    )


def _falls(alternative: _Alternative) -> list[str]:
    """Who is now the worst off, with a name and without."""
    names = words.group_phrase(alternative.model.least_favored or {}), "another group"
    return [f"{n} falls to {estimates.ratio(alternative.model.min_impact_ratio)}" for n in names]


def _shifted(alternative: _Alternative, first: ComparedModel) -> str:
    return words.headline(
        *(
            f"No alternative is shown to be less discriminatory: {name} only moves the gap, as "
            f"{falls}, where the lowest impact ratio was {estimates.ratio(first.min_impact_ratio)}."
            for falls in _falls(alternative)
            for name in (words.quoted(alternative.model.name), f"model {alternative.number}")
        )
    )


def _headline(best: _Alternative, result: ModelComparisonResult, loss: Loss, *, named: bool) -> str:
    first, overshot = result.models[0], _overshot(best.model, result) if named else None
    lowest = _from_to(first.min_impact_ratio, best.model.min_impact_ratio)
    price = _price(best, first, loss)
    if best.harmed:
        price = f"but lowers that of a small group {best.harmed}"
    elif overshot:
        price = f"but takes one group's ratio {overshot}, far above the reference"
    elif abs(best.model.selection_rate - first.selection_rate) > _OTHER_SELECTION_RATE:
        shares = (words.percent(each.selection_rate) for each in (best.model, first))
        price += f", and selects {' against '.join(shares)}"
    name, number = words.quoted(best.model.name), f"Model {best.number}"
    if best.helped and not best.is_fairer:
        group = words.group_phrase(best.helped.after.group)
        end = f"{best.helped}, though the lowest ratio may not rise, {price}."
        return words.headline(
            f"{name} raises the impact ratio of {group} {end}",
            f"{number} raises one group's impact ratio {end}",
        )
    end = f"raises the lowest impact ratio {lowest}, {price}."
    if best.harmed:
        return words.headline(*(f"Among the larger groups, {n} {end}" for n in (name, number)))
    if best.fallen:
        return words.headline(
            *(
                f"{n} raises the lowest impact ratio {lowest}{cost}, but moves the gap: {falls}."
                for falls in _falls(best)
                for cost in (f", {price}", "")
                for n in (name, number)
            )
        )
    if overshot:
        return words.headline(f"{name} {end}", f"{number} {end}")
    return words.headline(
        f"{name} is less discriminatory than {words.quoted(first.name)}: it {end}",
        f"{name} is less discriminatory: it {end}",
        f"{number} is less discriminatory: it {end}",
    )


def _overshot(model: ComparedModel, result: ModelComparisonResult) -> _Change | None:
    """Against a named reference, the lowest ratio does not show that it is now the worse off."""
    changes = map(_Change, result.models[0].groups, model.groups)
    above = [
        each
        for each in changes
        if each.after.group not in result.small_groups
        and (each.after.impact_ratio or 0) > max(1 / FOUR_FIFTHS, each.before.impact_ratio or 0)
    ]
    return _largest(above)


def _price(best: _Alternative, first: ComparedModel, loss: Loss) -> str:
    change = best.versus.loss
    way = "higher" if (change.low or 0) > 0 else "lower"
    if first.loss is not None:
        figures = f"{loss(best.model.loss)} against {loss(first.loss)}"
        if estimates.excludes_zero(change):
            return f"with a {way} {loss.noun} ({figures})"
        return f"with a {loss.noun} of {figures}"
    if estimates.excludes_zero(change):
        return f"with a {way} {loss.noun}"
    if change.value is None:
        return "at a cost that the missing outcomes leave open"
    return f"with no sure change in the {loss.noun}"


def _how_sure(best: _Alternative, result: ModelComparisonResult, loss: Loss) -> str:
    show, unit = (estimates.points, " points") if loss.is_share else (words.number, "")
    ratio = estimates.span(best.versus.min_impact_ratio, lambda change: words.number(change, 2))
    whatever = ", whatever the missing outcomes are" * (result.models[0].loss is None)
    text = (
        f"At {words.level(result.confidence)} confidence, the change under "
        f"{words.quoted(best.model.name)} in the {loss.noun} is "
        f"{estimates.span(best.versus.loss, show)}{unit}{whatever}."
    )
    if best.versus.min_impact_ratio.low is not None:
        text += f" The change in the lowest impact ratio is {ratio}."
    for each in filter(None, (None if best.is_fairer else best.helped, best.harmed)):
        text += (
            f" The ratio of {words.group_phrase(each.after.group)} goes {each}, by more than "
            "chance explains."
        )
    return text


def _from_to(before: float | None, after: float | None) -> str:
    return f"from {estimates.ratio(before)} to {estimates.ratio(after)}"
