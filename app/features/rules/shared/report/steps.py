"""A rule's steps as a chart, a table and sentences, for a fit's report and the rule's own page."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from app.features.rules.shared.schemas.rules import Rule, Step
from app.reports import words
from app.reports.charts import Mark, Panel, Scale, Series, row_chart, small_multiples
from app.reports.parts import Chart, Columns, Table, largest, tabulate

EVERYONE = "Everyone"


class Band(NamedTuple):
    group: str
    who: str
    probability: float


def step_chart(rule: Rule, sizes: Sequence[float]) -> Chart:
    """`sizes` decide which groups are drawn, where there are too many."""
    shown, remark = largest(range(len(rule.groups)), sizes.__getitem__)
    names = [words.group_text(rule.groups[g].group) for g in shown] or [EVERYONE]
    lists = [rule.groups[g].steps for g in shown] if rule.steps is None else [rule.steps]
    if _on_predictions(rule):
        panels = [
            Panel(title, [Series([_at(steps, score) for steps in lists], bars=True)], percent=True)
            for score, title in enumerate(_predictions(rule))
        ]
        caption = f"The chance of selection, by what the file says.{remark}"
        return Chart("The rule", caption, row_chart(names, panels))
    cuts = [s.at_least for steps in lists for s in steps if s.at_least is not None] or [0]
    # An imported rule may have thresholds that no score can reach, and no axis can span.
    cuts = [min(max(cut, -1e100), 1e100) for cut in cuts]
    margin = (max(cuts) - min(cuts)) / 4 or abs(cuts[0]) / 4 or 1
    start, end = min(cuts) - margin, max(cuts) + margin
    marks = []
    for steps in lists:
        x = [start, *(min(max(step.at_least or 0, start), end) for step in steps[1:]), end]
        marks.append([Mark("steps", x, [s.probability for s in [*steps, steps[-1]]])])
    noun = _noun(rule)
    return Chart(
        "The rule",
        f"The chance of selection by {noun}, around the values where it changes. It stays level "
        f"beyond both ends.{remark}",
        small_multiples(
            names,
            marks,
            Scale("Index" if rule.index else words.name(rule.output_column)),
            Scale("Chance of selection", "share"),
        ),
    )


def _on_predictions(rule: Rule) -> bool:
    return rule.score_column is None and rule.index is None


def _predictions(rule: Rule) -> list[str]:
    return [f"A {answer} in {words.quoted(rule.output_column)}" for answer in ("no", "yes")]


def _noun(rule: Rule) -> str:
    return "score" if rule.index is None else "index"


def _at(steps: list[Step], score: float) -> float:
    return [s.probability for s in steps if s.at_least is None or s.at_least <= score][-1]


def bands(rule: Rule) -> list[list[Band]]:
    """Each group's steps in words."""
    groups = [(words.group_name(each.group), each.steps) for each in rule.groups]
    others = [("Group not known", rule.unknown_steps), (EVERYONE, rule.steps)]
    return [_bands(rule, name, steps) for name, steps in [*groups, *others] if steps]


def _bands(rule: Rule, name: str, steps: list[Step]) -> list[Band]:
    if _on_predictions(rule):
        predictions = enumerate(_predictions(rule))
        return [Band(name, who, _at(steps, score)) for score, who in predictions]
    edges, found = [_edge(step.at_least) for step in steps[1:] if step.at_least is not None], []
    for k, step in enumerate(steps):
        limits = [start for start, _ in edges[k - 1 : k]] + [end for _, end in edges[k : k + 1]]
        who = f"{_noun(rule).capitalize()} {' and '.join(limits)}"
        found.append(Band(name, who if limits else f"Any {_noun(rule)}", step.probability))
    return found


def _edge(at_least: float) -> tuple[str, str]:
    """Words for the scores from this threshold up, and for the rest.

    Where lower scores are selected, a step starts at the first number above a short one.
    """
    below = math.nextafter(at_least, -math.inf)
    own, previous = words.exact(at_least + 0.0), words.exact(below + 0.0)
    if len(previous) < len(own) and math.isfinite(below):
        return f"above {previous}", f"at most {previous}"
    return f"at least {own}", f"below {own}"


def _decision(band: Band) -> str:
    sure = {0.0: "never", 1.0: "always"}
    return sure.get(band.probability) or f"by a draw, {words.percent(band.probability)}"


def step_table(rule: Rule) -> Table:
    header = words.group_header(rule.groups[0].group) if rule.groups else "Group"
    if not rule.draws:
        return _cutoff_table(rule, header)
    columns: Columns[Band] = {
        header: lambda band: band.group,
        "Who": lambda band: band.who,
        "Selected": _decision,
    }
    rows = [band for own in bands(rule) for band in own]
    return tabulate("The rule, step by step", rows, columns, text_columns=2)


def _cutoff_table(rule: Rule, header: str) -> Table:
    """One row for each group of a rule that leaves nothing to chance."""

    def selected(own: list[Band]) -> str:
        if all(band.probability for band in own):
            return "Everybody"
        return "; ".join(band.who for band in own if band.probability) or "Nobody"

    columns: Columns[list[Band]] = {header: lambda own: own[0].group, "Who is selected": selected}
    caption = "Nobody else is selected, and nothing is left to chance."
    return tabulate("The cut-offs", bands(rule), columns, caption, text_columns=2)
