"""A report's finding and first tables, for a terminal.

They are read from the report's HTML, so that a terminal and a browser say the same, whichever
service computed them.
"""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

MOST_ROWS = 25
_WIDTH_IN_A_LOG = 120


@dataclass
class _Table:
    title: str = ""
    caption: str = ""
    text_columns: int = 1
    rows: list[list[str]] = field(default_factory=list)


class _Report(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.finding: list[str] = []
        self.tables: list[_Table] = []
        self._section: str | None = None
        self._text = ""
        self._skipped = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        style = dict(attrs).get("class") or ""
        if tag == "section":
            self._section = dict(attrs).get("id")
        elif tag in ("p", "h3", "th", "td"):
            self._text, self._skipped = "", style == "caution"
        elif tag == "a":
            self._skipped = True
        elif tag == "small":
            self._text = f"{self._text.rstrip()}\n"
        elif tag == "table" and self.tables and style.startswith("words-"):
            self.tables[-1].text_columns = int(style.removeprefix("words-"))
        elif tag == "tr" and self._section == "tables":
            self.tables[-1].rows.append([])

    def handle_data(self, data: str) -> None:
        self._text += printable(data.replace("\n", " "))

    def handle_endtag(self, tag: str) -> None:
        match self._section, tag:
            case "finding", "p" if not self._skipped:
                self.finding.append(self._text)
            case "tables", "h3":
                self.tables.append(_Table(self._text))
            case "tables", "p" if self.tables:
                self.tables[-1].caption = self._text
            case "tables", "th" | "td":
                self.tables[-1].rows[-1].append(self._text)


def printable(text: str) -> str:
    """A message may quote a cell, and a cell may hold a terminal's control codes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def show(page: str, *, tables: int) -> None:
    """Print the first `tables` tables and then the finding, which so stays on the screen."""
    report, console = _Report(), Console(markup=False, emoji=False, highlight=False)
    report.feed(page)
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_LOG
    for each in report.tables[:tables]:
        headers, *rows = each.rows
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for position, header in enumerate(headers):
            words = position < each.text_columns
            table.add_column(Text(header), justify="left" if words else "right", overflow="fold")
        for row in rows[:MOST_ROWS]:
            table.add_row(*map(Text, row))
        more = f"The first {MOST_ROWS} rows are shown. --report has more." * (len(rows) > MOST_ROWS)
        console.print(each.title, style="bold")
        console.print(table)
        console.print(f"{each.caption} {more}".strip(), style="dim", end="\n\n")
    for position, paragraph in enumerate(report.finding):
        # A log keeps each sentence on one line, where it can be searched for.
        console.print(
            paragraph, style="" if position else "bold", soft_wrap=not console.is_terminal
        )
