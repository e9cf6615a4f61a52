"""The decisions to audit: those of a column, or those that a stored rule makes for the rows."""

from collections.abc import Sequence
from typing import Protocol

import polars as pl

from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.types import Bools, Floats
from app.features.rules.shared.decider import load_decider
from app.features.rules.shared.fitted_scale import refuse_other_unit
from app.inputs.rows import RequiredColumn, required
from app.inputs.sample import Sample, read_sample
from app.inputs.schemas import Favorable, OutputOrRule, RowsRequest, WithLabels, WithOutput
from app.services.context import Context, referred_to
from app.tabular.table import Table


class _WithFavorable(Protocol):
    favorable: Favorable

    @property
    def model_fields_set(self) -> set[str]: ...


class StoredRule:
    """The rule of an output that has a `rule_id`. `pointer` is that of the output."""

    def __init__(self, output: OutputOrRule, context: Context, pointer: str = "") -> None:
        self._output, self._pointer = output, f"{pointer}/rule_id"
        with referred_to(self._pointer):
            self._decider = load_decider(context, output.rule_id or "")
        self.output_column = self._decider.columns[0]

    def pass_on_favorable(self, request: _WithFavorable) -> None:
        """Where the request does not say which decision is good, the rule's word holds."""
        if self._decider.favorable and "favorable" not in request.model_fields_set:
            request.favorable = self._decider.favorable

    def needed(self, request: RowsRequest) -> list[RequiredColumn]:
        """The columns in which a gap drops a row. Otherwise the rule itself judges a gap."""
        columns = [*self._decider.columns, self._output.id_column] * (request.missing == "drop")
        return [each for name in columns for each in required(request, {self._pointer: name})]

    def decide(self, table: Table) -> Bools | Floats:
        """Each row's decision or, without ids, its chance of a yes."""
        own = [table.column(name, self._pointer).name for name in self._decider.columns]
        if (score := self._output.score_column) and table.column(score).name not in own:
            raise InvalidInput(
                f"The rule reads {quote(own[0])}, but `score_column` is {quote(score)}.",
                pointer=self._pointer,
            )
        if self._output.id_column is None:
            return self._decider.chances(table)
        parts = self._decider.decide_table(table, self._output.id_column)
        return pl.concat(part["decision"] for part in parts).cast(pl.Boolean).to_numpy()


def read_decisions(
    request: WithLabels, context: Context, also_needed: Sequence[RequiredColumn]
) -> Sample:
    if not (isinstance(request, OutputOrRule) and request.rule_id):
        return read_sample(request, context, also_needed)
    rule = StoredRule(request, context)
    assert isinstance(request, WithOutput)
    rule.pass_on_favorable(request)
    sample = read_sample(request, context, [*also_needed, *rule.needed(request)])
    decisions = rule.decide(sample.table)
    if getattr(request, "limits", None):
        column = rule.output_column
        refuse_other_unit(context, request.rule_id, sample.table, column, sample.frequencies)
    return sample.decided(decisions)
