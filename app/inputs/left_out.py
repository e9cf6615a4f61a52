"""Decisions and outcomes that are neither yes nor no, such as "Withdrew"."""

from collections.abc import Callable

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import yes_no_key
from app.core.types import Bools
from app.inputs.assumptions import require_favorable, require_marks
from app.inputs.schemas import OtherValues, Output, RowsRequest, left_out_values
from app.schemas.common import in_words
from app.tabular.table import Table
from app.tabular.yes_no import Coding

Say = Callable[[str], None]
"""Adds a sentence to the finding."""


def find_left_out(
    table: Table, name: str, yes: str | list[str] | None, others: OtherValues | None, pointer: str
) -> Bools:
    """Which rows hold a value that is marked to be left out. One that has no mark is refused."""
    if others is None:
        return np.zeros(table.rows, dtype=np.bool_)
    column, left_out = table.column(name, pointer), left_out_values(others)
    found = column.find([*left_out, *others, *Coding(yes).listed], yes_no_key)
    if (unmarked := (found < 0) & ~column.blank()).any():
        reason = "is not among the values that were marked as yes, no or leave out"
        reason += ". Correct the rows, or mark it too. A monitor's marks are fixed when it is made"
        table.refuse(name, column.spread(unmarked), reason, pointer)
    return column.spread((found >= 0) & (found < len(left_out)))


def undecided(output: Output, table: Table, pointer: str) -> Bools:
    name, yes = output.prediction_column or "", output.positive_prediction
    return find_left_out(table, name, yes, output.other_predictions, pointer)


def decided_rows(table: Table, request: RowsRequest, say: Say) -> Table:
    """The rows for which each of the request's outputs has a decision that is not left out."""
    gone, conditions = np.zeros(table.rows, dtype=np.bool_), dict[str, None]()
    for at, output in request.outputs().items():
        if "favorable" not in request.model_fields_set:
            require_favorable(output)
        if isinstance(yes := output.positive_prediction, list) and output.other_predictions is None:
            name = output.prediction_column or ""
            require_marks(table, name, yes, "other_predictions", f"{at}/prediction_column")
        if (own := undecided(output, table, pointer := f"{at}/other_predictions")).any():
            conditions[condition(output.prediction_column, output.other_predictions)] = None
            if (gone := gone | own).all():
                raise InvalidInput("Every row has a decision that is left out.", pointer=pointer)
    if conditions:
        say(
            f"This leaves out {gone.sum():,} of the {table.rows:,} rows, in which "
            f"{', or '.join(conditions)}."
        )
    return table.take(~gone)


def without_outcome(
    table: Table, name: str, yes: str | list[str] | None, others: OtherValues | None, say: Say
) -> Bools:
    """Which rows have an outcome that is left out. They are then like rows that have none."""
    if isinstance(yes, list) and others is None:
        require_marks(table, name, yes, "other_labels", "/label_column")
    if (found := find_left_out(table, name, yes, others, "/other_labels")).any():
        say(
            f"The outcome is left out for {found.sum():,} of {table.rows:,} rows, in which "
            f"{condition(name, others)}."
        )
    return found


def condition(column: str | None, others: OtherValues | None) -> str:
    return in_words(column or "", [*left_out_values(others)])
