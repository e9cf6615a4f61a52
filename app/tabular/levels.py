"""A column that says which people are alike: amounts, in bands if need be, or categories."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.types import Floats
from app.tabular.groups import categorize
from app.tabular.table import Table, has_unit

FEW_VALUES = 20
"""A column that mixes numbers and text is read as categories if it has no more values than this."""

_SAMPLE = 50_000
_IN_CACHE = 2**15
_is_named_as_id = re.compile(r"(?i:(.*[\W_])?(id|uuid|key))|.*[a-z](Id|ID)").fullmatch


class Levels(NamedTuple):
    """Row i has the level `codes[i]`: first the `bands`, ascending, and then the `categories`.

    A band is its lowest and highest value. The category "" is the missing value.
    """

    name: str
    codes: NDArray[np.integer[Any]]
    bands: list[tuple[float, float]]
    categories: list[str]

    @property
    def size(self) -> int:
        return len(self.bands) + len(self.categories)


def read_amounts(table: Table, name: str, pointer: str, *, categorical: bool) -> Floats | None:
    """Each row's number, NaN where it is missing, or None for categories. An id is refused."""
    column = table.column(name, pointer)
    numbers = column.parse()
    gaps = np.isnan(numbers)
    text = gaps & ~column.blank() if gaps.any() else gaps
    is_amount = not (categorical or text.any() or gaps.all())
    _refuse_ids(table, name, pointer, numbers if is_amount else None)
    mostly_numbers = not categorical and text.any() and text.mean() < 0.5
    if mostly_numbers and len(column.distinct(FEW_VALUES + 1)) > FEW_VALUES:
        reason = (
            "is not a number, and most other rows hold numbers. If it means that there is no "
            "value, upload the file with it in `missing_values`. If the numbers are codes, list "
            "the column in `categorical_columns`"
        )
        table.refuse(name, column.spread(text), reason, pointer)
    some = column.distinct(FEW_VALUES + 1) if text.any() and not categorical else []
    if len(some) > FEW_VALUES and sum(bool(has_unit(value)) for value in some) > FEW_VALUES / 2:
        reason = (
            "is a number with a sign for its unit, so each amount would be a category of its own. "
            "Save the column as plain numbers, or list it in `categorical_columns`"
        )
        table.refuse(name, column.spread(text), reason, pointer)
    if not is_amount:
        return None
    if not gaps.any():
        return table.numbers(name, pointer)
    table.take(~column.spread(gaps)).numbers(name, pointer)
    return column.spread(numbers)


def _refuse_ids(table: Table, name: str, pointer: str, numbers: Floats | None) -> None:
    """Amounts can all differ too, so numbers are ids only if they count up, or are named so."""
    column = table.column(name)
    values = len(column.parse())
    if table.rows < 10 or values < 0.9 * table.rows:
        return
    if numbers is not None and not _is_named_as_id(column.name):
        start = numbers[:1000]
        if not ((start == np.rint(start)).all() and (np.diff(start) == 1).mean() > 0.9):
            return
    sample = column.pick(np.arange(min(values, _SAMPLE)))
    if len(set(sample)) > 0.9 * len(sample):
        raise InvalidInput(
            f"Column {quote(column.name)} looks like an id: nearly every row has a value of its "
            f"own, such as {quote(column.text_at(0))}. It says nothing of who is alike.",
            pointer=pointer,
            column=column.name,
        )


def as_levels(
    table: Table, name: str, pointer: str, amounts: Floats | None, bands: int, exact: int
) -> Levels:
    """Categories, or at most `bands` bands of about equal size. Equal amounts share a band.

    Where there are no more than `exact` different amounts, each is a band.
    """
    column = table.column(name, pointer)
    if amounts is None:
        codes, labels = categorize(
            column, most=table.max_groups, warn=table.warn, pointer=pointer, narrow=True
        )
        return Levels(column.name, codes, [], labels)
    values = column.parse()
    # Sorting every value is quick, and gives each band's true ends.
    ordered = np.sort(values)[: np.count_nonzero(~np.isnan(values))]
    rises = ordered[1:] > ordered[:-1]
    if np.count_nonzero(rises) < exact:
        tops = ordered[:-1][rises]
    else:
        sample = amounts[:: 1 + len(amounts) // _SAMPLE]
        sample = ordered if np.isnan(sample).all() else sample[~np.isnan(sample)]
        tops = np.unique(np.quantile(sample, np.arange(1, bands) / bands, method="inverted_cdf"))
    tops = np.append(tops[tops < ordered[-1]], ordered[-1])
    lows = np.append(ordered[0], ordered[np.searchsorted(ordered, tops[:-1], "right")])
    band = np.isnan(values) * np.uint8(len(tops))
    for start in range(0, len(values), _IN_CACHE):
        part = slice(start, start + _IN_CACHE)
        band[part] += (values[part] > tops[:-1, None]).sum(axis=0, dtype=np.uint8)
    missing = [""] * (len(ordered) < len(values))
    ends = list(zip(lows.tolist(), tops.tolist(), strict=True))
    return Levels(column.name, column.spread(band), ends, missing)
