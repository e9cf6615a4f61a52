"""The sheets of a workbook: a finding, a report's table, and a list from a result."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from app.reports import words
from app.reports.parts import Cell, Report, Table
from app.reports.table import Heading, headed
from app.reports.workbook.writing import Number, Sheet, Value
from app.schemas.common import Finding, Notice

_WRITTEN = re.compile(
    r"(?P<bound>[<>]?)\+?(?P<number>[-−]?(?:0|[1-9][0-9]*(?:,[0-9]{3})*)"
    r"(?:\.(?P<decimals>[0-9]+))?(?P<exponent>e[-+][0-9]+)?)(?P<percent>%?)"
)
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$"
_DIGITS_IN_EXCEL = 15


def finding_sheet(
    report: Report, finding: Finding, warnings: Sequence[Notice], name: str | None
) -> Sheet:
    cautions = [each.message for each in warnings if each.severity == "caution"]
    others = [each.message for each in warnings if each.severity != "caution"]
    return texts_sheet(
        "Finding",
        [("Finding", finding.headline)],
        [("Caution", text) for text in (*finding.notes[: finding.cautions], *cautions)],
        [(label, f"{value} ({note})" if note else value) for label, value, note in report.figures],
        [("Note", text) for text in (*finding.notes[finding.cautions :], *others)],
        [("Job", f"{report.title}: {name}" if name else report.title), *report.facts],
    )


def texts_sheet(title: str, *sections: Sequence[tuple[str, str]]) -> Sheet:
    """Labels and their texts, with an empty row after each section."""
    rows = [row for section in sections if section for row in (*section, ("", ""))]
    return Sheet(title, [], rows, len(rows))


def table_sheet(table: Table) -> Sheet:
    """Figures are those of the report, rounded as there, so that the two never disagree."""
    headings: list[str] = []
    columns: list[list[Value]] = []
    for position, header in enumerate(table.headers):
        cells = [row[position] for row in table.rows]
        for suffix, values in _spread(cells, numbers=position >= table.text_columns).items():
            if not suffix or any(values):
                headings.append(f"{header.strip()}{suffix}")
                columns.append(values)
    rows = zip(*columns, strict=True)
    return Sheet(table.title, headings, rows, len(table.rows), table.caption)


def _spread(cells: list[Cell], *, numbers: bool) -> dict[str, list[Value]]:
    """What a report has beneath its values gets columns beside them, by the heading's suffix."""
    rows: list[tuple[Value, Value, Value, Value]] = []
    for text, note, _ in cells:
        value = (numbers and as_number(text)) or (None if text == words.ABSENT else text)
        low, _, high = note.partition(" to ")
        if isinstance(value, Number) and as_number(low) and high:
            # A report leaves the percent sign off the ends of an interval.
            unit = "%" if text.endswith("%") else ""
            start, end = (as_number(each.removesuffix(unit) + unit) or each for each in (low, high))
            rows.append((value, start, end, None))
        else:
            rows.append((value, None, None, note or None))
    suffixes = ("", ": from", ": to", ": note")
    return {suffix: [row[k] for row in rows] for k, suffix in enumerate(suffixes)}


def as_number(text: str) -> Number | None:
    """The number that looks like this text in a spreadsheet. For <0.1% it is that bound."""
    if not (found := _WRITTEN.fullmatch(text)):
        return None
    digits = found["number"].replace("−", "-").replace(",", "")
    if len(re.sub(r"e.*|\D", "", digits).lstrip("0")) > _DIGITS_IN_EXCEL:
        return None
    shape = ("#,##0" if "," in text else "0") + f".{'0' * len(found['decimals'] or '')}".rstrip(".")
    shape += "E+00" * bool(found["exponent"]) + found["percent"]
    if bound := found["bound"]:
        shape = f'"{bound}"{shape};"{bound}"-{shape}'
    return Number(float(f"{float(digits) / (100 if found['percent'] else 1):.15g}"), shape)


def list_sheet(
    title: str, frame: pl.DataFrame, headings: Mapping[str, Heading], caption: str = ""
) -> Sheet:
    shown = [(h.text, column, _converter(column, h)) for h, column in headed(frame, headings)]
    texts, columns, converters = zip(*shown, strict=True) if shown else (("Nothing",), (), ())
    rows = (
        [None if cell is None else to(cell) for to, cell in zip(converters, row, strict=True)]
        for row in pl.DataFrame(columns).iter_rows()
    )
    return Sheet(title, texts, rows, frame.height, caption)


def _converter(column: pl.Series, heading: Heading) -> Callable[[Any], Value]:
    if column.dtype == pl.Boolean:
        return words.yes_no
    if column.dtype.is_numeric():
        return lambda value: Number(value, heading.format)
    if heading.own and column.dtype == pl.String and column.str.contains(_PLAIN_NUMBER).all():
        return lambda text: as_number(text) or text
    return lambda text: heading.words.get(text, text)
