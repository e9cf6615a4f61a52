"""What a lottery that respects merit decides, and what it costs."""

import polars as pl

from app.features.selection.lottery.schemas import LotteryResult
from app.features.selection.shared.schemas.lotteries import ALL_BUT
from app.reports import words

_CHANCE = pl.col("probability")
SURE, OPEN, OUT = _CHANCE > 1 - ALL_BUT, _CHANCE.is_between(ALL_BUT, 1 - ALL_BUT), _CHANCE < ALL_BUT


def by_chance(result: LotteryResult) -> pl.DataFrame:
    people = result.candidates.frame.with_columns(merit=pl.Series(result.merits, dtype=pl.Float64))
    return people.sort("probability", "merit", descending=True, maintain_order=True)


def headline(result: LotteryResult) -> str:
    people = by_chance(result)
    sure, open_, out = (people.filter(who) for who in (SURE, OPEN, OUT))
    first, last = (
        words.counted(len(some), "is", "are") if len(some) else "none is" for some in (sure, out)
    )
    middle = "the lottery decides next to nothing"
    if len(open_):
        places = words.counted(max(round(open_["probability"].sum()), 1), "place")
        middle = f"{words.counted(len(open_), 'is', 'are')} in the lottery for about {places}"
    return (
        f"Of {words.counted(len(people), 'candidate')}, {first} all but sure of a place, {last} "
        f"all but out, and {middle}."
    )


def notes(result: LotteryResult) -> list[str]:
    assert result.best_merit is not None and result.expected_merit is not None
    cost = result.best_merit - result.expected_merit
    costs = "The lottery costs no merit against the best selection."
    if cost > words.ROUNDING * max(map(abs, result.merits or ())):
        costs = (
            f"On average a draw has {words.number(cost, 2)} less merit than the best selection, "
            f"which is {words.number(cost / result.expected_size, 2)} for each place."
        )
    return [
        "Each chance is that of truly belonging to the best selection that meets the rules, given "
        f"how unsure the merits are. “All but” means within {words.level(ALL_BUT)}.",
        costs,
        f"The chances come from {result.simulations:,} simulations, which may put one up to "
        f"{words.points(result.simulation_error)} points off. The draw follows "
        "the chances exactly as they are listed.",
    ]
