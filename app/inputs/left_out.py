"""Decisions and outcomes that are neither yes nor no, such as "Withdrew"."""

from collections.abc import Callable, Mapping

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import yes_no_key
from app.core.types import Bools
from app.inputs.schemas import OtherValues, Output, left_out_values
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
        table.refuse(name, column.spread(unmarked), reason, pointer)
    return column.spread((found >= 0) & (found < len(left_out)))


def undecided(output: Output, table: Table, pointer: str) -> Bools:
    name, yes = output.prediction_column or "", output.positive_prediction
    return find_left_out(table, name, yes, output.other_predictions, pointer)


def decided_rows(table: Table, outputs: Mapping[str, Output], say: Say) -> Table:
    """The rows for which each output, by its pointer, has a decision that is not left out."""
    gone, conditions = np.zeros(table.rows, dtype=np.bool_), dict[str, None]()
    for at, output in outputs.items():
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
    if (found := find_left_out(table, name, yes, others, "/other_labels")).any():
        say(
            f"The outcome is left out for {found.sum():,} of {table.rows:,} rows, in which "
            f"{condition(name, others)}."
        )
    return found


def condition(column: str | None, others: OtherValues | None) -> str:
    return in_words(column or "", [*left_out_values(others)])
