"""The ids under which `FairClassifier` draws for the rows that its rule leaves to chance."""

from collections import Counter
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_consistent_length

from evenhand import offline
from evenhand.errors import warn
from evenhand.folds import Rows
from evenhand.frames import Frame
from evenhand.values import as_text, cells

_MOST_COMPARED = 5_000


def given(X: Any, ids: Any, rows: Rows) -> list[str]:
    check_consistent_length(X, ids)
    everyone = offline.texts(Frame({"ids": ids}), "ids")
    if len(set(names := [everyone[row] for row in rows])) < len(rows):
        message = "Rows that repeat an id share its draw. Give each person their own."
        warn([{"code": "repeated_ids", "message": message}])
    return names


def all_differ(X: Any, groups: dict[str, Any]) -> bool:
    """Whether no two rows are equal. Of many rows, a sample is compared."""
    count = len(next(iter(groups.values())))
    rows = np.random.default_rng(0).permutation(count)[:_MOST_COMPARED]
    return all(name.endswith(" 1") for name in from_values(X, groups, rows))


def from_values(X: Any, groups: dict[str, Any], rows: Rows) -> list[str]:
    """For each row: its values, its group, and how many equal rows came before it."""
    if not len(rows):
        return []
    part, seen, names = _safe_indexing(X, rows), Counter[str](), []
    if hasattr(part, "tolil"):
        values = [
            [*row, *data] for row, data in zip(part.tolil().rows, part.tolil().data, strict=True)
        ]
    else:
        values = np.asarray(part, dtype=object).reshape(len(rows), -1).tolist()
    columns = [offline.texts(Frame(groups), name, complete=False) for name in groups]
    for row, own in zip(rows, values, strict=True):
        name = repr([*map(as_text, cells(own)), *(column[row] for column in columns)])
        seen[name] += 1
        names.append(f"{name} {seen[name]}")
    return names
