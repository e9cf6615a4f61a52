"""Files of decisions as people send them to a monitor. `fields` are those of the call.

`truth` says whether a limit of `MONITOR` is broken, and from which day.
"""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np
import polars as pl

from studies.worlds import Columns, World

MONITOR = {
    "name": "Loans",
    "group_columns": ["group"],
    "prediction_column": "approved",
    "label_column": "repaid",
    "limits": {"min_impact_ratio": 0.8, "max_gap": {"equal_opportunity": 0.05}},
}
START = date(2026, 10, 1)

Draw = Callable[[np.random.Generator], Columns]
_UNDATED, _DATED = {"id_column": "id"}, {"id_column": "id", "time_column": "day"}


def _file(*order: str, **columns: object) -> Columns:
    """Ids are given after the sorting, as a spreadsheet's row numbers are."""
    frame = pl.DataFrame(columns)
    return (frame.sort(order) if order else frame).with_row_index("id").to_dict(as_series=False)


def _days(offsets: np.typing.NDArray[np.intp]) -> list[str]:
    return [str(START + timedelta(offset)) for offset in offsets.tolist()]


def sorted_by_score(rng: np.random.Generator) -> Columns:
    """B scores lower, and a rule approves 30% of each group by a threshold of its own."""
    in_b, standing = rng.random(4_000) < 0.4, rng.normal(size=4_000)
    group = np.where(in_b, "B", "A")
    return _file("score", group=group, score=in_b - standing, approved=standing > 0.524)


def fair_month(*order: str) -> Draw:
    def draw(rng: np.random.Generator) -> Columns:
        approved = rng.random(3_000) < 0.5
        return _file(
            *order,
            group=rng.choice(["A", "B"], 3_000),
            approved=approved,
            repaid=rng.random(3_000) < np.where(approved, 0.8, 0.3),
            day=_days(rng.integers(30, size=3_000)),
        )

    return draw


def uneven_labels(rng: np.random.Generator) -> Columns:
    """The outcome is learnt for all the approved, all the refused of A, and a tenth of B's."""
    group, approved = rng.choice(["A", "B"], 4_000), rng.random(4_000) < 0.5
    repaid = rng.random(4_000) < np.where(approved, 0.8, 0.5)
    known = approved | (group == "A") | (rng.random(4_000) < 0.1)
    labels = [
        label if is_known else None for label, is_known in zip(repaid.tolist(), known, strict=True)
    ]
    return _file(group=group, approved=approved, repaid=labels)


def favored_unknowns(rng: np.random.Generator) -> Columns:
    group = rng.choice(["A", "B", "Unknown"], 3_000)
    return _file(group=group, approved=rng.random(3_000) < np.where(group == "Unknown", 0.9, 0.4))


def gap_begins(
    fair: int,
    unfair: int,
    *,
    a_day: float = 30,
    rates: tuple[float, float] = (0.71, 0.14),
    earlier: float = 0.5,
) -> Draw:
    """Both groups are at `earlier` and then at 50%, each for half the fair time. From `START` on,
    they are at `rates`."""

    def draw(rng: np.random.Generator) -> Columns:
        since, in_b = np.arange(-fair, unfair), rng.random(fair + unfair) < 0.5
        chance = np.select([since < -fair / 2, since < 0, in_b], [earlier, 0.5, rates[1]], rates[0])
        return _file(
            group=np.where(in_b, "B", "A"),
            approved=rng.random(len(since)) < chance,
            day=_days((since // a_day).astype(np.intp)),
        )

    return draw


_FAIR, _UNFAIR = {"alarm": False}, {"alarm": True, "began": START}
WORLDS = [
    World("A fair rule's file, sorted by score", sorted_by_score, _UNDATED, _FAIR),
    World("A fair month, sorted by decision", fair_month("approved"), _DATED, _FAIR),
    World(
        "A fair month without dates, sorted by group, decision and label",
        fair_month("group", "approved", "repaid"),
        _UNDATED,
        _FAIR,
    ),
    World("Fair, with few labels for one group's refusals", uneven_labels, _UNDATED, _FAIR),
    World("Fair, but those of unknown group do better", favored_unknowns, _UNDATED, _FAIR),
    World("500 fair, then 500 at 14% against 71%", gap_begins(500, 500), _DATED, _UNFAIR),
    World("The same in one call without dates", gap_begins(500, 500), _UNDATED, {"alarm": True}),
    *(
        World(f"That gap after {fair:,} fair decisions", gap_begins(fair, 600), _DATED, _UNFAIR)
        for fair in (300, 900, 1_200)
    ),
    World("That gap, at one decision a day", gap_begins(300, 400, a_day=1), _DATED, _UNFAIR),
    World(
        "25% against 50%, a month after a fall from 90% for everyone",
        gap_begins(3_000, 4_000, a_day=50, rates=(0.5, 0.25), earlier=0.9),
        _DATED,
        _UNFAIR,
    ),
    World(
        "25% against 50% from the start",
        gap_begins(0, 3_000, rates=(0.5, 0.25)),
        _DATED,
        _UNFAIR,
    ),
]
