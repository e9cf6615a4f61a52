"""A table with one quota in each row, as panels' organizers keep them."""

from typing import Any

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import fold, quote_all
from app.features.selection.shared.schemas.constraints import Constraints, Quota
from app.services.context import Context
from app.tabular.table import Table

POINTER = "/constraints/quota_table"
_HEADINGS = (("feature", "value"), ("category", "feature"))
"""The two usual ways to head the column's name and its value."""
_BOUNDS = ("min", "max", "min_flex", "max_flex")
_MOST_PEOPLE = 1e15


class TableQuota(Quota):
    """Its row is for messages, and is not stored."""

    row: int


def with_table_quotas(spec: Constraints | None, context: Context) -> Constraints:
    """The constraints, with the rows of `quota_table` after their `quotas`. They need no file."""
    if spec is None or spec.quota_table is None:
        return spec or Constraints()
    try:
        quotas = _read(context.table(spec.quota_table, POINTER))
    except InvalidInput as error:
        detail = f"In `quota_table`: {error.detail}"
        raise InvalidInput(detail, pointer=POINTER, **error.members) from None
    return spec.model_copy(update={"quotas": [*spec.quotas, *quotas], "quota_table": None})


def _read(table: Table) -> list[TableQuota]:
    names = {fold(name.strip()): name for name in table.names}
    fitting = [pair for pair in _HEADINGS if {*pair, "min", "max"} <= names.keys()]
    if len(fitting) != 1:
        raise InvalidInput(
            'The headings must have either "feature", "value", "min" and "max", or "category", '
            f'"feature", "min" and "max". They are {quote_all(table.names)}.'
        )
    columns, values = (table.texts(names[heading]) for heading in fitting[0])
    bounds = {key: _counts(table, names[key]) for key in _BOUNDS if key in names}
    quotas = []
    for k, row in enumerate(table.row_numbers().tolist()):
        given: dict[str, Any] = {
            key: cells[k] for key, cells in bounds.items() if cells[k] is not None
        }
        quota = TableQuota.model_construct(
            None, column=columns[k], value=values[k], row=row, **given
        )
        if fault := quota.fault():
            raise InvalidInput(f"Row {row}: {fault}.", row=row)
        quotas.append(quota)
    return quotas


def _counts(table: Table, name: str) -> list[float | None]:
    """An empty cell sets no bound."""
    filled, counts = ~table.missing(name), np.zeros(table.rows)
    if filled.any():
        counts[filled] = table.take(filled).numbers(name)
    if (wrong := (counts < 0) | (counts > _MOST_PEOPLE) | (counts % 1 > 0)).any():
        table.refuse(name, wrong, "is not a whole number of people")
    return [count if given else None for count, given in zip(counts.tolist(), filled, strict=True)]
