"""The report of a selection whose constraints cannot hold, from its `infeasible` problem."""

import re
from typing import Any

from app.features.selection.shared.relaxations import amount, in_words
from app.reports import words
from app.reports.parts import Report, tabulate
from app.schemas.common import Finding

# Text in double quotes is a user's own.
_PLACE = re.compile(r'"[^"]*"|\b(quota|limit)s/(\d+)')


def _counted_from_one(text: str) -> str:
    """A request's quotas/0 is a reader's quota 1."""
    return _PLACE.sub(lambda at: f"{at[1]} {int(at[2]) + 1}" if at[1] else at[0], text)


def describe(problem: dict[str, Any]) -> tuple[Finding, Report] | None:
    if "relaxation" not in problem:
        return None
    # Problems that were stored before version 0.3.0 have no subjects.
    changes = [
        {"subject": _counted_from_one(change["constraint"])} | change
        for change in problem["relaxation"] or []
    ]
    relaxation = tabulate(
        "A change that would work",
        changes,
        {
            "Constraint": lambda change: _counted_from_one(change["constraint"]),
            "What it bounds": lambda change: words.visible(change["subject"]),
            "Bound": lambda change: "at least" if change["bound"] == "min" else "at most",
            "From": lambda change: amount(change, "from"),
            "To": lambda change: amount(change, "to"),
        },
        "Make all of these changes together, and run it again.",
        text_columns=3,
    )
    conflict = tabulate(
        "The constraints in conflict",
        problem["conflict"],
        {"Constraint": _counted_from_one},
        "Quotas and limits are numbered in the order in which they were given, with the rows of a "
        "quota table after the other quotas.",
    )
    notes = [
        "Nobody was selected, and no constraint was changed.",
        words.visible(_counted_from_one(problem["detail"])),
    ]
    return Finding(headline=_headline(changes), notes=notes), Report(
        title="Constraints that cannot be met",
        tables=[relaxation, conflict] if changes else [conflict],
        method=[
            "Bounds are moved outward by as little in all as is needed, and then rounded outward. "
            "A count moves in people, a total in typical candidates' amounts, and parity in people "
            "of the largest group. Another change may be just as small, and which rule should give "
            "way is your decision: a constraint that you mark as fixed is never changed."
        ],
    )


def _headline(changes: list[dict[str, Any]]) -> str:
    nothing = "Nothing was found that meets the constraints"
    if not changes:
        return f"{nothing}."
    steps = words.visible(" and ".join(map(in_words, changes)))
    return words.headline(
        f"{nothing}, but it would work to {steps}.",
        f"{nothing}, but changing {words.counted(len(changes), 'bound')} would work.",
    )
