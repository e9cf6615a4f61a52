"""A file's columns, one at a time: numbers made plain, the type, and what looks wrong."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import polars as pl

from app.core.errors import InvalidInput
from app.core.text import quote
from app.tabular.column import YES_NO
from app.tabular.files import numbers
from app.tabular.files.cells import Cells
from app.tabular.files.reading import DecimalMark, Reading
from app.tabular.files.totals import Totals
from app.tabular.stored import distinct_values, to_numbers

ColumnType = Literal["integer", "number", "boolean", "text"]

_ERROR_CELL = r"^#(?:N/A|NV|(?:DIV/0|VALUE|WERT|REF|NUM|NULL|SPILL|CALC)!|NAME\?|#+)$"
_SET_DECIMAL = "Set `decimal=point` (1,234.5) or `decimal=comma` (1.234,5)."


class FileColumn(NamedTuple):
    position: int
    name: str
    type: ColumnType
    texts: pl.Series


class Columns:
    """Yields each column once. One whose numbers depend on the other columns comes after them."""

    def __init__(self, cells: Cells, reading: Reading) -> None:
        self._cells = cells
        self._reading = reading
        self._options = reading.options
        self._totals = None if reading.options.keep_totals else Totals(cells, reading)
        self._marks: set[DecimalMark] = set()
        self._rewritten: list[str] = []

    def __iter__(self) -> Iterator[FileColumn]:
        waiting = []
        for position in self._cells.names:
            if column := self._read(position, may_wait=True):
                yield column
            else:
                waiting.append(position)
            del column
        for position in waiting:
            if column := self._read(position, may_wait=False):
                yield column
        if self._totals:
            self._totals.check()
        if self._rewritten:
            self._reading.warn("numbers_rewritten", " ".join(self._rewritten[:5]))
        if self._options.format == "csv" and not self._options.decimal and len(self._marks) == 1:
            (self._options.decimal,) = self._marks

    def _read(self, position: int, *, may_wait: bool) -> FileColumn | None:
        texts = self._cells.column(position)
        written = values = distinct_values(texts)
        is_csv = self._options.format == "csv"
        if (is_csv or self._options.decimal) and (spelling := numbers.spelling(values)):
            if may_wait and spelling.either and not spelling.marks and not self._options.decimal:
                return None
            values = self._make_plain(position, texts, values, spelling)
            values = numbers.without_zero_decimals(values) if is_csv else values
        if values is not written:
            texts = values if written is texts else texts.replace_strict(written, values)
        del written
        self._cells.release(position)
        parsed = to_numbers(values)
        numeric = parsed.is_not_null()
        self._doubt(position, texts, values, numeric)
        if self._totals:
            by_row = None
            if numeric.any():
                by_row = (parsed if values is texts else texts.cast(float, strict=False)).to_numpy()
            self._totals.observe(position, texts, by_row)
        return FileColumn(position, self._cells.names[position], _type(values, numeric), texts)

    def _make_plain(
        self, position: int, texts: pl.Series, values: pl.Series, spelling: numbers.Spelling
    ) -> pl.Series:
        if spelling.like_codes and not self._options.decimal:
            return values
        self._marks |= spelling.marks
        mark = self._options.decimal or self._infer_mark(position, texts, spelling)
        # Outside CSV, a plain number was stored as a number and has no marks to misread.
        keep_plain = mark == "point" or "point" in spelling.marks or self._options.format != "csv"
        if mark is None or (keep_plain and spelling.plain):
            return values
        plain = numbers.rewrite(values, mark, keep_plain=keep_plain)
        # A decimal comma in a file that commas do not separate is the usual way, and no news.
        usual = self._options.separator != "comma" and "comma" in spelling.marks
        if not (self._options.decimal or usual) and (changed := plain != values).any():
            first = int(changed.arg_max() or 0)
            cell = self._locate(position, texts, values[first])
            self._rewritten.append(f"{cell} was read as {plain[first]}, and the others likewise.")
        return plain

    def _infer_mark(
        self, position: int, texts: pl.Series, spelling: numbers.Spelling
    ) -> DecimalMark | None:
        """None where the values are best left as they are written."""
        if spelling.marks or not spelling.either:
            return None if len(spelling.marks) > 1 else next(iter(spelling.marks), "point")
        separator = self._options.separator
        if spelling.plain and (
            separator == "comma" or (separator != "semicolon" and "comma" not in self._marks)
        ):
            return "point"
        if len(self._marks) == 1 and (separator != "comma" or "point" in self._marks):
            return next(iter(self._marks))
        value = spelling.either
        doubt = (
            f"{self._locate(position, texts, value)} could be {value.replace(',', '.')} or "
            f"{value.replace(',', '').replace('.', '')}. {_SET_DECIMAL}"
        )
        if spelling.plain:
            raise InvalidInput(doubt, column=self._cells.names[position])
        self._reading.warn("ambiguous_number", f"{doubt} Until then the column is text.")
        return None

    def _locate(self, position: int, texts: pl.Series, value: str) -> str:
        return self._cells.cell(position, texts.index_of(value) or 0, value)

    def _doubt(
        self, position: int, texts: pl.Series, values: pl.Series, numeric: pl.Series
    ) -> None:
        """Only warnings: a job that needs the column as numbers refuses these cells itself."""
        others = values.filter(~numeric & (values != ""))
        if others.is_empty():
            if not numeric.any():
                name = quote(self._cells.names[position])
                self._reading.warn("empty_column", f"Column {name} has no values.")
            return
        errors = others.filter(others.str.contains(_ERROR_CELL))
        if len(errors):
            code, value, problem = "error_cell", errors[0], "is a spreadsheet error"
        elif numbers.mostly(numeric, values):
            code, value, problem = "text_among_numbers", others[0], "is text among numbers"
        else:
            return
        if numbers.spelling(pl.Series([value])):
            advice = _SET_DECIMAL
        else:
            advice = "If it means that there is no value, list it in `missing_values`."
            if texts[0] == value and self._options.header_row is not None:
                advice += " If its row holds units or notes, set `skip_rows=1`."
        self._reading.warn(code, f"{self._locate(position, texts, value)} {problem}. {advice}")


def _type(values: pl.Series, numeric: pl.Series) -> ColumnType:
    filled = values != ""
    if not filled.any():
        return "text"
    if (numeric == filled).all():
        return "number" if values.str.contains("[.eE]").any() else "integer"
    return "boolean" if values.str.contains(f"(?i)^(?:{'|'.join(YES_NO)}|0|1|)$").all() else "text"
