"""The columns by which people are alike, or by which a subgroup is described."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.core.audits.cases import Control
from app.core.text import as_text, quote
from app.features.rates.schemas import Band, Condition, Controls, Values
from app.inputs.levels import Levels
from app.inputs.predictors import Predictor, read_predictors
from app.inputs.schemas import RowsRequest
from app.tabular.table import Table

POINTER = "/control_columns"
_AUDITED = ("prediction_column", "value_column")


def _taken(request: RowsRequest, table: Table) -> dict[str, str]:
    audited = [table.column(n).name for f in _AUDITED if (n := getattr(request, f, None))]
    return dict.fromkeys(audited, "the column that is being audited")


def read_traits(
    request: RowsRequest, table: Table, names: Sequence[str], coded: Sequence[str], pointer: str
) -> list[Predictor]:
    return read_predictors(table, names, coded, pointer, taken=_taken(request, table))


class ControlColumn(NamedTuple):
    """`labels` names each level of a column of categories."""

    name: str
    control: Control
    labels: list[str] | None

    def condition(self, row: int, table: Table) -> Condition:
        """That someone is alike in this column with the person in this row."""
        level, text = self.control.codes[row], table.column(self.name).text_at(row)
        if self.labels is not None:
            return Values(column=self.name, values=[self.labels[level]])
        assert self.control.amounts is not None
        if np.isnan(table.pick(np.array([row])).column(self.name).parse()).any():
            return Values(column=self.name, values=[text])
        return Band(
            column=self.name, min=self.control.amounts[level], max=self.control.amounts[level]
        )


def read_controls(request: RowsRequest, controls: Controls, table: Table) -> list[ControlColumn]:
    names, coded = controls.control_columns, controls.categorical_columns
    taken, columns = _taken(request, table), []
    for name, pointer, amounts in read_predictors(
        table, names, coded, POINTER, taken=taken, dates=True
    ):
        if amounts is None:
            codes, labels = table.categories(name, pointer)
            columns.append(ControlColumn(name, Control(codes), labels))
        else:
            columns.append(ControlColumn(name, Control.of(amounts), None))
    return columns


def describe_levels(column: Levels, levels: Sequence[int]) -> Condition:
    """The condition that a row has one of these levels: a run of bands, or some categories."""
    if levels[0] < (bands := len(column.bands)):
        return Band(
            column=column.name, min=column.bands[levels[0]][0], max=column.bands[levels[-1]][1]
        )
    return Values(column=column.name, values=[column.categories[k - bands] or None for k in levels])


def in_words(condition: Condition) -> str:
    if isinstance(condition, Band):
        low, high = as_text(condition.min), as_text(condition.max)
        return f"{quote(condition.column)} is {low if low == high else f'from {low} to {high}'}"
    values = ["missing" if value is None else quote(value) for value in condition.values]
    return f"{quote(condition.column)} is {' or '.join(values)}"
