"""Finding the header among the first rows of a sheet or a delimited file."""

import re

from app.core.errors import InvalidInput
from app.core.text import as_text, quote, quote_all
from app.core.warnings import Code
from app.tabular.files.reading import Reading, Row

_is_numeric = re.compile(r"[+-]?[.,]?[0-9][0-9.,\s]*(?:[eE][+-]?[0-9]+)?").fullmatch


def find_header(head: list[Row], reading: Reading) -> Row:
    """The chosen row, or else the first that is not a title."""
    chosen = reading.options.header_row
    if chosen and (not head or head[0][0] != chosen):
        raise InvalidInput(f"`header_row` is {chosen}, but {reading.place(chosen)} is empty.")
    if not head:
        above = " above the rows of `skip_footer`" if reading.options.skip_footer else ""
        raise InvalidInput(f"The file is empty{above}.")
    rows = [[as_text(cell) for cell in cells] for _, cells in head]
    if chosen == 0:
        return 0, [f"column_{position + 1}" for position in range(max(map(len, rows)))]
    index = 0 if chosen else _below_title(rows)
    line, names = head[index][0], rows[index]
    if index and all(map(_is_numeric, filter(None, names))):
        raise InvalidInput(
            f"The first row is narrower than the rest, and {reading.place(line)} has only numbers: "
            f"{quote_all(names, 4)}. Set `header_row` to the header's number, or to 0 if there is "
            "none, and check `separator`."
        )
    if index:
        reading.warn(
            Code.TITLE_SKIPPED,
            f"The header was found in {reading.place(line)}. What is above it was left out, "
            f"starting with {quote(next(filter(None, rows[0]), ''))}. If that is wrong, set "
            "`header_row`.",
        )
    if not chosen and not _reads_as_names(names, rows[index + 1 :]):
        reading.warn(
            Code.HEADER_LIKE_DATA,
            f"The header, {quote_all(names, 4)}, looks like data. Upload the file with "
            f"`header_row=0` if it has no header, or with `header_row={line}` if this is it.",
        )
    return line, names


def _below_title(rows: list[list[str]]) -> int:
    """The first full row if it is names above data, and otherwise the first over half full."""
    filled = [sum(map(bool, row)) for row in rows]
    most = max(filled)
    # Data frames write their index as a first column without a name.
    full = next(
        i for i, r in enumerate(rows) if filled[i] == most or (len(r) == most and all(r[1:]))
    )
    names, later = rows[full], rows[full + 1 :]
    as_long = 2 * sum(len(row) >= len(names) for row in later) > len(later)
    like_data = any(_all_numeric(c) or len(set(c)) < len(c) for c in _columns(names, later))
    if as_long and like_data and _reads_as_names(names, later):
        return full
    return next(i for i, count in enumerate(filled) if i == full or 2 * count > most)


def _reads_as_names(cells: list[str], later: list[list[str]]) -> bool:
    """No cell is a number; and one stands above numbers, or none comes again in its column."""
    pairs = [pair for pair in zip(cells, _columns(cells, later), strict=True) if pair[0]]
    above_numbers = any(_all_numeric(below) for _, below in pairs)
    repeated = any(cell in below for cell, below in pairs)
    return not any(map(_is_numeric, cells)) and (above_numbers or not repeated)


def _columns(names: list[str], later: list[list[str]]) -> list[list[str]]:
    return [[row[c] for row in later if c < len(row) and row[c]] for c in range(len(names))]


def _all_numeric(cells: list[str]) -> bool:
    return bool(cells) and all(map(_is_numeric, cells))
