"""CSV and TSV as rows of cells.

The csv module decides what a file means: it knows the line of each row, and it notices a short row
and a quote that is never closed. PyArrow is many times as fast, and reads each block of lines that
is so regular that the two must agree.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv as arrow_csv

from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.warnings import Code
from app.tabular.files.ahead import ahead
from app.tabular.files.reading import HEAD_ROWS, SEPARATORS, Reading, Row, Run
from app.tabular.files.text import BLOCK, LONGEST_LINE, blocks, split_lines

_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?[,;|\t]*\n', re.IGNORECASE)

# No line is longer, so only a quote that stays open over many lines can reach this.
csv.field_size_limit(BLOCK + LONGEST_LINE)


def read_rows(path: Path, reading: Reading) -> Iterator[Row | Run]:
    options = reading.options
    rest = reading.watch(blocks(path, options.encoding or "utf-8"))
    start = next(rest, "\n")
    if hint := _EXCEL_HINT.match(start):
        start = "\n" + start[hint.end() :]
        options.separator = options.separator or {v: k for k, v in SEPARATORS.items()}[hint[1]]
    options.separator = options.separator or _find_separator(start, reading)
    # The head is read row by row, so the first block is cut in two a little below it.
    *top, below = start.split("\n", 2 * HEAD_ROWS)
    texts = filter(None, chain(["\n".join(top) + "\n", below], rest))
    return _parse(texts, SEPARATORS[options.separator], reading)


def _find_separator(text: str, reading: Reading) -> str:
    """The one that splits the most of the first lines, and the most evenly.

    csv.Sniffer gives up on a short file with a title, and cannot say when two separators fit.
    Spaces are never taken for one, since a column of names has them too.
    """
    options = reading.options
    footer = options.skip_footer if len(text) < BLOCK else 0
    below = islice(re.finditer("(.*)\n", text), min((options.header_row or 1) - 1, len(text)), None)
    filled = filter(str.strip, (line[1] for line in below))
    lines = list(islice(filled, 100 + min(footer, len(text))))
    sample = lines[: max(len(lines) - footer, 1)]
    fits = {name: fit for name, mark in SEPARATORS.items() if (fit := _fit(sample, mark))}
    if fits.pop("space", None) and not fits and len(sample[0].split()) > 1:
        reading.warn(
            Code.AMBIGUOUS_SEPARATOR,
            "The file was read as one column, but most of its lines have several words. If spaces "
            "separate its columns, upload it with `separator=space`.",
        )
    best = max(fits, key=fits.__getitem__, default="comma")
    # Under a wrong separator, a stray quote can make one even row of all the lines.
    even = [name for name, fit in fits.items() if fit[:2] == (0, 0) and fit[3] >= fits[best][3]]
    if rivals := [name for name in even if name != best]:
        reading.warn(
            Code.AMBIGUOUS_SEPARATOR,
            f"The file was read with `separator={best}`, but `separator={rivals[0]}` splits its "
            "first lines as evenly. Upload it with the `separator` that is right.",
        )
    return best


def _fit(lines: list[str], separator: str) -> tuple[int, int, int, int] | None:
    """Larger is better: few unsplit rows, then few uneven ones, then many columns and rows."""
    widths: list[int] = []
    with suppress(csv.Error):
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            widths.append(len(row))
    split = Counter(width for width in widths if width > 1)
    if not split or 2 * split.total() < len(widths):
        return None
    width, rows = split.most_common(1)[0]
    return split.total() - len(widths), rows - len(widths), width, rows


def _parse(texts: Iterator[str], separator: str, reading: Reading) -> Iterator[Row | Run]:
    options, line, width = reading.options, 0, 0
    # A run is safe from `skip_rows` and from the search for a header, which take single rows.
    singly = 1 + HEAD_ROWS + options.skip_rows

    def one_by_one(text: str, rest: Iterator[str]) -> Iterator[Row]:
        nonlocal line, singly, width
        for first, last, cells in _rows(text, rest, line, separator, reading):
            line = last
            if "".join(cells).strip():
                singly, width = singly - (first >= (options.header_row or 0)), len(cells)
                yield first, cells

    while singly > 0 and (text := next(texts, None)):
        yield from one_by_one(text, texts)
    parsed = ahead(partial(_block, separator=separator, unread=reading.unread or ()), texts)
    for text, lines, run in parsed:
        if run is None or run.cells.num_columns != width:
            yield from one_by_one(text, (block.text for block in parsed))
            continue
        if len(run.lines):
            yield Run(run.lines + line, run.cells)
        line += lines


class _Block(NamedTuple):
    """A regular block has the number of its `lines`, and the `run` of those that are not blank."""

    text: str
    lines: int = 0
    run: Run | None = None


def _block(text: str, separator: str, unread: Container[int]) -> _Block:
    if (run := _regular(text, separator, unread)) is None:
        return _Block(text)
    # A row that is blank in the columns that were read may have a cell in another.
    if (filled := run.without_blanks()) is not run and unread:
        filled = cast(Run, _regular(text, separator, ())).without_blanks()
    return _Block(text, len(run.lines), filled)


def _regular(text: str, separator: str, unread: Container[int]) -> Run | None:
    """None unless each line is empty or as wide as the first, with quotes only around cells."""
    if separator == " " or text.startswith("\ufeff") or not (first := re.search(".+", text)):
        return None
    cell = f'(?:[^"{separator}\n]*|"(?:[^"\n]|"")*")'
    if '"' in text and not pl.Series([text]).str.contains(f"^(?:{cell}[{separator}\n])*$")[0]:
        return None
    width = len(next(csv.reader([first[0]], delimiter=separator)))
    content, names = text.encode(), list(map(str, range(width)))
    # A column that is asked for under a name that it lacks is not converted, and comes as nulls.
    asked = [f"no {name}" if k in unread else name for k, name in enumerate(names)]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(content),
            arrow_csv.ReadOptions(column_names=names, block_size=len(content), use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                include_columns=asked,
                include_missing_columns=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    (cells,) = table.combine_chunks().to_batches()
    return Run(pl.Series(np.arange(1, cells.num_rows + 1)), cells)


def _rows(
    text: str, rest: Iterator[str], line: int, separator: str, reading: Reading
) -> Iterator[tuple[int, int, list[str]]]:
    """The first line, last line and cells of each row in the block that follows `line`.

    A row that runs past the block's end brings in the next block of the `rest`.
    """
    waiting = deque(split_lines([text]))

    def lines() -> Iterator[str]:
        while True:
            while waiting:
                yield waiting.popleft()
            if (more := next(rest, None)) is None:
                return
            waiting.extend(split_lines([more]))

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    while waiting:
        opening, first = waiting[0], line + reader.line_num + 1
        try:
            cells = next(reader)
        except csv.Error:
            raise InvalidInput(
                f"Line {first} has a quote that is not closed at the very end of its cell: "
                f"{quote(opening[:-1])}. Close it there, with no space after it, and write a quote "
                'inside a quoted cell twice ("").'
            ) from None
        if (last := line + reader.line_num) > first and not reading.options.multiline_cells:
            _check_line_breaks(cells, first, separator, reading)
        yield first, last, cells


def _check_line_breaks(cells: list[str], line: int, separator: str, reading: Reading) -> None:
    """Two stray quotes make valid CSV in which the rows between them are one cell."""
    for position, cell in enumerate(cells):
        breaks = cell.count("\n")
        if breaks and cell.count(separator) == breaks * (len(cells) - 1) > 0:
            reading.warn(
                Code.ROWS_INSIDE_CELL,
                f"Line {line}, column {position + 1}: a quoted cell spans {breaks + 1} lines that "
                "look like rows. If they are, remove the stray quotes. If they are one "
                "text, upload the file with `multiline_cells=true`.",
            )
