"""Deciding from a rule's document with no service, as docs/rule-format.md specifies.

It covers the rules that `FairClassifier` fits: those on a score, by group or blind.
"""

import hmac
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.errors import invalid
from evenhand.frames import Frame, as_text, cells

Floats = NDArray[np.float64]

_match_whole = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+").fullmatch


def chances(rule: Mapping[str, Any], people: Frame) -> Floats:
    """Each person's chance of the decision 1."""
    scores = _numbers(people, rule["score_column"])
    if "index" in rule:
        scores = _index(rule["index"], scores, people)
    if "steps" in rule:
        return _step_function(rule["steps"], scores)
    names, groups = rule["group_columns"], [entry["group"] for entry in rule["groups"]]
    known = [[group[name] for group in groups] for name in names]
    rows = np.transpose([_codes(people, *pair) for pair in zip(names, known, strict=True)])
    found = np.full(people.rows, np.nan)
    for position, entry in enumerate(rule["groups"]):
        own = [_places(values)[values[position].casefold()] for values in known]
        members = (rows == own).all(axis=1)
        found[members] = _step_function(entry["steps"], scores[members])
    if np.isnan(found).any():
        raise invalid(f"Row {np.isnan(found).argmax() + 1} is in a group that the rule never saw.")
    return found


def draw(rule: Mapping[str, Any], person: str, chance: float) -> bool:
    digest = hmac.digest(bytes.fromhex(rule["salt"]), _id_key(person).encode(), "sha256")
    return int.from_bytes(digest[:8], "big") < chance * 2.0**64


def texts(people: Frame, name: str) -> list[str]:
    found = list(map(as_text, cells(_column(people, name))))
    if "" in found:
        raise invalid(f'Column "{name}", row {found.index("") + 1}: the value is missing.')
    return found


def _column(people: Frame, name: str) -> Any:
    if (column := people.column(name)) is None:
        raise invalid(f'There is no column "{name}", which the rule needs.')
    return column


def _id_key(text: str) -> str:
    return whole[1] if (whole := _match_whole(text)) else text


def _places(values: Sequence[str]) -> dict[str, int]:
    """A position for each value, under its own spelling and without any zero decimals."""
    exact = {value.casefold(): position for position, value in enumerate(values)}
    return {_id_key(key): position for key, position in exact.items()} | exact


def _codes(people: Frame, name: str, known: Sequence[str]) -> list[int]:
    places, found, codes = _places(known), texts(people, name), {}
    for text in dict.fromkeys(found):
        codes[text] = places.get(text.casefold(), places.get(_id_key(text.casefold()), -1))
        if codes[text] < 0:
            raise invalid(
                f'Column "{name}", row {found.index(text) + 1}: the rule never saw "{text}". '
                f"It has {', '.join(list(dict.fromkeys(known))[:8])}."
            )
    return [codes[text] for text in found]


def _numbers(people: Frame, name: str) -> Floats:
    column = _column(people, name)
    plain = isinstance(column, np.ndarray) and column.dtype == np.float64
    try:
        numbers = np.asarray(column if plain else texts(people, name), dtype=np.float64)
    except ValueError as error:
        raise invalid(f'Column "{name}" must hold numbers: {error}.') from None
    if not (finite := np.isfinite(numbers)).all():
        row = finite.argmin()
        raise invalid(f'Column "{name}", row {row + 1}: {numbers[row]} is not a number.')
    return numbers


def _step_function(steps: Sequence[Mapping[str, float]], scores: Floats) -> Floats:
    reached = np.searchsorted([step["at_least"] for step in steps[1:]], scores, "right")
    return np.array([step["probability"] for step in steps], dtype=np.float64)[reached]


def _index(index: Mapping[str, Any], scores: Floats, people: Frame) -> Floats:
    log_odds = np.array([each["intercept"] for each in index["classes"]], dtype=np.float64)
    for term in (index["score"], *index["features"]):
        effects = np.array(term["effects"])
        if term.get("categories"):
            log_odds = log_odds + effects[_codes(people, term["column"], term["categories"])]
        else:
            values = _numbers(people, term["column"]) if "column" in term else scores
            added = [np.interp(values, term["knots"], own) for own in effects.T]
            log_odds = log_odds + np.transpose(added)
    weights = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    mean = weights @ [each["value"] for each in index["classes"]] / weights.sum(axis=1)
    return np.asarray(np.rint(mean * 1e9) / 1e9)
