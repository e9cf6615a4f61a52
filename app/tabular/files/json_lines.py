"""JSON Lines as cells, with each value meaning what it does in inline rows.

The json module reads it, since Polars would force one type on each key and round long ids.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from app.core.errors import InvalidInput
from app.core.text import as_text, quote
from app.tabular.files.cells import Cells
from app.tabular.files.reading import BATCH_CELLS, Reading
from app.tabular.files.text import blocks

_CONSTANTS = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}

# Objects come as tuples of pairs, in which a key that is given twice can still be seen.
_decoder = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_constant=_CONSTANTS.get)


def read_cells(path: Path, reading: Reading) -> Cells:
    cells = Cells(reading)
    positions: dict[str, int] = {}
    nested: set[str] = set()
    for first_line, text in blocks(path, reading.options.encoding or "utf-8"):
        for lines, rows in _batches(text, first_line, positions, reading):
            columns = {}
            for key, position in positions.items():
                values = [row.get(key) for row in rows]
                types = set(map(type, values))
                if types & {list, tuple}:
                    nested.add(key)
                elif key not in nested:
                    texts = values if types <= {str, type(None)} else list(map(as_text, values))
                    columns[position] = _series(texts, key, lines)
            cells.add(len(rows), columns, pl.Series(lines))
    for key, position in positions.items():
        if key in nested:
            reading.warn("nested_column", f"Column {quote(key)} is nested, and was left out.")
        else:
            cells.names[position] = as_text(key)
    return cells


def _batches(
    text: str, first_line: int, positions: dict[str, int], reading: Reading
) -> Iterator[tuple[list[int], list[dict[str, Any]]]]:
    """Line numbers and rows. New keys are added to `positions`."""
    lines: list[int] = []
    rows: list[dict[str, Any]] = []
    for line, source in enumerate(text.split("\n"), start=first_line):
        if source := source.strip():
            lines.append(line)
            rows.append(row := _parse(source, line))
            if not row.keys() <= positions.keys():
                for key in row:
                    _series([key], "a key", [line])
                    positions.setdefault(key, len(positions))
                    reading.check_shape(0, len(positions))
            if len(rows) * len(positions) > BATCH_CELLS:
                yield lines, rows
                lines, rows = [], []
    if rows:
        yield lines, rows


def _parse(source: str, line: int) -> dict[str, Any]:
    try:
        pairs, end = _decoder.raw_decode(source)
    except (ValueError, RecursionError):
        pairs, end = None, 0
    if not isinstance(pairs, tuple) or end < len(source):
        raise InvalidInput(
            f"Line {line} is not one whole JSON object: {quote(source)}. JSON Lines has an object "
            "on each line, with no brackets around them and no commas between them.",
            line=line,
        )
    row = dict(pairs)
    if len(row) < len(pairs):
        seen: dict[str, int] = {}
        twice = next(key for i, (key, _) in enumerate(pairs) if seen.setdefault(key, i) != i)
        raise InvalidInput(f"Line {line} has the key {json.dumps(twice[:60])} twice.", line=line)
    return row


def _series(texts: list[Any], key: str, lines: list[int]) -> pl.Series:
    """JSON can spell half of a surrogate pair, which is not a character."""
    try:
        "".join(filter(None, texts)).encode()
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        line = next(line for line, text in zip(lines, texts, strict=True) if half in (text or ""))
        detail = f"Line {line} has {json.dumps(half)}, half of a character, in {quote(key)}."
        raise InvalidInput(detail, line=line) from None
    return pl.Series(texts, dtype=pl.String)
