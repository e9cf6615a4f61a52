"""What the examples of fits and frontiers share."""

from typing import Any

EXAMPLE: dict[str, Any] = {
    "data": {
        "columns": {
            "gender": ["F"] * 8 + ["M"] * 8,
            "score": [0.2, 0.4, 0.6, 0.8] * 4,
            "repaid": ([1] * 4 + [0] * 4) * 2,
            "people": [20, 45, 60, 50, 90, 55, 25, 5, 10, 30, 70, 110, 50, 45, 35, 15],
        }
    },
    "label_column": "repaid",
    "score_column": "score",
    "group_columns": ["gender"],
    "weight_column": "people",
    "criterion": "equalized_odds",
}
