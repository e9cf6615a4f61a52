"""The report of teams whose rules cannot hold, from the `infeasible` problem."""

from typing import Any

from app.reports import words
from app.reports.parts import Report, tabulate
from app.schemas.common import Finding


def describe(problem: dict[str, Any]) -> tuple[Finding, Report] | None:
    if not (rules := problem.get("rules")):
        return None
    which = f"{len(rules):,} of the rules cannot hold together"
    if len(rules) == 1:
        which = "one of the rules cannot hold"
    finding = Finding(
        headline=f"No teams were formed, because {which}.", notes=[words.visible(problem["detail"])]
    )
    conflict = tabulate(
        "The rules in conflict",
        rules,
        {"Rule": lambda rule: words.visible(rule[:1].upper() + rule[1:])},
        "Loosen or remove one of them, or change the number of teams, and run it again.",
    )
    return finding, Report(
        title="Rules that cannot be met",
        tables=[conflict],
        method=[
            "Rules were left out for as long as the rest were proved impossible. There may be "
            "another conflict among those that were left out."
        ],
    )
