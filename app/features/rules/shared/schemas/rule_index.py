"""The part of a blind rule's document that turns a score and features into one number."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from app.core.text import fold, quote_all
from app.schemas.common import Label, Schema

MOST_CLASSES = 150
MOST_FEATURES = 100

# Within these, no sum of effects or difference of knots overflows.
Effect = Annotated[float, Field(ge=-1e6, le=1e6)]
Knots = Annotated[list[Annotated[float, Field(ge=-1e100, le=1e100)]], Field(min_length=1)]
Effects = Annotated[list[list[Effect]], Field(min_length=1, max_length=1_000)]


class IndexClass(Schema):
    """People of one group with one label."""

    group: dict[str, Label]
    """Their group. Decisions do not depend on it."""
    label: bool | None
    """Their label, or null for those without one. Decisions do not depend on it."""
    intercept: Effect
    """The class's log odds before any effect is added."""
    value: Effect
    """What the index would be for someone who is sure to be in the class."""


def _check_rows(effects: list[list[float]], keys: list[str] | list[float], name: str) -> None:
    if len(effects) != len(keys):
        raise ValueError(f"effects has {len(effects)} rows, and needs one for each of the {name}")


def _check_knots(knots: list[float], effects: list[list[float]]) -> None:
    _check_rows(effects, knots, "knots")
    for position, (low, high) in enumerate(pairwise(knots), start=1):
        if low >= high:
            raise ValueError(f"knots must rise, but knot {position} is {high} after {low}")


class ScoreTerm(Schema):
    """What the score, or the prediction as 0 or 1, adds to each class's log odds."""

    knots: Knots
    """Ascending scores. Effects are linear between two of them, and level beyond the ends."""
    effects: Effects
    """One row per knot, with one number per class."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        _check_knots(self.knots, self.effects)
        return self


class FeatureTerm(Schema):
    """What a feature adds to each class's log odds."""

    column: str
    """The column that holds it."""
    knots: Knots | None = None
    """For numbers: ascending values. Effects are linear between two, and level beyond the ends."""
    categories: list[Label] | None = None
    """For text: the values that the rule knows. Any other is refused."""
    effects: Effects
    """One row per knot or category, with one number per class."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.knots is not None and self.categories is None:
            _check_knots(self.knots, self.effects)
        elif self.categories is not None and self.knots is None:
            _check_rows(self.effects, self.categories, "categories")
            if len(set(map(fold, self.categories))) < len(self.categories):
                raise ValueError(f"the categories {quote_all(self.categories)} hold one twice")
        else:
            raise ValueError("give exactly one of knots and categories")
        return self


class RuleIndex(Schema):
    """A person's index is the sum over the classes of value × their chance of being in it."""

    classes: list[IndexClass] = Field(min_length=1, max_length=MOST_CLASSES)
    """The chances are the softmax of these classes' log odds."""
    score: ScoreTerm
    """The effects of the rule's score or prediction column."""
    features: list[FeatureTerm] = Field(min_length=1, max_length=MOST_FEATURES)
    """The effects of each further column."""

    @model_validator(mode="after")
    def _an_effect_per_class(self) -> Self:
        terms = {f"features/{k}": term.effects for k, term in enumerate(self.features)}
        for name, effects in {"score": self.score.effects, **terms}.items():
            if any(len(row) != len(self.classes) for row in effects):
                count = len(self.classes)
                raise ValueError(f"each row of {name}/effects needs {count} numbers, one per class")
        return self
