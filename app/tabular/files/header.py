"""Finding the header among a sheet's first rows, and the names in it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from app.core.errors import InvalidInput
from app.core.text import quote, quote_all
from app.tabular.files.reading import Reading

_is_numeric = re.compile(r"[+-]?[.,]?[0-9][0-9.,\s]*(?:[eE][+-]?[0-9]+)?").fullmatch


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def find_header(rows: Sequence[Row], reading: Reading) -> Row:
    """The first row, unless it is sparse and a fuller one below it reads like names."""
    most = max(len(row.filled) for row in rows)
    fullest = next(i for i, row in enumerate(rows) if _is_full(row, most))
    if fullest and _reads_as_names(rows, fullest) and _has_data_below(rows, fullest):
        index = fullest
    else:
        index = next(i for i, row in enumerate(rows) if i == fullest or 2 * len(row.filled) > most)
    header = rows[index]
    if index and not _reads_as_names(rows, index):
        first = rows[0]
        raise InvalidInput(
            f"It is not clear where the header is: {reading.place(first.line)} has only "
            f"{quote_all(first.filled, 4)}, and {reading.place(header.line)} has "
            f"{quote_all(header.filled, 4)}, which look like data. Set `header_row` to the "
            "header's number, or to 0 if there is none, and check `separator`."
        )
    if index:
        reading.warn(
            "title_skipped",
            f"The header was found in {reading.place(header.line)}. What is above it was left "
            f"out, starting with {quote(rows[0].filled[0])}. If that is wrong, set `header_row`.",
        )
    elif not _reads_as_names(rows, 0):
        reading.warn(
            "header_like_data",
            f"The header, {quote_all(header.filled, 4)}, looks like data. If the file has no "
            "header, set `header_row=0`.",
        )
    return header


def _is_full(row: Row, most: int) -> bool:
    """Data frames write their index as a first column without a name."""
    return len(row.filled) == most or (len(row.cells) == most and all(row.cells[1:]))


def _below(rows: Sequence[Row], index: int, position: int) -> list[str]:
    return [
        cell for row in rows[index + 1 :] for cell in row.cells[position : position + 1] if cell
    ]


def _reads_as_names(rows: Sequence[Row], index: int) -> bool:
    """No cell is a number; and one stands above numbers, or none comes again in its column."""
    cells = rows[index].cells
    if any(map(_is_numeric, cells)):
        return False
    columns = [(cell, _below(rows, index, position)) for position, cell in enumerate(cells) if cell]
    return any(below and all(map(_is_numeric, below)) for _, below in columns) or not any(
        cell in below for cell, below in columns
    )


def _has_data_below(rows: Sequence[Row], index: int) -> bool:
    """Most rows below are as long, and some column has only numbers or has repeats."""
    header, later = rows[index], rows[index + 1 :]
    if 2 * sum(len(row.cells) >= len(header.cells) for row in later) <= len(later):
        return False
    columns = (_below(rows, index, position) for position in range(len(header.cells)))
    return any(
        cells and (all(map(_is_numeric, cells)) or len(set(cells)) < len(cells))
        for cells in columns
    )


def check_distinct(names: dict[int, str]) -> None:
    first: dict[str, int] = {}
    for position, name in names.items():
        if first.setdefault(name, position) != position:
            raise InvalidInput(
                f"Columns {first[name] + 1} and {position + 1} are both named {quote(name)}. "
                "Rename one of them. If the header of a CSV or XLSX file is in another row, set "
                "`header_row`.",
                column=name,
            )
