"""A job's finding and the tables that it rests on, for a terminal."""

import re

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evenhand.results import ReportSummary, SummaryCell

MOST_ROWS = 25
_WIDTH_IN_A_LOG = 120


def printable(text: str) -> str:
    """A message may quote a cell, and a cell may hold a terminal's control codes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def _cell(cell: SummaryCell) -> Text:
    return Text("\n".join(printable(part) for part in (cell.text, cell.note) if part))


def show(summary: ReportSummary) -> None:
    """Print the tables and then the finding, which so stays on the screen."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_LOG
    for each in summary.tables:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for position, header in enumerate(map(printable, each.headers)):
            words = position < each.text_columns
            table.add_column(Text(header), justify="left" if words else "right", overflow="fold")
        for row in each.rows[:MOST_ROWS]:
            table.add_row(*map(_cell, row))
        caption = each.caption
        if len(each.rows) > MOST_ROWS:
            caption += f" The first {MOST_ROWS} rows are shown. --report has more."
        console.print(printable(each.title), style="bold")
        console.print(table)
        console.print(printable(caption.strip()), style="dim", end="\n\n")
    for position, paragraph in enumerate([summary.finding.headline, *summary.finding.notes]):
        # A log keeps each sentence on one line, where it can be searched for.
        style = "" if position else "bold"
        console.print(printable(paragraph), style=style, soft_wrap=not console.is_terminal)
