"""The table inside a sheet or a delimited file: its header, and the rows that are data."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, groupby, islice
from typing import NoReturn, cast

import polars as pl

from app.core.errors import InvalidInput
from app.core.text import quote, quote_all
from app.core.warnings import Code
from app.tabular.files.ahead import ahead
from app.tabular.files.cells import Cells
from app.tabular.files.header import find_header
from app.tabular.files.pieces import Piece, pack
from app.tabular.files.reading import BATCH_CELLS, HEAD_ROWS, Reading, Row, Run

Rows = Iterator[Row | Run]


def read_grid(rows: Rows, reading: Reading) -> Cells:
    """Rows must come singly until those of the head and of `skip_rows` are past."""
    options = reading.options
    rows = _without_last(rows, options.skip_footer) if options.skip_footer else rows
    singly = cast(Iterator[Row], rows)
    head = list(islice((row for row in singly if row[0] >= (options.header_row or 0)), HEAD_ROWS))
    line, names = find_header(head, reading)
    options.header_row = last_line = line
    body: Rows
    body = islice(chain((row for row in head if row[0] > line), rows), options.skip_rows, None)
    named = max(position for position, name in enumerate(names) if name) + 1
    reading.check_shape(0, named)
    if reading.unread is not None:
        # The last column, and any without a name, tell whether cells have shifted.
        reading.unread.update(
            k for k in range(named - 1) if names[k] and not reading.wants(names[k])
        )
    cells, first_of_width = Cells(reading), dict[int, Row]()
    if options.format == "csv":
        body = _within(body, names, named, first_of_width, reading)
    for lines, columns in _batches(body, 1 + BATCH_CELLS // len(names), reading):
        cells.add(len(lines), columns, lines)
        last_line = lines[-1]
    cells.names = {position: "" for position, filled in cells.filled.items() if filled}
    cells.names |= {position: name for position, name in enumerate(names) if name}
    # A separator inside a cell looks like a stray one at the end if the last cell is empty.
    could_shift = cells.filled.get(named - 1, 0) < cells.rows or max(cells.names) >= named
    if len(first_of_width) > 1 and could_shift and not options.ragged_rows:
        _refuse(first_of_width[max(first_of_width)], names[:named], reading)
    if len(cells.names) == 1 and (blank := last_line - line - cells.rows - options.skip_rows) > 0:
        message = "blank rows were left out. In a file of one column they may be missing values."
        reading.warn(Code.BLANK_ROWS, f"{blank:,} {message}")
    return cells


def _batches(
    rows: Rows, size: int, reading: Reading
) -> Iterator[tuple[pl.Series, dict[int, Piece]]]:
    """The line numbers and columns of each run, and of up to `size` single rows at a time."""

    def to_read(width: int) -> list[int]:
        return [k for k in range(width) if k not in (reading.unread or ())]

    def packed(run: Run) -> tuple[pl.Series, dict[int, Piece]]:
        return run.lines, {k: pack(run.cells[k]) for k in to_read(run.cells.num_columns)}

    for kind, items in groupby(rows, type):
        if kind is Run:
            yield from ahead(packed, cast(Iterator[Run], items))
            continue
        singly = cast(Iterator[Row], items)
        # Rows are held joined by NUL, which no file that is read contains.
        while batch := {line: "\0".join(row) for line, row in islice(singly, size)}:
            texts = pl.Series(list(batch.values()), dtype=pl.String).str.split("\0").list
            reading.check_shape(len(batch), width := cast(int, texts.len().max()))
            columns = {k: pack(texts.get(k, null_on_oob=True)) for k in to_read(width)}
            yield pl.Series(list(batch)), columns


def _without_last(rows: Rows, count: int) -> Rows:
    held: deque[Row | Run] = deque()
    spare = -count
    for item in rows:
        held.append(item)
        spare += _size(item)
        while _size(held[0]) <= spare:
            spare -= _size(held[0])
            yield held.popleft()
    if spare > 0:
        yield cast(Run, held[0]).head(spare)


def _size(item: Row | Run) -> int:
    return len(item.lines) if isinstance(item, Run) else 1


def _within(
    rows: Rows, names: list[str], named: int, widths: dict[int, Row], reading: Reading
) -> Rows:
    """Refuses a line whose cells may have shifted, and notes the first line of each width."""
    widest = min(len(names), reading.limits.max_columns)
    for row in rows:
        if isinstance(row, Run):
            if (width := row.cells.num_columns) in widths and named <= width <= widest:
                yield row
            else:
                yield from _within(row.rows(), names, named, widths, reading)
            continue
        line, cells = row
        widths.setdefault(len(cells), row)
        if len(cells) != named:
            too_short = len(cells) < named and not reading.options.ragged_rows
            if too_short or "".join(cells[len(names) :]).strip():
                _refuse(row, names[:named], reading)
            row = line, cells[:widest]
        yield row


def _refuse(row: Row, names: list[str], reading: Reading) -> NoReturn:
    line, cells = row
    problem = f"runs past the last column, {quote(names[-1])}"
    advice = "Put quotes around a cell that contains the separator. If only the end is stray"
    if len(cells) < len(names):
        problem, advice = f"ends before column {quote(names[len(cells)])}", "If the rest is empty"
    raise InvalidInput(
        f"Line {line} {problem}: it has {quote_all(cells)}. {advice}, upload the file with "
        "`ragged_rows=true`. If it is not data, set `skip_footer` (rows at the end), `skip_rows` "
        "(rows below the header) or `header_row`. The file was read with "
        f"`separator={reading.options.separator}`.",
        line=line,
    )
