"""The sentences that the findings of several kinds of selection share."""

from collections.abc import Collection, Sequence

import polars as pl

from app.features.selection.shared.schemas.merit import Evaluation, GroupSelection, Stability
from app.reports import words

GOOD_OUTCOME = (
    "Being selected is taken to be the good outcome for a candidate, and a higher utility to be "
    "better."
)


def deviation_in_words(value: float, error: float | None) -> str:
    if error is None:
        return words.number(value)
    return f"about {words.number(value, 3)} (sampled, standard error {words.number(error, 2)})"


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
        sentences.append("Constraints, such as a limit on places, may forbid such a change.")
    return [" ".join(sentences)]


def _best_change(action: str, ids: pl.Series, gains: pl.Series) -> str:
    best = gains.arg_max() or 0
    return f"{action} {words.quoted(ids[best])} would gain {words.number(gains[best])}."


def _swaps(stability: Stability, people: pl.DataFrame) -> str:
    if stability.swap_stable is None:
        return "The pairs were sampled, and the sample does not settle whether a swap would gain."
    if not stability.swap_stable:
        examples = [
            f"Taking {words.quoted(swap.add)} in place of {words.quoted(swap.remove)} would gain "
            f"{words.number(swap.gain)} in utility."
            for swap in stability.worst_swaps[:1]
        ]
        deviation = deviation_in_words(stability.swap_deviation, stability.swap_deviation_error)
        return " ".join([*examples, f"Over all swaps, the deviation from merit is {deviation}."])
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
    return [
        f"Merit does not settle the case of {words.counted(len(tied), 'candidate')}. A lot gave "
        f"a place to {won:,} of them."
    ]
