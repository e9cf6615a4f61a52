"""Deciding from a rule's document with no service, as docs/rule-format.md specifies.

It covers the rules that `FairClassifier` fits: those on a score, by group or blind.
"""

import hmac
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.errors import EvenhandError, invalid
from evenhand.frames import Frame
from evenhand.values import as_text, cells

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
    values = [texts(people, name, complete=False) for name in names]
    rows = np.transpose([_find(*pair) for pair in zip(values, known, strict=True)])
    found, places = np.full(people.rows, np.nan), list(map(_places, known))
    for group, entry in zip(groups, rule["groups"], strict=True):
        own = [place[group[name].casefold()] for name, place in zip(names, places, strict=True)]
        members = (rows == own).all(axis=1)
        found[members] = _step_function(entry["steps"], scores[members])
    if listed := [value or "" for value in rule.get("unknown_values", ())]:
        unknown = np.isnan(found) & np.any([_find(own, listed) >= 0 for own in values], axis=0)
        found[unknown] = _step_function(rule["unknown_steps"], scores[unknown])
    if np.isnan(found).any():
        row = int(np.isnan(found).argmax())
        for name, column, seen, code in zip(names, values, known, rows[row], strict=True):
            if code < 0:
                raise _unseen(name, row, column[row], seen)
        raise invalid(f"Row {row + 1} is in a group that the rule never saw.")
    return found


def draw(rule: Mapping[str, Any], person: str, chance: float) -> bool:
    digest = hmac.digest(bytes.fromhex(rule["salt"]), _id_key(person).encode(), "sha256")
    return int.from_bytes(digest[:8], "big") < chance * 2.0**64


def texts(people: Frame, name: str, *, complete: bool = True) -> list[str]:
    found = list(map(as_text, cells(_column(people, name))))
    if complete and "" in found:
        raise _unseen(name, found.index(""), "", [])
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


def _find(values: Sequence[str], known: Sequence[str]) -> NDArray[np.intp]:
    """Each value's position among those that are known, or −1."""
    places = _places(known)
    codes = {
        v: places.get(v.casefold(), places.get(_id_key(v.casefold()), -1)) for v in set(values)
    }
    return np.array([codes[value] for value in values], dtype=np.intp)


def _codes(people: Frame, name: str, known: Sequence[str]) -> NDArray[np.intp]:
    codes = _find(values := texts(people, name), known)
    if codes[row := int(codes.argmin())] < 0:
        raise _unseen(name, row, values[row], known)
    return codes


def _unseen(name: str, row: int, text: str, known: Sequence[str]) -> EvenhandError:
    fault = f'the rule never saw "{text}". It has {", ".join(list(dict.fromkeys(known))[:8])}'
    return invalid(f'Column "{name}", row {row + 1}: {fault if text else "the value is missing"}.')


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
