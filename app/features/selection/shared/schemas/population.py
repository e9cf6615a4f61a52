"""Who is being chosen from."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from app.schemas.common import CarryColumns, Data, JobRequest, Label

Number = Annotated[float, Field(ge=-1e100, le=1e100)]
"""Bounded like a number in the data, so that sums and products cannot overflow."""

Probability = Annotated[float, Field(ge=0, le=1)]
Columns = Annotated[list[str], Field(min_length=1, max_length=1000)]


class PopulationRequest(JobRequest):
    """The start of every request that chooses among candidates."""

    candidates: Annotated[list[Label], Field(min_length=1)] | None = None
    """The candidates' ids, where nothing else is known of them. Give this or `data`."""
    data: Data | None = None
    """One row per candidate. Lists with one entry per candidate follow the order of its rows."""
    id_column: str | None = None
    """The column of ids. Without it, a candidate's id is their row number, from 1."""
    group_columns: list[str] = Field(default=[], max_length=20)
    """Columns that define groups. Several mean their intersections."""

    carry_columns: CarryColumns = Field(default=[])
    """Columns such as a name, to show beside each id. They decide nothing."""

    @model_validator(mode="after")
    def _one_population(self) -> Self:
        require_one(candidates=self.candidates, data=self.data)
        if self.data is None and (self.id_column is not None or self.group_columns):
            raise ValueError("`id_column` and `group_columns` need `data` in place of `candidates`")
        if self.data is None and self.carry_columns:
            raise ValueError("`carry_columns` needs `data` in place of `candidates`")
        return self


def require_one(**fields: object) -> None:
    """For validators: exactly one of these fields must be set."""
    if sum(value is not None for value in fields.values()) != 1:
        raise ValueError(f"give exactly one of `{'` and `'.join(fields)}`")
