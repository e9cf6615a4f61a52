"""What the examples of several kinds share."""

from typing import Any

FOUR_PEOPLE: dict[str, Any] = {
    "candidates": ["A", "B", "C", "D"],
    "utility": {
        "kind": "table",
        "sets": [
            {"members": ["A", "B"], "value": 1},
            {"members": ["A", "C"], "value": 0.5},
            {"members": ["C", "D"], "value": 0.5},
        ],
    },
}
