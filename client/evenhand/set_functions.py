"""A Python function as a utility: it is called on every set, and the service gets the values."""

import math
from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat, TypeAlias

from tqdm import tqdm

from evenhand.errors import invalid
from evenhand.jobs import shows_progress

SetFunction: TypeAlias = Callable[[frozenset[Any]], SupportsFloat]

MOST_CANDIDATES = 20


def tabulate(function: SetFunction, ids: Sequence[Any], progress: bool | None) -> dict[str, Any]:
    """A `table` utility. Bit i of a value's position says whether `ids[i]` is in its set."""
    if len(ids) > MOST_CANDIDATES:
        raise invalid(
            f"A function is called on every set, so it serves up to {MOST_CANDIDATES} candidates, "
            f"not {len(ids):,}. Shortlist them first, or use one of the built-in utilities."
        )
    firsts, lasts = _subsets(ids[: len(ids) // 2]), _subsets(ids[len(ids) // 2 :])
    with tqdm(
        (first | last for last in lasts for first in firsts),
        desc="utility",
        total=2 ** len(ids),
        unit=" sets",
        leave=False,
        disable=not shows_progress(progress),
    ) as sets:
        return {"kind": "table", "values": [_value(function, members) for members in sets]}


def _subsets(ids: Sequence[Any]) -> list[frozenset[Any]]:
    subsets = [frozenset[Any]()]
    for id_ in ids:
        subsets += [subset | {id_} for subset in subsets]
    return subsets


def _value(function: SetFunction, members: frozenset[Any]) -> float:
    try:
        value = function(members)
    except Exception as error:
        error.add_note(f"The utility was called with {set(members) or 'the empty set'}.")
        raise
    if not (hasattr(value, "__float__") and math.isfinite(value)):
        where = set(members) or "the empty set"
        raise invalid(f"The utility gave {value!r} for {where}, and must give a finite number.")
    return float(value)
