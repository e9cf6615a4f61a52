"""The report of a selection whose constraints cannot hold, from its `infeasible` problem."""

from typing import Any

from app.features.selection.shared.relaxations import in_words, without_advice
from app.features.selection.shared.report.constraints import sentence_case
from app.reports import words
from app.reports.parts import Report, Table, tabulate
from app.reports.wording import in_form_words
from app.schemas.common import Caution, Finding

TITLE = "Rules that cannot be met"


def describe(problem: dict[str, Any]) -> tuple[Finding, Report] | None:
    if "relaxation" not in problem:
        return None
    # Problems that were stored before version 0.3.0 have no subjects, and name rules by their path.
    steps = [
        in_words({"subject": f"`{change['constraint']}`"} | change)
        for change in problem["relaxation"] or []
    ]
    nothing, tables = "No selection was found that meets all the rules", conflict_table(problem)
    headline = f"{nothing}."
    if steps:
        told = words.visible(f"{nothing}, but one will if you {' and '.join(steps)}.")
        changes = words.counted(len(steps), "change")
        headline = words.headline(told, f"{nothing}, but one will after {changes} to them.")
        if headline != told:
            caption = "Make all of these together, and run it again."
            tables.insert(0, tabulate("What would work", steps, {"Change": sentence_case}, caption))
    why = Caution(words.visible(in_form_words(without_advice(problem["detail"]))))
    method = (
        "The rules' figures are moved by as little in all as is needed. A count moves in people, a "
        "total in typical candidates' amounts, and a gap between groups in people of the largest "
        "group. Another change may be just as small, and which rule should give way is your "
        "decision: one with `fixed=true` stays as it is."
    )
    return Finding.of(headline, [why]), Report(title=TITLE, tables=tables, method=[method])


def conflict_table(problem: dict[str, Any]) -> list[Table]:
    """Only where the rules are too many for the problem's own sentence."""
    rules = problem.get("rules", [])
    if all(rule in problem["detail"] for rule in rules):
        return []
    return [tabulate("All the rules in conflict", rules, {"Rule": sentence_case})]
