"""A row of totals is never a person, and a person is never taken for one."""

import csv
import io

import numpy as np
import pytest

from app.core.errors import InvalidInput
from app.schemas.common import Data
from app.schemas.datasets import Account, ReadOptions
from app.services.data import inline_source, to_table
from app.services.datasets import store_dataset

PEOPLE = "id,sex,score\n" + "".join(f"r{i},{'FM'[i % 2]},{i}.5\n" for i in range(8))
SUBTOTALS = "team,name,n\na,Ann,7\na,Bo,6\na,Subtotal,13\nb,Cy,8\nb,Di,1\nb,Ed,2\nb,Subtotal,11\n"


@pytest.fixture(params=["file", "inline"])
def data(request, run, tmp_path):
    def data(content):
        if request.param == "inline":
            return {"rows": list(csv.DictReader(io.StringIO(content)))}
        (tmp_path / "a.csv").write_text(content)
        return run.upload(tmp_path / "a.csv")

    return data


def test_the_best_person_is_selected_and_not_the_total(run, data):
    request = {
        "data": data("name,score\nAnn,7\nBo,6\nCy,8\nTotal,21\n"),
        "id_column": "name",
        "utility": {"kind": "additive", "value_column": "score"},
        "constraints": {"size": {"max": 1}},
    }
    result = run("optimization", request)
    assert result["selected"] == ["Cy"]
    assert [(w["code"], w["message"][:5]) for w in result["warnings"]] == [
        ("totals_left_out", "Row 4")
    ]


@pytest.mark.parametrize(
    ("content", "totals"),
    [
        (PEOPLE + "TOTAL:,all,32", [9]),
        (PEOPLE + ",Grand total,32\nNote,,", [9]),
        (PEOPLE.replace("\n", "\nAll,,32\n", 1), [1]),
        ("name,n\nAnn,3\nBo,4\nTotal,7", [3]),
        ("name,n\nAnn,-3\nBo,4\nCy,5\nSum,6", [4]),
        ("name,pay,age\nAnn,$3,30\nBo,$4,40\nCy,$5,50\nTotal,$12,40", [4]),
        (SUBTOTALS, [3, 7]),
        (SUBTOTALS + "Grand Total,,24", [3, 7, 8]),
        ("team,n\na,7\na,6\na Total,13\nb,8\nb,1\nb Total,9\nGrand Total,22", [3, 6, 7]),
        ("sex,hired,n\nF,1,5\nF,0,9\nM,1,7\nM,0,8\nTotal,1,12\nTotal,0,17", [5, 6]),
    ],
)
def test_labelled_rows_that_add_up_are_left_out(run, data, content, totals):
    context = run.context()
    kept = context.table(Data(**data(content))).row_numbers().tolist()
    assert kept == [row for row in range(1, len(content.splitlines())) if row not in totals]
    assert [warning.code for warning in context.warnings] == ["totals_left_out"]


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ("firm,score\nBP,1\nShell,2\nTotal,7\n", 3),
        ("id,name,score\n1,Ann,5\n2,Bo,6\n3,Total,4\n", 3),
        (PEOPLE + ",,32", 9),
        (PEOPLE + "Suma,F,32", 9),
        (PEOPLE + "Mean,all,4", 9),
        (PEOPLE + "Total,all,32\nAverage,all,4", 9),
        (PEOPLE.replace("r2", "Subtotal,all,2\nr2"), 3),
    ],
)
def test_a_label_or_a_sum_alone_stops_the_job(run, data, content, row):
    with pytest.raises(InvalidInput, match=f"Row {row} looks like totals.*`keep_totals=true`"):
        run.context().table(Data(**data(content)))


@pytest.mark.parametrize(
    "content",
    [
        "firm,score\nTotal,1\nShell,2\nTotal,3\n",
        "firm,hired\nTotal,1\nBP,1\nBP,0\nBP,1\nBP,0\nTotal,1\n",
        "name,score\nAnn,7\nBo,6\nSum,5\nMean,9\nTotal Energies,4\n",
        "id,rating,pay\n1,Good,9\n2,Poor,2\n3,Average,4\n4,Good,8\n",
        "id,cost\nbig,10\n" + "small,1\n" * 10,
        PEOPLE.replace("r1,", "Total,"),
    ],
)
def test_people_and_groups_with_such_names_stay(run, data, content):
    context = run.context()
    assert context.table(Data(**data(content))).rows == content.count("\n") - 1
    assert not context.warnings


def test_a_large_group_called_total_is_never_left_out(run):
    rng = np.random.default_rng(0)
    for share in np.linspace(0.1, 0.7, 40):
        firms = np.where(rng.random(60) < share, "Total", "BP")
        columns = {f"x{k}": rng.integers(k + 2, size=60).tolist() for k in range(6)}
        columns["firm"] = ["Total", "Total", *firms[2:]]
        assert run.context().table(Data(columns=columns)).rows == 60


@pytest.mark.parametrize(("options", "rows"), [({"keep_totals": True}, 3), ({"skip_footer": 1}, 2)])
@pytest.mark.parametrize("last", [3, 7])
def test_the_upload_says_which_it_is(run, tmp_path, last, options, rows):
    (path := tmp_path / "a.csv").write_text(f"firm,score\nBP,1\nShell,2\nTotal,{last}\n")
    dataset = store_dataset(run.context(), path, "a", ReadOptions(**options))
    assert (run.context().table(Data(dataset_id=dataset.id)).rows, dataset.warnings) == (rows, [])


def test_a_dataset_that_an_earlier_release_only_warned_of(run):
    source = inline_source(Data(columns={"id": ["A", "B", "Total"], "n": [3, 4, 7]}), "/data")
    warning = {"code": "possible_totals", "message": "It was kept as data."}
    account = Account(preview=[], options=ReadOptions(), warnings=[warning])
    stored, context = source._replace(sha256="0", account=lambda: account), run.context()
    assert to_table(stored, context.limits, context.warn, "/data").texts("id") == ["A", "B"]


def test_every_row_of_an_inline_batch_is_a_person(run):
    batch = Data(columns={"id": ["A", "B", "Total"], "n": [3, 4, 7]})
    assert run.context().table(batch, is_batch=True).rows == 3
