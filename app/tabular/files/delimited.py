"""CSV and TSV as rows of cells.

The csv module is slower than Polars' reader, but it knows the line of each row, and it notices a
short row and a quote that is never closed.
"""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, tee
from pathlib import Path

import polars as pl

from app.core.errors import InvalidInput
from app.core.text import quote
from app.tabular.files.grid import as_rows
from app.tabular.files.reading import SEPARATORS, Reading
from app.tabular.files.text import BLOCK, blocks

_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?[,;|\t]*\n', re.IGNORECASE)


def read_rows(path: Path, reading: Reading) -> Iterator[pl.DataFrame]:
    options = reading.options
    rest = blocks(path, options.encoding or "utf-8")
    _, start = next(rest, (1, "\n"))
    if hint := _EXCEL_HINT.match(start):
        start = "\n" + start[hint.end() :]
        options.separator = options.separator or {v: k for k, v in SEPARATORS.items()}[hint[1]]
    options.separator = options.separator or _find_separator(start, reading)
    texts = chain([start], (text for _, text in rest))
    lines = chain.from_iterable(io.StringIO(text, newline="\n") for text in texts)
    yield from _parse(lines, SEPARATORS[options.separator], reading)


def _find_separator(text: str, reading: Reading) -> str:
    """The one that splits the most of the first lines, and the most evenly.

    csv.Sniffer gives up on a short file with a title, and cannot say when two separators fit.
    """
    first_line = reading.options.header_row or 1
    sample = list(islice(filter(str.strip, text.split("\n")[first_line - 1 :]), 100))
    fits = {name: fit for name, mark in SEPARATORS.items() if (fit := _fit(sample, mark))}
    best = max(fits, key=fits.__getitem__, default="comma")
    # Under a wrong separator, a stray quote can make one even row of all the lines.
    even = [name for name, fit in fits.items() if fit[:2] == (0, 0) and fit[3] >= fits[best][3]]
    if rivals := [name for name in even if name != best]:
        reading.warn(
            "ambiguous_separator",
            f"The file was read with `separator={best}`, but `separator={rivals[0]}` splits its "
            "first lines as evenly. Check the columns.",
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


def _parse(lines: Iterator[str], separator: str, reading: Reading) -> Iterator[pl.DataFrame]:
    """Batches of about a block's size."""
    lines, copies = tee(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    numbers: list[int] = []
    rows: list[str] = []
    size = 0
    for opening in copies:
        number = reader.line_num + 1
        try:
            cells = next(reader)
        except csv.Error as error:
            alone = reader.line_num == number
            cells = _parse_loosely(opening[:-1], number, separator, error, alone=alone)
        if reader.line_num > number:
            _doubt_line_breaks(cells, number, separator, reading)
            deque(islice(copies, reader.line_num - number), maxlen=0)
        numbers.append(number)
        rows.append(row := "\0".join(cells))
        if (size := size + len(row) + 1) >= BLOCK:
            yield as_rows(numbers, rows)
            numbers, rows, size = [], [], 0
    yield as_rows(numbers, rows)


def _parse_loosely(
    text: str, line: int, separator: str, error: csv.Error, *, alone: bool
) -> list[str]:
    """Padding after a closing quote is harmless. Anything else could join or shift cells."""
    unpadded = re.sub(f'" +(?={re.escape(separator)}|$)', '"', text)
    if alone:
        with suppress(csv.Error):
            reader = csv.reader([unpadded], delimiter=separator, skipinitialspace=True, strict=True)
            return next(reader)
    too_long = f" within {csv.field_size_limit():,} characters" if "limit" in str(error) else ""
    raise InvalidInput(
        f"Line {line} has a quote that is not closed at the end of its cell{too_long}: "
        f'{quote(text)}. Close it, and write a quote inside a quoted cell twice ("").'
    )


def _doubt_line_breaks(cells: list[str], line: int, separator: str, reading: Reading) -> None:
    """Two stray quotes make valid CSV in which the rows between them are one cell."""
    for position, cell in enumerate(cells):
        breaks = cell.count("\n")
        if breaks and cell.count(separator) == breaks * (len(cells) - 1) > 0:
            reading.warn(
                "rows_inside_cell",
                f"Line {line}, column {position + 1}: a quoted cell spans {breaks + 1} lines that "
                "look like rows. If they are, remove the stray quotes.",
            )
