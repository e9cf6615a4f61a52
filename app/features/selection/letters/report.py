"""The report on all the letters of a selection."""

from collections import Counter

from app.features.selection.letters.schemas import LettersRequest, LettersResult
from app.features.selection.shared.report.causes import CAUSES
from app.reports import words
from app.reports.charts import Panel, Series, row_chart
from app.reports.parts import Chart, Report, tabulate


def describe(request: LettersRequest, result: LettersResult) -> Report:
    letters = result.letters.frame
    cases = Counter(letters.select("status", "decided_by").iter_rows())
    counts = {f"{s.capitalize()}: {CAUSES[c]}": count for (s, c), count in cases.most_common()}
    bars = Series(list(counts.values()), bars=True)
    images = row_chart(list(counts), [Panel("Candidates", [bars])])
    summary = tabulate(
        "What the letters say",
        list(counts),
        {"Case": str, "Candidates": lambda case: words.count(counts[case])},
    )
    listed = tabulate(
        "The letters",
        letters.to_dicts(),
        {
            "Candidate": lambda row: words.person(row["id"], row["carried"]),
            "Letter": lambda row: words.visible(row["letter"].replace("\n\n", " ")),
        },
        "Each can be sent to its candidate. This report cannot.",
        text_columns=2,
        excerpt=True,
    )
    return Report(
        title="Letters to every candidate",
        charts=[Chart("What decided", "", images)],
        tables=[summary, listed],
        method=[
            "For a selection that was made on merit, each letter compares it with the best one "
            "that meets the rules and decides that person's case the other way."
        ],
    )
