"""Whom the reviews put ahead, and how surely."""

import numpy as np
import polars as pl

from app.features.selection.ratings.schemas import RatingsRequest, RatingsResult
from app.reports import words
from app.schemas.common import Caution, Finding


def find(request: RatingsRequest, result: RatingsResult) -> Finding:
    people = result.candidates.frame.unnest("merit")
    notes = [
        "A high score is taken to be the good outcome. Merit is what the reviewers see in common, "
        "so a bias that they share is part of it.",
        _harshness(result),
        *_against_plain_means(people, result),
    ]
    headline = _headline(people, result)
    if (panels := result.reviewers.frame["panel"].n_unique()) > 1:
        notes.append(
            Caution(
                "A panel whose scores are low may be harsh, or may have had weaker candidates. The "
                "merits assume that candidates were given to panels at random. On that assumption: "
                + headline
            )
        )
        headline = (
            f"The reviewers form {panels:,} panels that share no candidate, so merits can be "
            "compared within a panel, but between panels harshness cannot be told from merit."
        )
    return Finding.of(headline, notes)


def _headline(people: pl.DataFrame, result: RatingsResult) -> str:
    everyone = words.counted(len(people), "candidate")
    if result.deviations.candidates == 0:
        return (
            f"The reviews do not tell the {everyone} apart: their scores differ no more than "
            "reviewers and chance explain."
        )
    if result.places is not None:
        above, close, below = (
            words.counted(int((people["standing"] == side).sum()), "is", "are")
            for side in ("above", "close", "below")
        )
        return (
            f"Of {everyone} for {words.counted(result.places, 'place')}, {above} clearly above "
            f"the line, {close} too close to call, and {below} clearly below it."
        )
    merit, error = people["value"].to_numpy(), people["merit_error"].to_numpy()
    near = int((merit[0] - merit[1:] <= 1.96 * np.hypot(error[0], error[1:])).sum())
    if merit[0] == merit[1]:
        level = int((merit == merit[0]).sum())
        return f"Of {everyone}, {level:,} share the highest merit, and none is clearly the best."
    rest = (
        f"but is not clearly ahead of {words.counted(near, 'other')}"
        if near
        else "by a clear margin"
    )
    leaders = words.quoted(people["id"][0]), "one"
    return words.headline(
        *(f"Of {everyone}, {who} has the highest merit, {rest}." for who in leaders)
    )


def _harshness(result: RatingsResult) -> str:
    effects = result.reviewers.frame.unnest("effect")
    if not ((effects["low"] > 0) | (effects["high"] < 0)).any():
        return "No reviewer is shown to be harsher or more generous than the average."
    gap = words.number(effects["value"][-1] - effects["value"][0], 2)
    return (
        f"The harshest reviewer would score the same candidate {gap} lower than the most generous, "
        f"and the merits allow for that."
    )


def _against_plain_means(people: pl.DataFrame, result: RatingsResult) -> list[str]:
    if result.line is None or result.deviations.candidates == 0:
        return []
    ahead = pl.col("mean").rank("min", descending=True) - 1
    lifted = len(people.filter(pl.col("value") > result.line, ahead >= result.places))
    if not lifted:
        return []
    who = words.counted(lifted, "candidate who is", "candidates who are")
    return [f"Plain averages would leave out {who} above the line on merit."]
