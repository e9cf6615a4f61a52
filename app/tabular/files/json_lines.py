"""JSON Lines as cells, with each value meaning what it does in inline rows.

The json module reads it, since Polars would force one type on each key and round long ids.
"""

import json
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from app.core.errors import InvalidInput
from app.core.text import as_text, quote
from app.core.warnings import Code
from app.tabular.files.cells import Cells
from app.tabular.files.pieces import pack
from app.tabular.files.reading import BATCH_CELLS, Reading
from app.tabular.files.text import blocks, split_lines

_CONSTANTS = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}

# Objects come as tuples of pairs, in which a key that is given twice can still be seen.
_decoder = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_constant=_CONSTANTS.get)


def read_cells(path: Path, reading: Reading) -> Cells:
    cells, positions, nested = Cells(reading), dict[str, int](), set[str]()
    lines = enumerate(split_lines(blocks(path, reading.options.encoding or "utf-8")), start=1)
    rows = ((line, _parse(text.strip(), line)) for line, text in lines if text.strip())
    while batch := dict(islice(rows, 1 + BATCH_CELLS // (len(positions) or BATCH_CELLS))):
        columns = {}
        for key in {key: None for row in batch.values() for key in row}:
            position = positions.setdefault(key, len(positions))
            reading.check_shape(0, len(positions))
            values = [row.get(key) for row in batch.values()]
            if not {list, tuple}.isdisjoint(map(type, values)):
                nested.add(key)
            elif key not in nested:
                columns[position] = pack(pl.Series(list(map(as_text, values)), dtype=pl.String))
        cells.add(len(batch), columns, pl.Series(list(batch)))
    for key in sorted(nested):
        message = f"Column {quote(key)} is nested, and was left out."
        reading.warn_of_column(key, Code.NESTED_COLUMN, message)
    cells.names = {place: as_text(key) for key, place in positions.items() if key not in nested}
    return cells


def _parse(source: str, line: int) -> dict[str, Any]:
    try:
        pairs, end = _decoder.raw_decode(source)
        if "\\u" in source:
            json.dumps(pairs, ensure_ascii=False).encode()  # Half of a surrogate pair is no text.
    except (ValueError, RecursionError):
        pairs, end = None, 0
    if not isinstance(pairs, tuple) or end < len(source):
        raise InvalidInput(
            f"Line {line} is not one whole JSON object: {quote(source)}. JSON Lines has an object "
            "on each line, with no brackets around them and no commas between them.",
            line=line,
        )
    if len(row := dict(pairs)) < len(pairs):
        ((twice, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidInput(f"Line {line} has the key {json.dumps(twice[:60])} twice.", line=line)
    return row
