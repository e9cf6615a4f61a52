import csv
import io

from app.reports.table import job_table
from app.services.catalog import job_kinds


def table(run, kind, request):
    run(kind, request)
    return list(csv.DictReader(io.StringIO(job_table(run.context(), run.job_id).decode())))


def test_formulas_stay_text_and_numbers_stay_numbers(run):
    ids = ["=1+1", "@cmd", "-5", "+x"]
    request = {
        "candidates": ids,
        "utility": {"kind": "table", "sets": [{"members": ids[:1], "value": -1}]},
        "policy": {"kind": "linear", "probabilities": 0},
    }
    rows = table(run, "evaluation", request)
    assert [row["id"] for row in rows] == ["'=1+1", "'@cmd", "-5", "'+x"]
    assert rows[0]["emc"] == "-1.0"


def test_nested_fields_become_columns_once(run):
    columns = table(run, "comparison", job_kinds()["comparison"].example)[0]
    assert "predicted.expected_utility" in columns
    assert any(name.startswith("predicted.price_of_parity.") for name in columns)
    assert "predicted.price_of_parity" not in columns
