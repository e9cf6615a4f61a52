"""From ratings to the request for a selection or a lottery."""

from typing import Any

from evenhand.errors import invalid
from evenhand.results import RatingsResult


def on_merits(ratings: RatingsResult, fields: dict[str, Any]) -> dict[str, Any]:
    """`fields`, about the table of merits. Without a size, they fill the ratings' `places`."""
    constraints = dict(fields.get("constraints") or {})
    if places := ratings.places:
        constraints.setdefault("size", {"min": places, "max": places})
    if not constraints.keys() & {"size", "budget"}:
        raise invalid("Say how many to select: give `places` to `rate`, or a `size` here.")
    start = {
        "data": {"dataset_id": ratings.dataset_id},
        "id_column": ratings.id_column,
        "carry_columns": list(ratings.to_dict()["candidates"][0]["carried"] or ()),
    }
    return start | fields | {"constraints": constraints}
