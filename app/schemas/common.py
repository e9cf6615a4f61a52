"""The pieces that every request and result shares."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    GetPydanticSchema,
    Tag,
    model_validator,
)
from pydantic_core import core_schema

from app.core import text
from app.core.warnings import Code, Severity


class Schema(BaseModel):
    """Refuses unknown fields, NaN and infinity. A field's docstring is its description."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        # A process uses few of the schemas, and starts sooner without building the rest.
        defer_build=True,
        json_schema_serialization_defaults_required=True,
    )


def _scalar(*, nullable: bool) -> GetPydanticSchema:
    """Any JSON scalar as it was written, with one error in place of one per type."""
    union = core_schema.union_schema(
        [
            core_schema.str_schema(strict=True),
            core_schema.bool_schema(strict=True),
            core_schema.int_schema(strict=True),
            core_schema.float_schema(strict=True, allow_inf_nan=False),
        ],
        mode="left_to_right",
        custom_error_type="scalar_type",
        custom_error_message="It must be text, a finite number, true or false",
    )
    schema = core_schema.nullable_schema(union) if nullable else union
    return GetPydanticSchema(lambda _source, _handler: schema)


def _label(cell: Any) -> str:
    if label := text.as_text(cell):
        return label
    raise ValueError("it is empty")


Cell = Annotated[text.Cell, _scalar(nullable=True)]
"""One value of inline data."""

Label = Annotated[str, _scalar(nullable=False), AfterValidator(_label)]
"""An id or a category in a request. It becomes text, so that 7 and "7" name the same one."""

Labels = Annotated[
    Annotated[list[Label], Field(min_length=1, max_length=1_000), Tag("list")]
    | Annotated[Label, Tag("value")],
    Discriminator(lambda value: "list" if isinstance(value, list) else "value"),
]
"""One value or a list of them. It is tagged so that a bad entry gives one error, and not two."""

CarryColumns = Annotated[list[str], Field(max_length=20)]
Carried = dict[str, str | None]
"""A person's cells in the request's `carry_columns`, as they were written."""

Group = dict[str, str]
"""A group in a result: one entry per group column."""

Id = Annotated[str, Field(min_length=1, max_length=64)]
"""The id of something stored. Fields named dataset_id, job_id or outcome_model_id, and fields that
name columns (column, *_column, *_columns), are checked before a job is queued."""

MAX_NAME = 200
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]


class NumberRange(Schema):
    """The numbers from `min` to `max`, with both ends included."""

    min: float | None = None
    """The lowest. Without it there is no lower end."""
    max: float | None = None
    """The highest. Without it there is no upper end."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give `min`, `max` or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(
                f"`min` is {text.as_text(self.min)}, which is above `max`, {text.as_text(self.max)}"
            )
        return self

    def __str__(self) -> str:
        low, high = text.as_text(self.min), text.as_text(self.max)
        if low and high:
            return low if low == high else f"from {low} to {high}"
        return f"at least {low}" if low else f"at most {high}"


Wanted = Annotated[
    Annotated[list[Label | None], Field(min_length=1), Tag("list")]
    | Annotated[NumberRange, Tag("range")],
    Discriminator(lambda value: "range" if isinstance(value, dict | NumberRange) else "list"),
]
"""What a column must hold: one of some values, where null is the missing one, or a range."""


def in_words(column: str, wanted: list[str | None] | NumberRange) -> str:
    """A condition, as in: "age" is from 18 to 29."""
    if isinstance(wanted, NumberRange):
        return f"{text.quote(column)} is {wanted}"
    values = ("empty" if value is None else text.quote(value) for value in wanted)
    return f"{text.quote(column)} is {text.first_few(values, 8, ' or ', of=len(wanted))}"


class Data(Schema):
    """A stored dataset, inline columns or inline rows: exactly one of the three."""

    dataset_id: Id | None = None
    """The id that an upload returned."""
    columns: dict[str, list[Cell]] | None = None
    """Inline data, as one list of values per column."""
    rows: list[dict[str, Cell]] | None = None
    """Inline data, as one object per row. An absent key is a missing value."""
    where: dict[str, Wanted] | None = None
    """Keep only rows that have, in every named column, one of the listed values (null is the
    missing one) or a number in the range."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.dataset_id is None) + (self.columns is None) + (self.rows is None) != 2:
            raise ValueError("give exactly one of `dataset_id`, columns and rows")
        return self


NOTHING_RANDOM = "nothing in this job is random"


class JobRequest(Schema):
    name: Name | None = None
    """What to call the job in lists, its report and its downloads. A rule or a model that the job
    makes takes this name too."""
    seed: int = Field(default=0, ge=0, lt=2**53)
    """Seeds whatever is random, so that the same request gives the same numbers."""

    def without_effect(self) -> dict[str, str]:
        """The fields that cannot change this request's result, each with the reason.

        A job warns of those that were given a value other than their default.
        """
        return {}


def _severity(notice: dict[str, Any]) -> Severity:
    """A stored warning may have a code that is no longer given."""
    return next((code.severity for code in Code if code == notice.get("code")), "caution")


class Notice(Schema):
    """Something that a reader should know before relying on a result."""

    code: str
    """A stable name, for programs."""
    severity: Severity = Field(default_factory=_severity)
    """A caution bears on the finding, and a note does not."""
    message: str
    """The warning in plain words."""

    @classmethod
    def of(cls, code: Code, message: str) -> Self:
        return cls(code=code.value, message=message)


MOST_HEADLINE_WORDS = 35


class Caution(str):
    """A note without which a reader could take the headline wrongly."""


class Finding(Schema):
    """What a result says, in the words that its report, the terminal and a dossier show."""

    headline: str
    """One sentence."""
    notes: list[str]
    """What supports and qualifies it."""
    cautions: int = 0
    """How many of the first notes must be read with the headline."""

    @classmethod
    def of(cls, headline: str, notes: list[str]) -> Self:
        """With the notes that are a `Caution` first."""
        cautions: list[str] = [note for note in notes if isinstance(note, Caution)]
        others = [note for note in notes if not isinstance(note, Caution)]
        return cls(headline=headline, notes=cautions + others, cautions=len(cautions))


class Provenance(Schema):
    """What a result was computed from."""

    data_sha256: str
    """SHA-256 of the uploaded file, or of inline `rows` or `columns` as canonical JSON. Without
    `data` it is `request_sha256`."""
    request_sha256: str
    """SHA-256 of the request, with the content and reading options of what it names in place of
    their ids. The same file and request give the same hash on any service."""
    seed: int
    """The seed that was used."""
    version: str
    """The version of Evenhand."""


class Result(Schema):
    finding: Finding | None = None
    """The conclusion. Results that were stored before version 0.3.0 have none."""
    warnings: list[Notice]
    """What to know before relying on this result."""
    provenance: Provenance
    """What it was computed from."""
