import json

from app.schemas.records import ROWS_PER_PIECE
from app.services.results import StoredResult


def test_a_long_list_reads_as_its_json_though_its_first_rows_are_null():
    blank = {"id": '"},{', "carried": {"name": None}, "rank": None, "value": 1}
    last = {"id": "é", "carried": {"name": "Zoë"}, "rank": 2, "value": 0.1 + 0.2}
    rows = [*[blank] * ROWS_PER_PIECE, last]
    result = StoredResult(json.dumps({"people": rows, "none": [], "size": 3}, indent=1).encode())
    assert result.frame("people").to_dicts() == rows
    assert (result.count("people"), result.frame("none").height) == (len(rows), 0)
    assert dict(result) == {"people": rows, "none": [], "size": 3}
