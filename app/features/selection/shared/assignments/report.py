"""The figures, charts and tables of an assignment, in its first round or a later one."""

from functools import partial
from typing import NamedTuple

import polars as pl

from app.features.selection.shared.assignments.finding import interval
from app.features.selection.shared.assignments.schemas import (
    GroupShares,
    Placement,
    ProgramIntake,
    ProgramReserve,
)
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts import Panel, Series, row_chart
from app.reports.parts import (
    MOST_ROWS,
    Cell,
    Chart,
    Columns,
    KeyFigure,
    Table,
    largest,
    tabulate,
)

METHOD = [
    "Each applicant asks for their first choice. A program holds its best applicants and turns "
    "away the others, who ask for their next choice, until nobody is turned away (deferred "
    "acceptance). One lot orders equal scores in every program. Given that lot, no stable "
    "assignment is better for any applicant, and nobody gains by misstating their choices.",
    "A reserve's places go to the best of those who count for it. All other places, and reserved "
    "ones that are left, go to the best of everyone else.",
    "A group's shares are exact for these applicants. Their intervals (Wilson's) show how far "
    "chance alone would move a share in a group of that size. They allow for neither scores nor "
    "choices.",
]


def figures(placement: Placement) -> list[KeyFigure]:
    overall, programs = placement.overall, placement.programs
    among = f"of {words.counted(overall.size, 'applicant')}"
    places = words.count(sum(each.places for each in programs))
    return [
        KeyFigure("Placed", words.percent(overall.placed.value), among),
        KeyFigure("First choice", words.percent(overall.first_choice.value), among),
        KeyFigure("Places", places, f"in {words.counted(len(programs), 'program')}"),
    ]


def charts(placement: Placement, ranks: pl.Series) -> list[Chart]:
    """`ranks` has the rank of each applicant's place, and null for those without one."""
    return [*_ranks_chart(ranks), *_groups_chart(placement.groups)]


def _ranks_chart(ranks: pl.Series) -> list[Chart]:
    last = 10
    counts = ranks.drop_nulls().cast(pl.Int64).clip(upper_bound=last).value_counts()
    rows = {f"Choice {r}{' or later' * (r == last)}": n for r, n in sorted(counts.iter_rows())}
    rows["No place"] = ranks.null_count()
    images = row_chart(list(rows), [Panel("Applicants", [Series(list(rows.values()), bars=True)])])
    return [Chart("Which choice they got", "", images)]


def _groups_chart(groups: list[GroupShares]) -> list[Chart]:
    if not groups:
        return []
    shown, remark = largest(groups, lambda each: each.size)

    def panel(title: str, shares: list[Estimate]) -> Panel:
        low, high = [each.low for each in shares], [each.high for each in shares]
        return Panel(title, [Series([e.value for e in shares], low=low, high=high)], percent=True)

    panels = [
        panel("Placed", [each.placed for each in shown]),
        panel("First choice", [each.first_choice for each in shown]),
    ]
    images = row_chart([words.group_text(each.group) for each in shown], panels)
    return [
        Chart(
            "How each group fared",
            f"The lines show how far chance alone could move each share.{remark}",
            images,
        )
    ]


class _Line(NamedTuple):
    program: ProgramIntake
    reserve: ProgramReserve | None


def programs_table(programs: list[ProgramIntake]) -> Table:
    lines = [_Line(each, reserve) for each in programs for reserve in (None, *each.reserves)]
    columns: Columns[_Line] = {"Program": lambda line: words.name(line.program.program)}
    caption = "Nobody above their cut-off was turned away, and nobody below it has a place."
    if reserved := len(lines) > len(programs):
        columns["Reserved for"] = lambda line: _reserved_for(line.reserve)
        caption += (
            " A reserve's row is part of its program's, and has the cut-off for those who count "
            "for it. They can also win places that are not reserved."
        )
    columns |= {
        "Places": lambda line: words.count((line.reserve or line.program).places),
        "Admitted": lambda line: words.count((line.reserve or line.program).admitted),
        "Empty": lambda line: words.count(
            None if line.reserve else line.program.places - line.program.admitted
        ),
        "Turned away": lambda line: words.count(None if line.reserve else line.program.turned_away),
        "Cut-off": _cutoff,
    }
    return tabulate("Programs and cut-offs", lines, columns, caption, text_columns=1 + reserved)


def _reserved_for(reserve: ProgramReserve | None) -> str:
    if reserve is None:
        return words.ABSENT
    return f"{words.name(reserve.column)} {words.quoted(reserve.value)}"


def _cutoff(line: _Line) -> str | Cell:
    if (cutoff := (line.reserve or line.program).cutoff) is not None:
        others = line.program.reserves and not line.reserve
        return Cell(words.number(cutoff, 10), "outside reserves" if others else "")
    has_room = line.reserve or line.program.admitted < line.program.places
    return "any score" if has_room else "no open place"


def groups_table(
    groups: list[GroupShares], without: list[GroupShares] | None = None
) -> list[Table]:
    """`without` are the same groups as they would fare without reserves."""
    if not groups:
        return []
    columns: Columns[int] = {
        words.group_header(groups[0].group): lambda g: words.group_name(groups[g].group),
        "Applicants": lambda g: words.count(groups[g].size),
        "Placed": lambda g: _share(groups[g].placed),
        "First choice": lambda g: _share(groups[g].first_choice),
    }
    if without:
        columns |= {
            "Placed without reserves": lambda g: words.percent(without[g].placed.value),
            "First choice without them": lambda g: words.percent(without[g].first_choice.value),
        }
    return [
        tabulate(
            "By group",
            range(len(groups)),
            columns,
            "Each range shows how far chance alone could move the share.",
        )
    ]


def _share(estimate: Estimate) -> Cell:
    return Cell(words.percent(estimate.value), interval(estimate))


def people_table(title: str, people: pl.DataFrame, other: dict[str, str]) -> list[Table]:
    """`other` has the headers of further columns of programs, with their names in `people`."""
    rows = people.head(MOST_ROWS).to_dicts()

    def program(row: int, name: str) -> str:
        return words.name(rows[row][name] or "no place")

    columns: Columns[int] = {
        "Applicant": lambda row: words.person(rows[row]["id"], rows[row]["carried"]),
        **{header: partial(program, name=name) for header, name in other.items()},
        "Program": partial(program, name="program"),
        "Their choice": lambda row: words.count(rows[row]["rank"]),
    }
    table = tabulate(
        title, range(people.height), columns, text_columns=len(columns) - 1, excerpt=True
    )
    return [table] if rows else []
