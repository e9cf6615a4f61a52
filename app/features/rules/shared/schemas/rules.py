"""The rule document, and the decisions made from it. docs/rule-format.md is its specification."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from app.core.text import fold, quote_all
from app.features.rules.shared.schemas.rule_index import RuleIndex
from app.schemas.common import Carried, CarryColumns, Data, Id, Label, Notice, Schema

FORMAT_VERSION = 2
MOST_UNKNOWN_VALUES = 100
FORMAT_2_FIELDS = (
    "positive_predictions",
    "negative_predictions",
    "unknown_values",
    "unknown_steps",
    "name",
    "favorable",
    "steps",
    "index",
)

CriterionName = Literal[
    "none",
    "equalized_odds",
    "equal_opportunity",
    "predictive_equality",
    "demographic_parity",
    "predictive_parity",
    "test_fairness",
]
Share = Annotated[float, Field(ge=0, le=1)]


class Costs(Schema):
    """What each kind of mistake costs. Only their ratio shapes the rule."""

    false_positive: float = Field(default=1, ge=0, le=1e12)
    """The cost of selecting someone whose label is no."""
    false_negative: float = Field(default=1, ge=0, le=1e12)
    """The cost of not selecting someone whose label is yes."""

    @model_validator(mode="after")
    def _some_cost(self) -> Self:
        if max(self.false_positive, self.false_negative) < 1e-12:
            raise ValueError("at least one of the costs must be a trillionth or more")
        return self


class Step(Schema):
    """A range of scores that runs up to the next step's `at_least`, and their probability."""

    at_least: float | None
    """The lowest score of the step; null in the first. A prediction scores 0 for no, 1 for yes."""
    probability: Share
    """The chance of the decision 1."""


def _ascending(steps: list[Step]) -> list[Step]:
    if steps[0].at_least is not None:
        raise ValueError("the first step takes every low score, so its at_least must be null")
    thresholds = [step.at_least for step in steps[1:] if step.at_least is not None]
    if len(thresholds) < len(steps) - 1:
        raise ValueError("only the first step's at_least may be null")
    for position, (low, high) in enumerate(pairwise(thresholds), start=2):
        if low >= high:
            raise ValueError(f"at_least must rise, but step {position} has {high} after {low}")
    return steps


StepList = Annotated[list[Step], Field(min_length=1, max_length=1_000), AfterValidator(_ascending)]


class GroupSteps(Schema):
    group: dict[str, Label]
    """One value per group column."""
    steps: StepList
    """In ascending order of score."""


def _since_format_2(**limits: Any) -> Any:
    """A field that is left out where it is null, since readers of format 1 refuse it."""
    return Field(default=None, exclude_if=lambda value: value is None, **limits)


class Rule(Schema):
    """Everything that is needed to make a rule's decisions, here or in another program."""

    id: Id | None = None
    """Its id in this service. An import ignores it and assigns a new one."""
    format_version: int = Field(ge=1, le=FORMAT_VERSION)
    """The version of this document's format."""
    name: str | None = _since_format_2(min_length=1, max_length=200)
    """What people call it: the name of the fit that made it. Decisions do not depend on it."""
    favorable: Literal["no"] | None = _since_format_2()
    """Present where the decision 1 is bad for the person. An audit of the rule follows it."""
    criterion: CriterionName
    """What it was fitted for. Decisions do not depend on it."""
    tolerance: Share
    """The gap that the fit allowed. Decisions do not depend on it."""
    costs: Costs
    """The costs that the fit minimized. Decisions do not depend on them."""
    score_column: str | None = None
    """The column of scores. Exactly one of this and `prediction_column` is set."""
    prediction_column: str | None = None
    """The column of yes/no predictions."""
    positive_prediction: Label | None = None
    """The prediction that means yes, where it is not 1, true or yes."""
    negative_prediction: Label | None = None
    """The prediction that then means no. Any third value is refused."""
    positive_predictions: list[Label] | None = _since_format_2(min_length=1, max_length=1_000)
    """In place of `positive_prediction`: the predictions that mean yes. Any other means no."""
    negative_predictions: list[Label] | None = _since_format_2(max_length=1_000)
    """The other predictions that the fit saw. One that is in neither list gives a warning."""
    group_columns: list[str] = Field(max_length=10)
    """The columns whose values say which group's steps apply. Empty in a blind rule."""
    salt: str = Field(pattern="^[0-9a-f]{64}$")
    """The key of the draws: 32 bytes in hexadecimal. Whoever has it can find a lucky id."""
    groups: list[GroupSteps]
    """Each group's step function from score to probability. Empty in a blind rule."""
    unknown_values: list[Label | None] | None = _since_format_2(
        min_length=1, max_length=MOST_UNKNOWN_VALUES
    )
    """Group values that mean "not known". Null stands for an empty cell."""
    unknown_steps: StepList | None = _since_format_2()
    """The steps for a person who has one of `unknown_values` in any group column."""
    steps: StepList | None = _since_format_2()
    """Everyone's step function, in a rule that is blind to the group."""
    index: RuleIndex | None = _since_format_2()
    """In a blind rule with features: the number that `steps` apply to, in place of the score."""

    @property
    def output_column(self) -> str:
        return self.score_column or self.prediction_column or ""

    @property
    def feature_columns(self) -> list[str]:
        return [] if self.index is None else [term.column for term in self.index.features]

    @property
    def draws(self) -> bool:
        """Whether it leaves anyone's decision to chance."""
        lists = [*(entry.steps for entry in self.groups), self.unknown_steps, self.steps]
        return any(0 < step.probability < 1 for steps in lists for step in steps or ())

    @model_validator(mode="after")
    def _blind_or_by_group(self) -> Self:
        if self.steps is not None and (self.groups or self.group_columns or self.unknown_values):
            raise ValueError("a rule with steps has no groups, group_columns or unknown_values")
        if self.index is not None and self.steps is None:
            raise ValueError("index needs steps")
        return self

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if (self.score_column is None) == (self.prediction_column is None):
            raise ValueError("give exactly one of prediction_column and score_column")
        if self.positive_prediction is not None and self.prediction_column is None:
            raise ValueError("positive_prediction needs prediction_column")
        if self.negative_prediction is not None and self.positive_prediction is None:
            raise ValueError("negative_prediction needs positive_prediction")
        return self

    @model_validator(mode="after")
    def _fits_its_format(self) -> Self:
        for name in FORMAT_2_FIELDS:
            if self.format_version < 2 and getattr(self, name) is not None:
                raise ValueError(f"{name} needs format_version 2")
        if self.positive_predictions and (self.positive_prediction or not self.prediction_column):
            raise ValueError("positive_predictions needs prediction_column alone")
        if self.negative_predictions is not None and self.positive_predictions is None:
            raise ValueError("negative_predictions needs positive_predictions")
        if (self.unknown_values is None) != (self.unknown_steps is None):
            raise ValueError("give both of unknown_values and unknown_steps, or neither")
        return self

    @model_validator(mode="after")
    def _distinct_groups(self) -> Self:
        columns = self.group_columns
        if len(set(columns)) < len(columns):
            raise ValueError(f"group_columns {quote_all(columns)} name a column twice")
        first: dict[tuple[str, ...], int] = {}
        for position, entry in enumerate(self.groups):
            if entry.group.keys() != set(columns):
                raise ValueError(f"groups/{position} must have the columns {quote_all(columns)}")
            # Format 1 lets "1" and "1.0" be two groups, so only case is ignored here.
            earlier = first.setdefault(tuple(fold(entry.group[c]) for c in columns), position)
            if earlier != position:
                raise ValueError(f"groups/{position} is the same group as groups/{earlier}")
        return self


class DecisionsRequest(Schema):
    data: Data
    """The people, with the rule's score or prediction column, and its group or feature columns."""
    id_column: str | None = None
    """Each person's lasting id. It fixes their draw, so that they always get the same answer. A
    rule that leaves nothing to chance needs none, unless a monitor records its decisions."""
    monitor_id: Id | None = None
    """A monitor that records these decisions. The data must then have its group columns too."""
    carry_columns: CarryColumns = Field(default=[])
    """Columns such as a name, to give back beside each id. They decide nothing."""


class Decision(Schema):
    id: str
    """The person's id, or without `id_column` the number of their row, from 1."""
    carried: Carried | None = None
    """Their cells in `carry_columns`. Absent without any."""
    probability: float
    """The chance of a 1 that the rule gives this person."""
    decision: Literal[0, 1]
    """1 to select this person, 0 not to."""
    step: int
    """The step that applied: its position, from 0, in the steps that the person falls under."""


class Decisions(Schema):
    warnings: list[Notice]
    """What to know before relying on these decisions."""
    decisions: list[Decision]
    """One per row, in row order."""
