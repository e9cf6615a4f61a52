"""The sentences that the findings of several kinds of selection share."""

from collections.abc import Collection, Iterable, Sequence
from typing import assert_never

import polars as pl

from app.core.text import quote
from app.features.selection.shared.schemas import utilities
from app.features.selection.shared.schemas.merit import Evaluation, GroupSelection, Stability
from app.reports import words

GOOD_OUTCOME = "Being selected is taken to be the good outcome for a candidate."


def what_is_good(spec: utilities.UtilitySpec | None) -> str:
    """What "worth" means in a report, in the request's own columns."""
    if spec is None:
        return GOOD_OUTCOME
    return words.visible(
        f"A selection's worth is measured by {valued_by(spec)}. A higher worth is taken to be "
        f"better. {GOOD_OUTCOME}"
    )


def valued_by(spec: utilities.UtilitySpec) -> str:
    """It names columns and no value, so that a letter can have it."""
    match spec:
        case utilities.TableUtility():
            return "a list of what each group is worth"
        case utilities.AdditiveUtility(value_column=str(column)):
            return f"its members' {quote(column)}"
        case utilities.AdditiveUtility():
            return f"its members' predicted {quote(spec.outcome) if spec.outcome else 'outcome'}"
        case utilities.PairwiseUtility():
            own = f"its members' {quote(spec.value_column)} and " if spec.value_column else ""
            return f"{own}how well pairs of members go together"
        case utilities.LogLinearUtility():
            totals = _columns(spec.outcome_columns or []) or "predicted outcomes"
            return f"its totals of {totals}, where more counts for less as a total grows"
        case utilities.CoverageUtility():
            return f"how well it covers {_columns(spec.skill_columns)}"
        case utilities.TargetsUtility():
            return f"how well it meets targets for {_columns(spec.category_columns())}"
        case utilities.SumUtility():
            parts = [valued_by(part.utility) for part in spec.parts if part.weight]
            return ", and by ".join(parts) or "nothing that tells candidates apart"
    assert_never(spec)


def _columns(names: Iterable[str]) -> str:
    return words.listing(dict.fromkeys(map(quote, names)))


def deviation_in_words(value: float, error: float | None) -> str:
    if error is None:
        return words.number(value)
    return f"about {words.number(value, 3)} ({sampled(error)})"


def sampled(error: float) -> str:
    return f"from a sample, typically off by {words.number(error, 2)}"


def stability_notes(result: Evaluation) -> list[str]:
    stability, people = result.stability, result.candidates.frame
    if stability is None:
        return ["Whether swapping or adding someone would gain was not measured."]
    lottery = leaves_to_chance(people)
    add, drop = ("Always selecting", "Never selecting") if lottery else ("Adding", "Removing")
    adding = f"{add} any one candidate would gain nothing."
    if not stability.locally_stable:
        adding = _best_change(add, people["id"], people["emc"])
    sentences = [_swaps(stability, people), adding]
    # Neither deviation sees a member who takes more than they add.
    dropping = people["emc"] - people["contribution"]
    if harmful := (dropping > stability.tolerance).any():
        sentences.append(_best_change(drop, people["id"], dropping))
    if harmful or stability.swap_stable is False or not stability.locally_stable:
        sentences.append("Rules, such as a limit on places, may forbid such a change.")
    return [" ".join(sentences)]


def _best_change(action: str, ids: pl.Series, gains: pl.Series) -> str:
    best = gains.arg_max() or 0
    return f"{action} {words.quoted(ids[best])} would gain {words.number(gains[best])}."


def _swaps(stability: Stability, people: pl.DataFrame) -> str:
    if stability.swap_stable is None:
        return "The pairs were sampled, and the sample does not settle whether a swap would gain."
    if not stability.swap_stable:
        examples = (
            f"Taking {words.quoted(swap.add)} in place of {words.quoted(swap.remove)} would gain "
            f"{words.number(swap.gain)}."
            for swap in stability.worst_swaps
        )
        return next(examples, "Some swaps would gain.")
    if people["probability"].n_unique() == 1:
        return "Everyone has the same chance, so no candidate is favored over a better one."
    if leaves_to_chance(people):
        return "No exchange of a likelier candidate for a less likely one would gain."
    return "No swap of someone selected for someone left out would gain."


def leaves_to_chance(people: pl.DataFrame) -> bool:
    return people["probability"].cast(pl.Float64).is_between(0, 1, closed="none").any()


def rates_by_group(groups: list[GroupSelection]) -> list[str]:
    rated = [each for each in groups if each.selection_rate is not None]
    if len(rated) < 2:
        return []
    low, *_, high = sorted(rated, key=lambda each: each.selection_rate or 0)
    lowest, highest = words.percent(low.selection_rate), words.percent(high.selection_rate)
    if lowest == highest:
        return [f"Every group is selected at a rate of {lowest}."]
    least, most = words.group_phrases(low.group, high.group)
    return [f"Selection rates run from {lowest} for {least} to {highest} for {most}."]


def decided_by_lot(tied: Sequence[str], selected: Collection[str]) -> list[str]:
    if not tied:
        return []
    won = len(set(tied).intersection(selected))
    return [f"Of the {len(tied):,} who were tied, the lot gave a place to {won:,}."]
