"""The one reader of a column as a predictor: a control, a subgroup's trait or a model's feature."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import ERROR_CELL, quote, quote_all
from app.core.types import Floats
from app.tabular.dates import read_days
from app.tabular.table import Table, has_unit

_ID_SAMPLE = 50_000
FEW_VALUES = 20
"""A column that mixes numbers and text is read as categories if it has no more values than this."""


_is_named_as_id = re.compile(r"(?i:(.*[\W_])?(id|uuid|key))|.*[a-z](Id|ID)").fullmatch


class Predictor(NamedTuple):
    """A column, with each row's number or NaN, or with None where it holds categories."""

    name: str
    pointer: str
    amounts: Floats | None


def read_predictors(
    table: Table,
    names: Sequence[str],
    coded: Sequence[str],
    pointer: str,
    *,
    taken: Mapping[str, str],
    dates: bool = False,
) -> list[Predictor]:
    """The columns of the list at `pointer`. Those in `coded` hold categories, even if numeric.

    `taken` has the columns that cannot be predictors, each with what it is instead. With `dates`,
    dates and durations are amounts, in days.
    """
    own = [table.column(name, f"{pointer}/{k}").name for k, name in enumerate(names)]
    categorical = [table.column(name, "/categorical_columns").name for name in coded]
    field = pointer.rpartition("/")[2]
    if stray := [name for name in categorical if name not in own]:
        detail = f"{quote_all(stray)} must also be in `{field}`."
        raise InvalidInput(detail, pointer="/categorical_columns")
    predictors = []
    for k, name in enumerate(own):
        here = f"{pointer}/{k}"
        if name in own[:k]:
            raise InvalidInput(f"{quote(name)} is listed twice.", pointer=here)
        if name in taken:
            detail = f"{quote(name)} is {taken[name]}, so it cannot be in `{field}`."
            raise InvalidInput(detail, pointer=here)
        amounts = read_days(table, name, here) if dates and name not in categorical else None
        if amounts is None:
            amounts = _read_amounts(table, name, here, categorical=name in categorical)
        predictors.append(Predictor(name, here, amounts))
    return predictors


def _read_amounts(table: Table, name: str, pointer: str, *, categorical: bool) -> Floats | None:
    """Each row's number, NaN where it is missing, or None for categories. An id is refused."""
    column = table.column(name, pointer)
    numbers = column.parse()
    gaps = np.isnan(numbers)
    text = gaps & ~column.blank() if gaps.any() else gaps
    is_amount = not (categorical or text.any() or gaps.all())
    _refuse_ids(table, name, pointer, numbers if is_amount else None)
    mostly_numbers = not categorical and text.any() and text.mean() < 0.5
    some = column.distinct(FEW_VALUES + 1) if text.any() and not categorical else []
    # A spreadsheet's error, such as #N/A, is no category.
    if mostly_numbers and (len(some) > FEW_VALUES or any(re.match(ERROR_CELL, v) for v in some)):
        reason = (
            "is not a number, and most other rows hold numbers. If it means that there is no "
            "value, leave it empty or list it in `missing_values` when you upload the file. If "
            "the numbers are codes, list the column in `categorical_columns`"
        )
        table.refuse(name, column.spread(text), reason, pointer)
    if len(some) > FEW_VALUES and sum(bool(has_unit(value)) for value in some) > FEW_VALUES / 2:
        reason = (
            "is a number with a sign for its unit, so each amount would be a category of its own. "
            "Save the column as plain numbers, or list it in `categorical_columns`"
        )
        table.refuse(name, column.spread(text), reason, pointer)
    if not is_amount:
        if not categorical and (caution := column.number_warning()):
            advice = "If the values are codes, list the column in `categorical_columns`."
            raise InvalidInput(f"{caution} {advice}", pointer=pointer)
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
    sample = column.pick(np.arange(min(values, _ID_SAMPLE)))
    if len(set(sample)) > 0.9 * len(sample):
        raise InvalidInput(
            f"Column {quote(column.name)} looks like an id: nearly every row has a value of its "
            f"own, such as {quote(column.text_at(0))}. It says nothing of a person.",
            pointer=pointer,
            column=column.name,
        )
