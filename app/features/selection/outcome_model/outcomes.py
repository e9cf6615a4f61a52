"""The outcomes of a past cohort: amounts, or yes and no."""

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.outcome_model import (
    FOLDS,
)
from app.core.text import quote, yes_no_key
from app.core.types import Bools, Floats
from app.core.warnings import Code
from app.features.selection.outcome_model.schemas import (
    OutcomeModelRequest,
    YesNoOutcome,
)
from app.features.selection.shared.population import distinct_columns
from app.inputs.left_out import without_outcome
from app.services.context import Context
from app.tabular.column import Column, holds_words
from app.tabular.table import Table
from app.tabular.yes_no import MOST_VALUES, Coding, read_yes_no


def read_outcomes(
    table: Table, request: OutcomeModelRequest, context: Context
) -> tuple[dict[str, Floats], dict[str, YesNoOutcome]]:
    """Each outcome by name, with NaN where it is missing, and how those of yes or no were read."""
    names = distinct_columns(table, request.outcome_columns, "/outcome_columns")
    worded = [name for name in names if holds_words(table.column(name))]
    label = request.positive_label
    positive = [label] if isinstance(label, str) else label
    outcomes, codings = {}, {}
    for j, name in enumerate(names):
        pointer, known = f"/outcome_columns/{j}", ~table.missing(name)
        yes, empty = positive if name in (worded or names) else None, int((~known).sum())
        if yes and not _is_plain(table.take(known).column(name)):
            known &= ~without_outcome(table, name, yes, request.other_labels, context.say)
        if (count := int(known.sum())) < FOLDS:
            raise InvalidInput(
                f"Column {quote(name)} has a value in {count} rows. "
                f"Testing a model needs at least {FOLDS}.",
                pointer=pointer,
            )
        if empty:
            context.warn(
                Code.DROPPED_ROWS,
                f"Outcome {quote(name)} is missing in {empty:,} of {table.rows:,} "
                "rows, which were left out. The model describes those whose outcome "
                "was observed.",
            )
        outcomes[name], given = np.full(table.rows, np.nan), table.take(known)
        if yes or name in worded or np.isin(given.column(name).parse(), (0, 1)).all():
            outcomes[name][known], codings[name] = _yes_or_no(given, name, yes)
        else:
            outcomes[name][known] = amounts = given.numbers(name, pointer)
            if (negative := amounts < 0).any():
                given.refuse(name, negative, "is negative, and outcomes are 0 or more", pointer)
    return outcomes, codings


def _is_plain(column: Column) -> bool:
    return all(isinstance(yes_no_key(value), bool) for value in column.distinct(MOST_VALUES))


def _yes_or_no(table: Table, name: str, yes: list[str] | None) -> tuple[Bools, YesNoOutcome]:
    if _is_plain(table.column(name)):
        # The label may be meant for another outcome.
        yes = [value for value in yes or () if isinstance(yes_no_key(value), bool)] or None
    advice = "Say in `positive_label` which of its values are the good outcome."
    is_yes, no = read_yes_no(table, name, "/positive_label", Coding(yes), advice=advice)
    if yes and not is_yes.any():
        raise InvalidInput(table.no_row_has(name, yes), pointer="/positive_label")
    return is_yes, YesNoOutcome(outcome=name, yes=Coding(yes).listed, no=no)
