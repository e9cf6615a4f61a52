"""Every job through the client gives what the service gives, as typed results."""

import html
import io
import pickle
import tomllib
from typing import get_type_hints

import openpyxl
import pandas as pd
import polars as pl
import pytest

import evenhand
from app import __version__
from app.catalog import job_kinds
from evenhand.records import Origin, Record
from scripts.generate_client import generate
from tests.service import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::evenhand.EvenhandWarning")

AUDIT = {"group_columns": ["gender"], "prediction_column": "approved", "label_column": "repaid"}
FIT = {"group_columns": ["gender"], "score_column": "score", "label_column": "repaid"}
APPLICANTS = ROOT / "app/examples/applicants.csv"
UTILITY = {"kind": "log_linear", "outcome_columns": ["math", "science"]}


@pytest.mark.slow
def test_the_clients_types_are_those_of_the_service():
    stale = [path.name for path, text in generate() if path.read_text() != text]
    assert not stale, "A schema has changed. Run `make generate`."
    project = tomllib.loads((ROOT / "client/pyproject.toml").read_text())["project"]
    assert project["version"] == __version__, "Set the version in client/pyproject.toml too."


def assert_declared(value):
    """Each field is one that an editor offers, and each object below it has a class."""
    if isinstance(value, Record):
        assert set(value) <= set(get_type_hints(type(value))), type(value)
        value = [getattr(value, name) for name in value]
    if isinstance(value, dict):
        assert "low" not in value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        assert_declared(item)


def comparable(result):
    """Without what differs from one job to the next."""
    varying = ("provenance", "dataset_name", "dataset_id", "rule", "rule_id", "outcome_model_id")
    return {name: value for name, value in result.items() if name not in varying}


@pytest.mark.parametrize("kind", job_kinds().values(), ids=lambda kind: kind.name)
def test_each_kinds_example_gives_the_same_from_a_frame(connected, client, run, kind):
    fields = dict(kind.example)
    if data := fields.pop("data", None):
        data = pl.DataFrame(data.get("columns") or data["rows"], strict=False)
        data = data.with_columns(unrelated=pl.lit("private"))
    result = getattr(connected, kind.method or kind.name)(data, **fields)

    assert type(result).__name__ == kind.result.__name__
    assert_declared(result)
    if kind.name != "draw" or "seed" in fields:
        assert comparable(result.to_dict()) == comparable(run(kind.name, kind.example))
    table, written = result.table(), client.get(f"/v1/jobs/{result.job_id}/table.csv").content
    table = table.write_csv() if data is not None else table.to_csv(index=False)
    expected = pd.read_csv(io.BytesIO(written)).dropna(axis="columns", how="all")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(table)), expected, check_dtype=False)


def test_a_result_has_attributes_a_report_and_a_notebook_display(connected, loans, tmp_path):
    audit = connected.audit(loans, **AUDIT)
    rates = loans.groupby("gender").approved.mean()
    assert audit.gaps["demographic_parity"].value == pytest.approx(rates["M"] - rates["F"])
    assert audit.gaps.demographic_parity is audit.gaps["demographic_parity"]
    assert audit.table()["rates.selection_rate.value"].tolist() == pytest.approx(rates.tolist())
    assert "rows=2000" in repr(audit) and len(repr(audit)) < 1000
    with pytest.raises(AttributeError, match="gap"):
        _ = audit.gap

    page = audit.save_report(tmp_path / "audit.html").read_text()
    assert page.lower().startswith("<!doctype html>") and "16.2" in page
    assert f'srcdoc="{html.escape(page)}"' in audit._repr_html_()
    assert connected.jobs.result(audit.job_id) == audit

    copy = pickle.loads(pickle.dumps(audit))
    assert copy == audit and copy.table().equals(audit.table())
    assert copy._repr_html_() is None


def test_a_job_is_renamed_found_and_saved_for_excel(connected, loans, tmp_path):
    audit = connected.audit(loans, **AUDIT)
    connected.jobs.rename(audit.job_id, "Zoë's 100% & more")
    assert [job.id for job in connected.jobs.list(name="ë's 100% &")] == [audit.job_id]
    assert connected.jobs.list(name="ë's 100% &", kind="fit") == []
    assert connected.jobs.list(name="ë's 100% &", status="failed") == []
    sheet = openpyxl.load_workbook(audit.save_table(tmp_path / "a.XLSX"))["Selection by group"]
    assert [cell.value for cell in sheet["C"][-2:]] == [420, 627]


def test_warnings_and_problems_become_pythons_own(connected, loans):
    with pytest.warns(evenhand.EvenhandWarning, match="protected group") as caught:
        connected.fit(loans, **FIT)
    assert (caught[0].message.code, caught[0].filename) == ("uses_protected_group", __file__)

    with pytest.raises(evenhand.EvenhandError, match=r'mean "gender".*"age_band"') as error:
        connected.audit(loans, **AUDIT | {"group_columns": ["gendr"]})
    assert error.value.type == "/problems/invalid-input"
    assert pickle.loads(pickle.dumps(error.value)).detail == error.value.detail

    impossible = {"size": {"max": 2}, "quotas": [{"column": "gender", "value": "F", "min": 3}]}
    with pytest.raises(evenhand.EvenhandError) as error:
        connected.optimize(APPLICANTS, utility=UTILITY, constraints=impossible)
    assert error.value.type == "/problems/infeasible" and error.value.problem["relaxation"]


def test_a_later_job_gets_the_columns_of_what_it_refers_to(connected):
    people = pd.read_csv(APPLICANTS).assign(id=range(100, 160))
    quota = {"size": {"max": 5}, "quotas": [{"column": "region", "value": "coast", "min": 4}]}
    best = connected.optimize(people, id_column="id", utility=UTILITY, constraints=quota)
    chosen = people.merge(best.table().query("selected"), on="id")
    assert (chosen.region == "coast").sum() >= 4

    moved = people.assign(region=people.region.where(~people.id.isin(chosen.id), "inland"))
    assert not connected.draw(people, id_column="id", policy=best).violations
    assert connected.draw(moved, id_column="id", policy=best).violations

    fields = {"feature_columns": ["language", "region"], "outcome_columns": ["math"]}
    model_id = connected.fit_outcome_model(people, **fields).outcome_model_id
    learned = {"kind": "log_linear", "outcome_model_id": model_id}
    policy = {"kind": "linear", "probabilities": 0.5}
    assert len(connected.evaluate(people[:3], utility=learned, policy=policy).candidates) == 3
    assert connected.outcome_models.get(model_id).features[1].kind == "categorical"


def test_a_result_of_an_earlier_release_has_none_for_later_fields():
    old = evenhand.results.AuditResult({"warnings": [{"code": "a", "message": "b"}]}, Origin())
    assert (old.finding, old.warnings[0].severity) == (None, None)
    assert "AuditResult(" in repr(old) and not hasattr(old, "fnding")


def test_a_rule_decides_in_the_callers_own_frame(connected, loans, sent, tmp_path, monkeypatch):
    rule = connected.fit(loans, **FIT).rule
    people = loans.sample(300, random_state=0)
    decided = rule.decide(people, id_column="id")
    assert b"age_band" not in sent[-1].content
    assert decided.index.equals(people.index) and decided.id.equals(people.id)
    assert 0 < decided.probability.between(0, 1, inclusive="neither").mean() < 1

    named = rule.decide(people, id_column="id", carry_columns=["age_band"])
    assert named.columns[1] == "carried.age_band" and named.iloc[:, 1].equals(people.age_band)

    copy = connected.rules.upload(rule.save(tmp_path / "rule.json"))
    assert copy.id != rule.id and (tmp_path / "rule.json").stat().st_mode & 0o077 == 0
    stored = len(connected.datasets.list())
    monkeypatch.setattr(evenhand.uploads, "MOST_INLINE_ROWS", 10)
    again = copy.decide(pl.from_pandas(people), id_column="id")
    assert again["decision"].to_list() == decided.decision.tolist()
    assert len(connected.datasets.list()) == stored

    assert copy.id in [each.id for each in connected.rules.list()]
    connected.rules.delete(copy.id)
    with pytest.raises(evenhand.EvenhandError) as error:
        connected.rules.get(copy.id)
    assert error.value.type == "/problems/not-found"


def test_a_file_is_read_with_options_and_then_used_by_any_job(connected, tmp_path):
    (file := tmp_path / "hires.csv").write_text("sex;year;hired\nF;1;1\nM;1;0\nM;2;1\nTotal;;2\n")
    dataset = connected.datasets.upload(file, skip_footer=1)
    assert (dataset.name, dataset.rows) == ("hires.csv", 3)
    fields = {"group_columns": ["sex"], "prediction_column": "hired", "where": {"year": [1]}}
    assert connected.audit(dataset, **fields).gaps.demographic_parity.value == 1


def test_a_monitor_takes_frames_and_never_shows_a_status_from_before(connected, loans, sent):
    monitor = connected.monitors.create(name="Loans", limits={"min_impact_ratio": 0.95}, **AUDIT)
    assert (monitor.status, monitor.events) == ("watching", 0)
    assert monitor.record(loans.drop(columns="repaid"), id_column="id").added == 2000
    assert b"age_band" not in sent[-1].content
    assert monitor.record(loans[["id", "repaid"]][:50], id_column="id").labelled == 50
    assert (monitor.status, monitor.events, monitor.labelled) == ("alarm", 2000, 50)
    assert_declared(monitor)
    assert monitor.table().set_index("group.gender").selected.to_dict() == {"F": 420, "M": 627}
    assert "Loans" in monitor.report()
    assert monitor.acknowledge().status == "watching" and monitor.alarms[0].acknowledged_at

    blind = connected.fit(loans, **FIT, uses_group=False, criterion="none").rule
    blind.decide(loans[:3].assign(id=[1, 2, 3]), id_column="id", monitor_id=monitor.id)
    assert monitor.refresh().events == 2003
    assert connected.monitors.get(monitor.id, every="year").refresh().every == "year"
    assert monitor.id in [each.id for each in connected.monitors.list()]
    connected.monitors.delete(monitor.id)
