"""The request and result of a search for a less discriminatory alternative."""

from typing import Self

from pydantic import Field, model_validator

from app.features.rules.shared.schemas.rules import Costs
from app.inputs.schemas import (
    ClassifierResult,
    Confidence,
    Count,
    Estimate,
    Favorable,
    Gaps,
    Output,
    OutputOrRule,
    WithGroups,
    WithLabels,
)
from app.schemas.common import Group, Label, Schema


class Model(OutputOrRule):
    name: Label
    """What to call it in the result."""


class ModelComparisonRequest(WithLabels, WithGroups):
    label_column: str
    """The true yes/no outcome."""
    models: list[Model] = Field(min_length=2, max_length=30)
    """The model in use, and then its alternatives."""
    favorable: Favorable = "yes"
    """Which prediction is good for the person. Impact ratios compare the share who got that one."""
    reference_group: dict[str, Label] | None = Field(default=None, max_length=10)
    """The group that every model's impact ratios divide by. By default, a model's lowest ratio is
    against the group that it favors most."""
    costs: Costs = Field(default_factory=Costs)
    """What each kind of mistake costs."""
    same_selection_rate: bool = False
    """Set each alternative score's threshold so that it selects as many as the first model."""

    def outputs(self) -> dict[str, Output]:
        return {f"/models/{k}": model for k, model in enumerate(self.models)}

    confidence: Confidence = 0.95
    """The confidence level of the intervals."""

    @model_validator(mode="after")
    def _each_decides(self) -> Self:
        for k, model in enumerate(self.models):
            if not (model.decides or (k and self.same_selection_rate)):
                other = ", or run it with `same_selection_rate=true`" if k else ""
                raise ValueError(f"the score of `models/{k}` needs `threshold`{other}")
            if model.name in [earlier.name for earlier in self.models[:k]]:
                raise ValueError(f"`models/{k}` has the name of an earlier model")
        return self

    @property
    def decided_by(self) -> Model:
        return self.models[0]

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        del unused["seed"]
        if not any(model.score_column and not model.rule_id for model in self.models[1:]):
            unused["same_selection_rate"] = "no alternative is a score"
        return unused


class VersusFirst(Schema):
    """A model's figure less the first model's, with an interval that is paired by person."""

    loss: Estimate
    """Below 0, this model's mistakes cost less. Where labels are missing unevenly, the interval
    holds whatever they are, and there is a value only if it does not depend on them."""
    min_impact_ratio: Estimate
    """Above 0, this model is less discriminatory. The interval allows for the number of
    alternatives."""


class ComparedGroup(Schema):
    group: Group
    """The group."""
    size: Count
    """The people in it."""
    impact_ratio: float | None
    """Its favorable rate over that of the result's `reference_group`. Null if that is 0."""
    change: Estimate | None
    """`impact_ratio` less the first model's, with an interval that allows for the number of groups
    and alternatives. Null for the first model, and for the reference."""


class ComparedModel(Schema):
    name: str
    """The model."""
    threshold: float | None
    """The threshold that was used on its score, if it has one."""
    loss: float | None
    """The mean cost per person. With the default costs, the share of wrong decisions. Null where
    labels are missing unevenly, since those who have one then do not stand for the others."""
    auc: float | None = None
    """The chance that its score ranks a positive nearer to yes than a negative, with ties as half.
    Null for a prediction or a rule, without both labels, and where labels are missing unevenly."""
    selection_rate: float
    """The share of everyone that it selects."""
    min_impact_ratio: float | None
    """The lowest group's favorable rate over the highest's, or over that of a reference that the
    request names, apart from `small_groups`. At most 1, and null if the rate to divide by is 0."""
    least_favored: Group | None
    """The group with that lowest rate."""
    groups: list[ComparedGroup] = Field(default=[])
    """Every group, however small."""
    gaps: Gaps
    """Each criterion's gap."""
    versus_first: VersusFirst | None
    """Null for the first model."""
    dominated: bool
    """Whether, on these rows, another model is as good in both loss and lowest impact ratio, and
    better in one. This does not allow for chance."""


class ModelComparisonResult(ClassifierResult):
    models: list[ComparedModel]
    """In the order of the request."""
    reference_group: Group | None = None
    """The group that the request names, or else the large one that the first model favors most."""
    small_groups: list[Group] = Field(default=[])
    """The groups that are too small to set a lowest impact ratio."""
