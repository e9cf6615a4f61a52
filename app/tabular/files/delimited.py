"""CSV and TSV as rows of cells.

Polars splits blocks in which no quote hides a separator or a line end. The others go to the csv
module, which is slower but knows the line of each row and notices a quote that is never closed.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import polars as pl

from app.core.errors import InvalidInput
from app.core.text import quote
from app.tabular.files.grid import as_rows
from app.tabular.files.reading import SEPARATORS, Reading
from app.tabular.files.text import blocks

_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?[,;|\t]*\n', re.IGNORECASE)


def read_rows(path: Path, reading: Reading) -> Iterator[pl.DataFrame]:
    options = reading.options
    rest = blocks(path, options.encoding or "utf-8")
    _, start = next(rest, (1, "\n"))
    if hint := _EXCEL_HINT.match(start):
        start = "\n" + start[hint.end() :]
        options.separator = options.separator or {v: k for k, v in SEPARATORS.items()}[hint[1]]
    options.separator = options.separator or _find_separator(start, reading)
    separator = SEPARATORS[options.separator]
    source = chain([(1, start)], rest)
    for first_line, text in source:
        rows = _split(text, first_line, separator)
        if rows is None:
            yield from _parse(text, first_line, source, separator, reading)
        else:
            yield rows


def _find_separator(text: str, reading: Reading) -> str:
    """The one that splits the most of the first lines, and the most evenly.

    csv.Sniffer gives up at a title, and takes decimal commas for separators.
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


def _split(text: str, first_line: int, separator: str) -> pl.DataFrame | None:
    """None where some quote does more than wrap a plain cell."""
    block = pl.Series([text[:-1]])
    if '"' in text:
        mark = re.escape(separator)
        cell = f'(?:[^"\n{mark}]*| *"[^"\n{mark}]*" *)'
        if not block.str.contains(f"^{cell}(?:[\n{mark}]{cell})*$").item():
            return None
        block = pl.Series([text[:-1].replace('"', "")])
    lines = block.str.split("\n").explode()
    numbers = pl.int_range(first_line, first_line + len(lines), eager=True)
    return pl.DataFrame({"line": numbers, "cells": lines.str.split(separator)})


def _parse(
    text: str, line: int, later: Iterator[tuple[int, str]], separator: str, reading: Reading
) -> Iterator[pl.DataFrame]:
    """Parses one block, and the next too for as long as a quoted cell runs over into it."""
    waiting = deque(text.split("\n")[:-1])

    def feed() -> Iterator[str]:
        while True:
            if not waiting:
                waiting.extend(next(later, (0, ""))[1].split("\n")[:-1])
            if not waiting:
                return
            yield waiting.popleft() + "\n"

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
    numbers: list[int] = []
    rows: list[str] = []
    while waiting:
        number, opening = line + reader.line_num, waiting[0]
        try:
            cells = next(reader)
        except csv.Error as error:
            alone = line + reader.line_num == number + 1
            cells = _parse_loosely(opening, number, separator, error, alone=alone)
        if line + reader.line_num > number + 1:
            _doubt_line_breaks(cells, number, separator, reading)
        numbers.append(number)
        rows.append("\0".join(cells))
        if len(rows) == 100_000 or not waiting:
            yield as_rows(numbers, rows)
            numbers, rows = [], []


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
