"""Which of the policies compared is worth most, and what parity costs."""

from collections.abc import Callable
from typing import NamedTuple

from app.features.selection.comparison.schemas import (
    ComparedPolicy,
    ComparisonRequest,
    ComparisonResult,
    Performance,
    Price,
)
from app.features.selection.shared import findings
from app.reports import words
from app.schemas.common import Finding


class Judged(NamedTuple):
    """A row of the result, with its performance on one sort of outcome."""

    policy: ComparedPolicy
    on: Performance


def by_outcomes(result: ComparisonResult) -> dict[str, list[Judged]]:
    """The rows on predicted outcomes and, where they were given, on true ones."""
    views = {"predicted": [Judged(row, row.predicted) for row in result.policies]}
    if true := [Judged(row, row.true) for row in result.policies if row.true is not None]:
        views["true"] = true
    return views


def gap_allowed(parity: float) -> str:
    return f"a gap of at most {words.number(100 * parity, 6)} point{'s' * (parity != 0.01)}"


def parity_level(row: ComparedPolicy) -> str:
    if row.parity is None:
        return "any gap between groups" if row.family else ""
    return gap_allowed(row.parity)


def find(request: ComparisonRequest, result: ComparisonResult) -> Finding:
    views = by_outcomes(result)
    view, rows = list(views.items())[-1]
    numbers = {row.name: f"way {k}" for k, row in enumerate(request.policies, start=1)}
    headline = words.headline(_leader(rows, view), _leader(rows, view, numbers.__getitem__))
    notes = [_leader(views["predicted"], "predicted")] if view == "true" else []
    if "true" not in views:
        notes.append("No true outcomes were given, so this rests on the file's values alone.")
    notes += _caveats(result) + _price_details(views)
    return Finding(headline=headline, notes=[*notes, findings.what_is_good(request.utility)])


def _leader(rows: list[Judged], view: str, named: Callable[[str], str] = words.quoted) -> str:
    worth = [(row, on.expected_utility) for row, on in rows if on.expected_utility is not None]
    if not worth:
        return f"No worth can be given on {view} outcomes, as nobody is selected."
    best = max(value for _, value in worth)
    leaders = [row for row, value in worth if value >= best - words.ROUNDING * abs(best)]
    names = list({row.name: named(row.name) for row in leaders}.values())
    value = words.number(best, 6)
    if len(rows) == 1:
        return f"On {view} outcomes, {names[0]} is worth {value}."
    who = f"{words.listing(names, 3)} {'is' if len(names) == 1 else 'are'}"
    text = f"On {view} outcomes, {who} worth the most of those compared, {value}"
    if missing := [row.name for row in leaders if row.violations]:
        who = (
            f"{named(missing[0])} breaks" if len(missing) == 1 else f"{len(missing)} of them break"
        )
        return f"{text}, but {'it breaks' if len(leaders) == 1 else who} a rule."
    if len({row.parity for row in leaders}) == 1 and len({r.parity for r, _ in rows}) > 1:
        text += f", with {parity_level(leaders[0]) or 'any gap between groups'}"
    return f"{text}."


def _caveats(result: ComparisonResult) -> list[str]:
    caveats = []
    if any(row.true for row in result.policies):
        caveats.append(
            "True outcomes are those of this one cohort. The differences have no intervals, and "
            "another cohort could order close ones differently."
        )
    sizes = [row.expected_size for row in result.policies if row.expected_size is not None]
    if sizes and max(sizes) - min(sizes) >= 0.5:
        caveats.append(
            f"The ways compared select from {words.count(min(sizes))} to {words.count(max(sizes))} "
            "people on average, which bears on their worth."
        )
    return [" ".join(caveats)] if caveats else []


def with_prices(rows: list[Judged]) -> list[tuple[ComparedPolicy, Price]]:
    """The optimized rows, if there is more than one parity level to compare."""
    priced = [(row, on.price_of_parity) for row, on in rows if on.price_of_parity is not None]
    return priced if len({row.parity for row, _ in priced}) > 1 else []


def _price_details(views: dict[str, list[Judged]]) -> list[str]:
    if not (priced := with_prices(views["predicted"])):
        return []
    tightest = min(row.parity for row, _ in priced if row.parity is not None)
    rows = [(row, price) for row, price in priced if row.parity == tightest]
    costs = (f"{words.number(p.expected_utility, 3)} for {words.quoted(r.name)}" for r, p in rows)
    return [
        f"Against the loosest limit, {parity_level(rows[0][0])} lowers the predicted worth by "
        f"{words.listing(costs)}, as far as the searches found."
    ]
