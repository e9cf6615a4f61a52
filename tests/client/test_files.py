"""A file's path as a job's data: which of its columns leave the caller's machine."""

import json

import pandas as pd
import pytest

import evenhand
from evenhand import extracts, uploads

pytestmark = pytest.mark.slow

ASKED = {"group_columns": ["gender"], "prediction_column": "approved"}
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.fixture
def people(loans):
    return loans[:300].assign(passport=[f"SECRET-{k}" for k in range(300)])


def uploaded(sent):
    return [r for r in sent if (r.method, r.url.path) == ("POST", "/v1/datasets")]


@pytest.mark.parametrize("format", WRITERS)
def test_only_the_named_columns_are_sent_and_the_result_is_the_whole_files(
    connected, people, sent, tmp_path, format
):
    WRITERS[format](people, path := tmp_path / f"people.{format}")
    result = connected.audit(path, **ASKED)
    assert connected.audit(path, **ASKED).groups == result.groups
    (upload,) = uploaded(sent)
    account = json.loads(upload.content.split(b"\n")[1])
    assert [column["name"] for column in account["columns"]] == ["gender", "approved"]
    assert b"SECRET" not in upload.content
    assert connected.audit(connected.datasets.upload(path), **ASKED).to_dict() == result.to_dict()


def test_a_client_that_was_installed_alone_has_the_other_columns_dropped(
    connected, people, tmp_path, monkeypatch
):
    monkeypatch.setattr(uploads, "reader", lambda: None)
    people.to_csv(path := tmp_path / "alone.csv", index=False)
    connected.audit(path, **ASKED)
    (dataset,) = connected.datasets.list(name="alone.csv")
    assert [column.name for column in dataset.columns] == ["gender", "approved"]
    assert "passport" in dataset.columns_left_out


def test_errors_speak_of_the_whole_file(connected, people, tmp_path):
    people.to_csv(path := tmp_path / "people.csv", index=False)
    with pytest.raises(evenhand.EvenhandError, match='Did you mean "gender"'):
        connected.audit(path, group_columns=["gendre"], prediction_column="approvd")
    some = connected.datasets.upload(path, columns=["approved"], missing_values=["NA"])
    assert some.options.missing_values == ["NA"]
    with pytest.raises(evenhand.EvenhandError, match='"gender" was left out'):
        connected.audit(some, **ASKED)
    with pytest.raises(evenhand.EvenhandError, match="header_row"):
        connected.datasets.upload(path, columns=["approved"], header_row=-1)
    path.write_text(path.read_text() + "one,two\n")
    with pytest.raises(evenhand.EvenhandError, match="Line 302 ends before") as caught:
        connected.audit(path, **ASKED)
    assert (caught.value.type, caught.value.problem["line"]) == ("/problems/invalid-input", 302)


def test_a_later_job_knows_the_rows_by_their_file_whichever_columns_it_names(connected, tmp_path):
    pd.DataFrame({"a": [3, 1, 2], "b": [5, 6, 8]}).to_csv(path := tmp_path / "a.csv", index=False)
    best = connected.optimize(
        path, utility={"kind": "additive", "value_column": "a"}, constraints={"size": {"max": 1}}
    )
    other = connected.evaluate(path, utility={"kind": "additive", "value_column": "b"}, policy=best)
    assert other.expected_utility == 5


def test_a_reader_that_was_killed_is_replaced(connected, people, tmp_path):
    people.to_csv(path := tmp_path / "people.csv", index=False)
    first = connected.audit(path, **ASKED)
    (process := extracts.reader()._process).kill()
    process.wait()
    assert connected.audit(path, **ASKED).groups == first.groups
