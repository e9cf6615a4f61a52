"""The files of decisions that the workbench hands over."""

import io
import json

import openpyxl
import pytest

from app.core.errors import InvalidInput
from app.features.rules.decisions.for_readers import decisions_file
from app.features.rules.shared.decider import Decider
from app.features.rules.shared.rules import EXAMPLE
from app.features.rules.shared.schemas.rules import DecisionsRequest
from app.reports.workbook import writing

PEOPLE = {"name": ["Zoë", "=x"], "Réf {}": ["007", "8"], "gender": ["M", "M"], "score": [0.9, 0.1]}


def download(run, extension, **more):
    request = DecisionsRequest(data={"columns": PEOPLE}, id_column="Réf {}", **more)
    decider = Decider.from_json(json.dumps(EXAMPLE).encode())
    return decisions_file(run.context(), decider, request, extension)


def test_the_workbook_has_the_users_own_columns_and_yes_or_no(run):
    assert list(openpyxl.load_workbook(io.BytesIO(download(run, "xlsx"))).active.values) == [
        ("Réf {}", "The rule's decision", "Chance of a yes", "name", "gender", "score"),
        ("007", "yes", 1, "Zoë", "M", 0.9),
        ("8", "no", 0, "=x", "M", 0.1),
    ]


def test_the_csv_tells_excel_its_encoding_and_has_the_chosen_columns(run):
    assert download(run, "csv", carry_columns=["name"]).decode().splitlines() == [
        "\ufeffRéf {},The rule's decision,Chance of a yes,name",
        "007,yes,1.0,Zoë",
        "8,no,0.0,'=x",
    ]


def test_too_long_a_workbook_is_refused_before_anything_is_decided(run, monkeypatch):
    monkeypatch.setattr(writing, "MOST_CELLS", 11)
    monkeypatch.delattr(Decider, "decide")
    with pytest.raises(InvalidInput, match="at least 12"):
        download(run, "xlsx")
