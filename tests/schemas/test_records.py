"""Results are written in pieces, which together must be plain JSON."""

import json

import numpy as np
import pytest
from pydantic import BaseModel

from app.schemas.records import ROWS_PER_PIECE, Records, to_json_pieces

AWKWARD = '[\0]", \\u0000 é'


class Row(BaseModel):
    id: str
    value: float


class Result(BaseModel):
    note: str
    first: Records[Row]
    second: Records[Row]


@pytest.mark.parametrize(
    ("rows", "pieces"), [(0, 1), (1, 1), (ROWS_PER_PIECE, 1), (ROWS_PER_PIECE + 1, 3)]
)
def test_pieces_join_to_the_whole_result(rows, pieces):
    ids, values = [f"{AWKWARD}{i}" for i in range(rows)], np.arange(rows) / 7
    first, second = (Records(Row, id=ids, value=sign * values) for sign in (1, -1))
    written = list(to_json_pieces(Result(note=AWKWARD, first=first, second=second)))
    assert len(written) == pieces
    assert json.loads(b"".join(written)) == {
        "note": AWKWARD,
        "first": [{"id": id_, "value": i / 7} for i, id_ in enumerate(ids)],
        "second": [{"id": id_, "value": -i / 7} for i, id_ in enumerate(ids)],
    }
