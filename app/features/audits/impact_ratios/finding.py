"""What the tables of a Local Law 144 bias audit say. Every flag and ratio is the tables' own."""

import numpy as np

from app.core.stats.disparities import SMALL_GROUP, large_enough
from app.core.stats.impact import impact_ratios
from app.features.audits.impact_ratios.schemas import (
    Category,
    ImpactRatioRequest,
    ImpactRatioResult,
    ImpactTable,
)
from app.features.rates.report import sentences
from app.features.rates.report.terms import terms_of
from app.reports import words
from app.reports.parts import MOST_ROWS, KeyFigure
from app.schemas.common import Caution, Finding

_SCREEN = (
    "The four-fifths mark is a screen, not a legal finding. It does not allow for chance, and a "
    "higher ratio is no proof of fairness."
)


def find(request: ImpactRatioRequest, result: ImpactRatioResult) -> Finding:
    reading = [sentences.good_outcome(request, median=True), *sentences.coding(request, result)]
    if not (compared := _compared(result)):
        good = terms_of(request, median=True).good
        needs = f"An impact ratio needs two categories in one table, and people who {good}."
        return Finding.of("No two categories could be compared.", [Caution(needs), *reading])
    flagged = [each for each, _ in compared if each.below_four_fifths]
    headline = _some_below(flagged, len(compared), result) if flagged else _none_below(result)
    notes: list[str] = [Caution(each) for each in (*_small_references(result), _SCREEN)]
    if any(_named(each) not in headline for each in flagged):
        notes.append(f"Below four fifths are {words.listing(map(_named, flagged), MOST_ROWS)}.")
    return Finding.of(headline, notes + reading)


def _compared(result: ImpactRatioResult) -> list[tuple[Category, ImpactTable]]:
    """From the lowest ratio up."""
    pairs = [(each, table) for table in result.tables for each in _with_ratios(table)]
    return sorted(pairs, key=lambda pair: pair[0].impact_ratio or 0)


def lowest(
    request: ImpactRatioRequest, result: ImpactRatioResult
) -> tuple[list[KeyFigure], ImpactTable | None]:
    """The lowest impact ratio with the two shares that make it, and the table that has it."""
    good = terms_of(request, median=True).good

    def share(each: Category) -> KeyFigure:
        favored = _favored(each, result)
        counts = f"{words.count(favored)} of {words.count(each.size)} {good}"
        return KeyFigure(words.group_phrase(each.group), words.percent(favored / each.size), counts)

    for each, table in _compared(result):
        if each is not (highest := _reference(table)):
            ratio = KeyFigure("Lowest impact ratio", _ratio(each))
            return [share(each), share(highest), ratio], table
    return [], None


def _none_below(result: ImpactRatioResult) -> str:
    rated = sum(len(_with_ratios(table)) for table in result.tables)
    if not (others := len(result.groups) - rated):
        least = _ratio(_compared(result)[0][0])
        return f"No category's impact ratio is below four fifths, and the lowest is {least}."
    return (
        f"None of the {rated:,} categories that were compared has an impact ratio below four "
        f"fifths, but {words.counted(others, 'other was', 'others were')} left out, as under 2% of "
        "the sample or with nothing to compare with."
    )


def _some_below(flagged: list[Category], compared: int, result: ImpactRatioResult) -> str:
    """Names them all where there is room, and otherwise counts them and names the lowest."""
    end = "."
    if not any(_flags_against_large(table, result) for table in result.tables):
        most = max(_reference(table).size for table in result.tables if _flags(table))
        end = f", but only against a highest rate among {words.counted(most, 'person', 'people')}."
    named = words.listing(map(_named, flagged), MOST_ROWS)
    below = "The impact ratio is below four fifths"
    counted = f"{below} in {len(flagged):,} of {compared:,} categories"
    # The lowest is often among a handful of people, who must not stand for the thousands.
    sizable = next((each for each in flagged if each.size >= SMALL_GROUP), flagged[0])
    both = f"{counted}, among them {_named(flagged[0])} and {_named(sizable)}{end}"
    return words.headline(
        f"{below} for {named}{end}",
        *([both] if sizable is not flagged[0] else []),
        f"{counted}, and lowest for {_named(flagged[0])}{end}",
        f"{counted}, and as low as {_ratio(flagged[0])}{end}",
    )


def _small_references(result: ImpactRatioResult) -> list[str]:
    """A sentence for each table that flags more because its highest rate is among few people."""
    return [
        f"By {words.columns(table.columns)}, the highest rate is that of a small category: "
        f"{_share(_reference(table), result)}. Against the highest of the larger ones, "
        f"{left or 'none'} of the table's {words.counted(_flags(table), 'flag')} would remain."
        for table in result.tables
        if (left := _flags_against_large(table, result)) < _flags(table)
    ]


def _flags(table: ImpactTable) -> int:
    return sum(bool(each.below_four_fifths) for each in table.groups)


def _flags_against_large(table: ImpactTable, result: ImpactRatioResult) -> int:
    """How many would be flagged if only a category that is large enough could be the reference."""
    if not _flags(table):
        return 0
    sizes = np.array([each.size for each in _with_ratios(table)])
    favored = np.array([_favored(each, result) for each in _with_ratios(table)])
    reference = impact_ratios(favored, sizes, included=large_enough(sizes)).reference
    return impact_ratios(favored, sizes, reference=reference).flagged.count(True)


def _with_ratios(table: ImpactTable) -> list[Category]:
    """The categories that the table compares. One alone is compared with nothing."""
    rated = [each for each in table.groups if each.impact_ratio is not None]
    return rated if len(rated) > 1 else []


def _reference(table: ImpactTable) -> Category:
    return next(each for each in table.groups if each.group == table.reference_group)


def _favored(each: Category, result: ImpactRatioResult) -> float:
    return each.selected if result.favorable == "yes" else max(each.size - each.selected, 0)


def _ratio(each: Category) -> str:
    return words.ratio(each.impact_ratio, below=each.below_four_fifths)


def _named(each: Category) -> str:
    few = f", among only {words.counted(each.size, 'person', 'people')}"
    return f"{words.group_phrase(each.group)} ({_ratio(each)}{few * (each.size < SMALL_GROUP)})"


def _share(each: Category, result: ImpactRatioResult) -> str:
    favored = _favored(each, result)
    return (
        f"{words.percent(favored / each.size)} of {words.group_phrase(each.group)} "
        f"({words.count(favored)} of {words.count(each.size)})"
    )
