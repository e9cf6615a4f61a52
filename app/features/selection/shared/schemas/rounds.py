"""What one round of offers hands on to the next."""

from typing import Any, Literal

from pydantic import Field

from app.features.selection.shared.schemas.lotteries import Merit
from app.schemas.common import Schema


class Terms(Schema):
    """With the constraints, all that later jobs need of the earlier rounds."""

    first_offers: Literal["optimization", "ranking", "list", "draw"] = "list"
    """How the first offers were made."""
    ranking_column: str | None = None
    """The column of that ranking."""
    by_lot: bool = False
    """Whether free places are drawn by lot, and not given on merit."""
    merit: Merit | None = None
    """The columns that the chances of such a draw follow. Without them, chances are equal."""
    copied: bool = False
    """Whether the first draw's chances came in its request, without the rules that led to them."""
    draws: list[dict[str, float]] = Field(default=[])
    """For each draw so far, the chances above 0 of those who held no offer before it."""
    places: int | None = None
    """How many offers were made at first. Null where an optimization chose the number."""
    seed: int = 0
    """The seed of the lot that breaks ties."""
    tied: list[str] = Field(default=[])
    """Everyone among whom that lot has decided, in any round."""
    settled: list[str] = Field(default=[])
    """Those whose offers already stood when places were last refilled."""
    group_columns: list[str] = Field(default=[])
    """The columns of the groups that parity compares."""
    data: dict[str, Any] | None = None
    """Where the constraints' columns were read, if this job's own `data` lacks them."""
    id_column: str | None = None
    """The column of ids there."""
