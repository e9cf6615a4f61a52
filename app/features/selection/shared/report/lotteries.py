"""A lottery's chances in words, and why they differ."""

from typing import Any

import numpy as np
import polars as pl

from app.core.selection.lottery.pressure import equal_chance
from app.core.types import Floats
from app.features.selection.shared.schemas.lotteries import FoundLottery
from app.reports import words

_MOST_EXPLAINED = 3
# Chances are found to within about this.
_SAME = 1e-6
_HARDLY_ANY = 0.02


def chance(share: float | None) -> str:
    """In a large pool all chances are small, so three digits are shown."""
    if share is None or not 0 < share < 0.1:
        return words.percent(share)
    return f"{words.number(100 * share, 3)}%"


def open_chances(found: FoundLottery, *, included: int, excluded: int) -> Floats:
    """From lowest to highest, without those who are named or are in no valid set."""
    chances = np.sort(found.candidates.frame["probability"].to_numpy())
    return chances[excluded + len(found.impossible) : len(chances) - included]


def reasons(found: FoundLottery, *, included: int, excluded: int) -> list[str]:
    """How equal the chances are, and why not more. The counts are of people who were named."""
    proof = "The rules let no chance rise, unless one that is no higher falls."
    notes = [proof] if found.converged else []
    if included or excluded:
        equal = equal_chance(found.expected_size, len(found.candidates), included, excluded)
        counts = (included, "in every draw"), (excluded, "in none")
        named = " and ".join(f"{words.counted(n, 'is', 'are')} {way}" for n, way in counts if n)
        notes.append(
            f"Of the people whom the rules name, {named}. Equal chances for the others would be "
            f"{chance(equal)}."
        )
    if impossible := len(found.impossible):
        whom = words.counted(impossible, "candidate has", "candidates have")
        notes.append(f"{whom} no chance because no selection with them meets the rules.")
    chances = open_chances(found, included=included, excluded=excluded)
    notes += _limits_at_work(found.limits.frame) or _other_reason(found, chances)
    if (apart := found.never_together or 0) > _HARDLY_ANY:
        notes.append(
            f"About {apart:.0%} of the pairs of people who have a chance are never drawn "
            "together. That changes nobody's own chance."
        )
    return notes


def _limits_at_work(limits: pl.DataFrame) -> list[str]:
    limits = limits.sort("mean_probability", nulls_last=True, maintain_order=True)
    capped = limits.filter(pl.col("binding") == "max").head(_MOST_EXPLAINED).to_dicts()
    lifted = limits.filter(pl.col("binding") == "min").tail(_MOST_EXPLAINED).to_dicts()[::-1]
    return [
        f"Some have {less}. " + " ".join(map(_reason, rows))
        for less, rows in (("a lower chance", capped), ("a higher chance, at others' cost", lifted))
        if rows
    ]


def _reason(row: dict[str, Any]) -> str:
    side = "at most" if row["binding"] == "max" else "at least"
    under = f"under {words.quoted(row['name'])} " if row["name"] else ""
    return (
        f"With equal chances, {words.visible(row['subject'])} would average "
        f"{words.number(row['if_equal'])}, and {under}it must be {side} "
        f"{words.number(row[row['binding']], 12)}."
    )


def _other_reason(found: FoundLottery, chances: Floats) -> list[str]:
    if not len(chances) or np.ptp(chances) < _SAME:
        return []
    why = "They differ because each draw must meet all the rules at once, with whole people."
    if not found.converged:
        why = "They may differ only because the search ended early."
    elif any(each.constraint == "parity" for each in found.constraints_met):
        why = (
            "They differ because each draw must keep the gap between groups within its limit, "
            "and meet the other rules at the same time."
        )
    elif found.impossible:
        why = "They differ because each draw must meet all the rules without those people."
    return [f"No single quota or limit rules out equal chances on average. {why}"]
