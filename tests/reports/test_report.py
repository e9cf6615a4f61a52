"""What holds for the report of every kind."""

import re
import subprocess
import sys

import numpy as np
import pytest

from app.catalog import job_kinds
from app.jobs.downloads import job_report
from app.storage.owned import DATASETS
from tests.reports.cases import MARKUP, Page, hostile, report, scored
from tests.service import ROOT

SECTIONS = ["finding", "charts", "tables", "warnings", "method", "provenance"]


def assert_sound(page):
    assert [name for name in page.sections if name] == [s for s in SECTIONS if s in page.sections]
    assert {"finding", "tables", "method"} <= page.sections.keys()
    assert page.lead.endswith(".")
    assert page.result["provenance"]["data_sha256"] in page.sections["provenance"]
    shown = [value for name, value in page.attributes if (name, value) == ("class", "caution")]
    assert len(shown) == len(page.result["warnings"]) + page.result["finding"]["cautions"]
    text = " ".join([*page.sections.values(), *page.labels])
    assert not re.search(r"\b(None|nan|inf|[Cc]omplian\w*)\b", text)
    assert not page.tags & {"script", "img", "iframe", "object"}
    for name, value in page.attributes:
        assert name != "style" and not name.startswith("on")
        assert name not in ("href", "src") or value.startswith(("#", "data:"))


@pytest.mark.slow
@pytest.mark.parametrize("kind", job_kinds())
def test_every_kind_has_a_self_contained_report(run, kind):
    assert_sound(report(run, kind, job_kinds()[kind].example))


@pytest.mark.slow
@pytest.mark.parametrize("kind", job_kinds())
def test_users_text_stays_text(run, kind):
    page = report(run, kind, hostile(kind))
    assert_sound(page)
    assert MARKUP in page.sections["method"]
    assert not re.search(r"[\x00-\x09\x0b-\x1f\u202e]", page.html)
    assert "Long " * 20 not in page.html
    if kind not in ("frontier", "letters", "subgroup_search"):
        assert "$5 to $10" in page.labels
    if kind not in ("frontier", "explanation", "letters", "subgroup_search"):
        assert {"_under", "$\\frac{$", "</svg>&amp;", "北京大学"} <= set(page.labels)


def rows(groups, predictions, labels, **more):
    columns = {"g": list(groups), "p": predictions, "y": labels}
    output = {"score_column" if more.pop("score", False) else "prediction_column": "p"}
    return {"data": {"columns": columns}, "group_columns": ["g"]} | output | more


def people(values, **more):
    utility = {"kind": "additive", "value_column": "v"}
    return {"data": {"columns": {"v": values}}, "utility": utility} | more


LABEL = {"label_column": "y"}
NOBODY = {"policy": {"kind": "set", "members": []}}
EGALITARIAN = {"policy": {"kind": "egalitarian"}}
EXTREME = [-1e100, 1e100, 5e-324, 0]
AWKWARD = {
    "one row": ("audit", rows("a", [1], [1], **LABEL)),
    "nobody selected": ("audit", rows("aabb", [0] * 4, [0] * 4, **LABEL)),
    "no labels": ("audit", rows("aabb", [1, 0, 0, 0], [0] * 4)),
    "a constant score": ("audit", rows("aabb", [1] * 4, [0, 1, 1, 1], score=True, **LABEL)),
    "a score and one outcome": ("audit", rows("ab", [1, 2], [1, 1], score=True, **LABEL)),
    "a bare, extreme score": ("audit", rows("abab", EXTREME, [0] * 4, score=True)),
    "no ratios": ("impact_ratios", rows("ab", [0, 0], [0, 0])),
    "one group to fit": ("fit", rows("aaaa", EXTREME, [0, 1, 1, 0], score=True, **LABEL)),
    "no criterion": ("fit", rows("ab", [1, 0], [1, 0], criterion="none", **LABEL)),
    "a flat frontier": ("frontier", rows("ab", [1, 1], [1, 1], criterion="none", **LABEL)),
    "one worthless candidate": ("evaluation", people([0], **NOBODY)),
    "extreme values": ("evaluation", people(EXTREME, shapley=True, stability=False, **NOBODY)),
    "an egalitarian crowd": ("evaluation", people([1] * 40, group_columns=["v"], **EGALITARIAN)),
    "an empty best set": ("optimization", people([-1, -2])),
    "an empty draw": ("draw", people([1], **NOBODY)),
    "nobody to swap with": ("explanation", people([1], candidate=1, **EGALITARIAN)),
    "no utilities": ("comparison", people([1, 2], policies=[{"name": "e"} | EGALITARIAN])),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_results_have_reports(run, case):
    assert_sound(report(run, *AWKWARD[case]))


@pytest.mark.slow
def test_a_report_on_many_candidates_is_small_and_says_what_it_leaves_out(run):
    values = np.random.default_rng(0).random(100_000).round(5).tolist()
    policy = {"kind": "ranking", "column": "v", "size": 500}
    page = report(run, "evaluation", people(values, policy=policy, stability=False))
    assert len(page.html) < 100_000
    assert {"Selected (500)", "Not selected (99,500)"} <= set(page.labels)
    assert "the first 100 of 100,000" in page.sections["tables"]


def test_fifty_groups_are_all_drawn_and_more_are_all_listed(run):
    names = [f"Group {k}" for k in range(51)]
    request = scored(names) | {"threshold": 0.5}
    request["data"]["columns"]["group"][7] = names[0]
    page = report(run, "audit", request)
    assert len(page.html) < 100_000
    assert set(names) - set(page.labels) == {"Group 7"}
    assert "50 largest of 51 groups" in page.first_screen
    assert set(names) <= {row[0] for row in page.rows if row}


def test_a_report_names_its_dataset_and_outlives_it(run):
    data = run.upload(ROOT / "app" / "examples" / "loans.csv")
    request = {"data": data, "group_columns": ["gender"], "prediction_column": "approved"}
    assert "upload ·" in report(run, "audit", request).sections[""]
    with run.database.transaction() as connection:
        DATASETS.delete(connection, "", data["dataset_id"])
    assert "since deleted" in Page(job_report(run.context(), run.job_id).decode()).sections[""]


@pytest.mark.slow
def test_no_process_imports_matplotlib_to_start():
    start = "import sys, app.main; app.main.create_app(); sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", start], check=True, cwd=ROOT)
