"""A first screen is in the reader's words, keeps their names whole, and holds what matters."""

import pytest
from pydantic import TypeAdapter

from app.core.stats.rates import RATES
from app.features.audits.audit.schemas import AuditRequest
from app.features.rates.report import estimates
from app.features.rates.report.terms import Terms, terms_of
from app.features.rates.schemas import Condition
from app.schemas.common import Caution, Finding
from tests.reports.cases import report

ISLANDER = "Native Hawaiian or Other Pacific Islander (Not Hispanic or Latino)"
NATIVE = "American Indian or Alaska Native (Not Hispanic or Latino)"


def hires(**fields):
    columns = {
        "Race": [ISLANDER, ISLANDER, NATIVE, NATIVE],
        "Status": ["Hired", "Rejected"] * 2,
        "people": [100, 400, 200, 300],
    }
    asked = {"data": {"columns": columns}, "group_columns": ["Race"], "favorable": "yes"}
    asked |= {"weight_column": "people", "weights_are": "counts"}
    return asked | {"prediction_column": "Status", "positive_prediction": "Hired"} | fields


@pytest.mark.parametrize(
    ("fields", "good"),
    [
        ({"prediction_column": "s", "positive_prediction": "Hired"}, "were “Hired”"),
        ({"prediction_column": "s", "positive_prediction": ["A", "B"]}, "had “A” or “B” in “s”"),
        ({"prediction_column": "s", "positive_prediction": [*"ABCD"]}, "had a yes in “s”"),
        ({"prediction_column": "flagged", "favorable": "no"}, "were not “flagged”"),
        ({"prediction_column": "flagged", "positive_prediction": "0"}, "had “0” in “flagged”"),
        ({"prediction_column": "proceed"}, "had a yes in “proceed”"),
        ({"score_column": "s", "threshold": 5, "favorable": "no"}, "scored below 5 on “s”"),
        (
            {"score_column": "s", "threshold": 5, "score_direction": "lower"},
            "scored at most 5 on “s”",
        ),
    ],
)
def test_a_decision_is_named_by_its_own_column_and_value(fields, good):
    asked = {"data": {"columns": {"g": ["a"]}}, "group_columns": ["g"]} | fields
    assert terms_of(AuditRequest.model_validate(asked)).good == good


def test_every_rate_has_a_meaning_of_its_own():
    assert len({Terms().meaning(name) for name in RATES}) == len(RATES)


def test_a_first_screen_has_whole_names_the_figures_and_one_chart(run):
    page = report(run, "audit", hires())
    assert page.lead == (
        f"People in “{ISLANDER}” were “Hired” less often than in “{NATIVE}”: 20.0% against 40.0%, "
        "beyond chance."
    )
    assert f"“{ISLANDER}”100of 500" in page.first_screen
    assert page.html.partition("</section>")[0].count("<figure>") == 1
    assert ISLANDER in " ".join(page.labels)
    assert "label_column" not in page.sections["tables"]
    assert page.sections["tables"].count("real outcomes were not given") == 1


def test_a_pass_keeps_a_gap_and_the_rows_that_were_left_out_on_the_first_screen(run):
    asked = hires(limits={"min_impact_ratio": 0.3})
    for name, cell in (("Race", "Other"), ("Status", "Hired"), ("people", 9)):
        asked["data"]["columns"][name].append(cell)
    asked["data"]["where"] = {"Race": [ISLANDER, NATIVE]}
    page = report(run, "audit", asked)
    assert "verdict is pass" in page.lead
    assert "20.0% against 40.0%" in page.first_screen and "were left out" in page.first_screen
    assert "Groups are compared with" not in page.first_screen


def test_cautions_come_first_among_the_notes():
    finding = Finding.of("So.", ["a", Caution("b"), "c"])
    assert (finding.notes, finding.cautions) == (["b", "a", "c"], 1)


def test_a_condition_lists_all_its_values():
    values = [f"Office {k}" for k in range(9)]
    condition = TypeAdapter(Condition).validate_python({"column": "c", "values": values})
    assert all(value in estimates.condition(condition) for value in values)
