"""What a search for the best policy is asked."""

from typing import Annotated, Literal

from pydantic import Field

from app.features.selection.shared.schemas.constraints import Constraints

Family = Literal["set", "linear", "softmax", "threshold"]


FeatureColumns = Annotated[list[str], Field(min_length=1, max_length=100)]


Seconds = Annotated[float, Field(gt=0, le=1e6)]


def check_family(
    family: Family | None, features: list[str] | None, constraints: Constraints | None
) -> None:
    """For validators: what the threshold family needs, and what it refuses."""
    if (family == "threshold") != (features is not None):
        raise ValueError("only a formula takes `feature_columns`, and it needs them")
    if family == "threshold" and constraints and (constraints.include or constraints.exclude):
        raise ValueError(
            "a formula sees only columns, so it cannot take or rule out people by name"
        )
