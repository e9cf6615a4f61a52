"""Criteria, rules and numbers as a letter words them, without pointing at anybody."""

from collections.abc import Iterable

from app.core.text import quote
from app.features.selection.shared.findings import valued_by
from app.features.selection.shared.schemas import utilities
from app.features.selection.shared.schemas.constraints import Limit, Range
from app.features.selection.shared.selections import Selection
from app.reports import words

_FEWEST_HOLDERS = 5
"""A value that fewer candidates hold could identify them."""


def figure(value: float) -> str:
    """In full where somebody could have typed it, and otherwise to five digits."""
    if value == round(value, 2) or value == float(f"{value:.6g}"):
        return f"{value:,.15g}"
    return f"about {words.number(value, 5)}"


def percent(chance: float) -> str:
    """It reads 0% or 100% only where it is all or nothing."""
    if 0 < chance < 0.0001:
        return "below 0.01%"
    return "above 99.9%" if 0.999 < chance < 1 else f"{100 * chance:.3g}%"


def listing(items: Iterable[str]) -> str:
    return words.listing(dict.fromkeys(items))


def criteria(spec: utilities.UtilitySpec) -> str:
    return f"The criteria value the selected group as a whole, by {valued_by(spec)}."


def rules_named(names: list[str], selection: Selection) -> str:
    """The constraints at these paths."""
    return listing(_rule(name, selection) for name in names)


def _rule(name: str, selection: Selection) -> str:
    rules, spec = selection.rules, selection.rules.spec
    field, _, position = name.partition("/")
    if position and (given := getattr(spec, field)[int(position)]).name:
        return f"the rule {quote(given.name)} ({_bounds(given)})"
    if field == "quotas":
        quota = spec.quotas[int(position)]
        counted = next(limit for limit in rules.constraints.counts if limit.name == name)
        if len(counted.weights) >= _FEWEST_HOLDERS:
            return f"the quota of {_bounds(quota)} with {quota.column} {quote(quota.value)}"
        return f"a quota by {quote(quota.column)} ({_bounds(quota)})"
    if field == "limits":
        limit = spec.limits[int(position)]
        what = f"the total of {quote(limit.sum)}" if limit.sum else "the number selected"
        what += f" by {listing(map(quote, limit.where))}" if limit.where else ""
        what += f" for each {listing(map(quote, limit.each_columns()))}" if limit.each else ""
        return f"a limit on {what} ({_bounds(limit)})"
    if field == "budget" and spec.budget:
        return f"the budget for {quote(spec.budget.column)} (at most {figure(spec.budget.max)})"
    if field == "include" and selection.settled.any():
        return "the places that were already given"
    if field == "exclude" and selection.declined.any():
        return "who is no longer a candidate"
    return {
        "size": "the number of places",
        "parity": "the rule that groups be selected at similar rates",
        "include": "the rule that some places were settled beforehand",
        "exclude": "the rule that some candidates were ruled out beforehand",
    }[field]


def _bounds(limit: Range | Limit) -> str:
    if limit.min is not None and limit.min == limit.max:
        return f"exactly {figure(limit.min)}"
    ends = [("at least", limit.min), ("at most", limit.max)]
    return " and ".join(f"{side} {figure(end)}" for side, end in ends if end is not None)
