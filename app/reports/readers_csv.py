"""A CSV file for a person who opens it in Excel, with the headings and the words of a workbook."""

from collections.abc import Mapping

import polars as pl

from app.reports import words
from app.reports.parts import Table
from app.reports.table import Heading, headed, write_csv
from app.reports.workbook.sheets import table_sheet
from app.reports.workbook.writing import Number, Value


def list_csv(frame: pl.DataFrame, headings: Mapping[str, Heading]) -> bytes:
    shown = headed(frame, headings) or [(Heading("Nothing"), pl.Series(dtype=pl.String))]
    columns = {str(k): _in_words(column, heading) for k, (heading, column) in enumerate(shown)}
    return write_csv(pl.DataFrame(columns), [heading.text for heading, _ in shown], bom=True)


def _in_words(column: pl.Series, heading: Heading) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column.replace_strict({each: words.yes_no(each) for each in (True, False)})
    return column.cast(pl.String).replace(dict(heading.words)) if heading.words else column


def table_csv(table: Table) -> bytes:
    sheet = table_sheet(table)
    schema = dict.fromkeys(map(str, range(len(sheet.headings))), pl.String)
    frame = pl.DataFrame([list(map(_text, row)) for row in sheet.rows], schema, orient="row")
    return write_csv(frame, sheet.headings, bom=True)


def _text(value: Value) -> str | None:
    """A bound such as <0.1% keeps its sign, which a workbook has in the number's format."""
    if not isinstance(value, Number):
        return value
    bound = value.format[1] if value.format.startswith('"') else ""
    return f"{bound}{value.value:.15g}"
