"""Limits that let small groups off, apply among people who are alike, or bound amounts."""

import itertools
import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats
from sklearn.metrics import roc_auc_score

from app.core.errors import InvalidInput
from app.core.stats.intervals import Intervals
from app.core.stats.verdicts import lowest_of_ratios, widest_difference
from app.features.audits.audit import KIND
from app.features.audits.audit.schemas import AuditRequest
from app.features.audits.proxy_audit.schemas import ProxyAuditRequest
from app.features.audits.value_audit.schemas import ValueAuditRequest
from app.features.monitors.schemas import MonitorRequest

RATIO, GAP = {"min_impact_ratio": 0.8}, {"max_gap": {"demographic_parity": 0.1}}
ADJUSTED = {"adjusted": True}


def decisions(*cells, **fields):
    """Each cell is a group, a job, how many were favored and how many there are."""
    rows = [(g, job, p, n) for g, job, yes, all_ in cells for p, n in ((1, yes), (0, all_ - yes))]
    columns = dict(zip(("g", "job", "p", "n"), zip(*rows, strict=True), strict=True))
    asked = {"group_columns": ["g"], "prediction_column": "p", "weight_column": "n"}
    return {"data": {"columns": columns}} | asked | fields


def among_alike(*cells, limits, **fields):
    return decisions(*cells, control_columns=["job"], limits=limits | ADJUSTED, **fields)


def amounts(*cells, **fields):
    """Each cell is a group, a job, a mean and a number of people, who deviate by about 1."""
    rows = [
        (g, job, mean + z)
        for g, job, mean, n in cells
        for z in stats.norm.ppf((np.arange(n) + 0.5) / n).tolist()
    ]
    columns = dict(zip(("g", "job", "pay"), zip(*rows, strict=True), strict=True))
    return {"data": {"columns": columns}, "group_columns": ["g"], "value_column": "pay"} | fields


LARGE = ("a", "x", 1200, 2000), ("b", "x", 1180, 2000)


@pytest.mark.parametrize("limit", [RATIO, GAP])
@pytest.mark.parametrize("favored", [25, 31])
def test_a_group_of_46_is_let_off_and_the_headline_says_so(run, limit, favored):
    cells = *LARGE, ("c", "x", favored, 46)
    assert run("audit", decisions(*cells, limits=limit))["verdict"]["status"] == "inconclusive"
    result = run("audit", decisions(*cells, limits=limit | {"min_group_size": 100}))
    assert result["verdict"]["status"] == "pass"
    assert result["verdict"]["small_groups"] == [{"g": "c"}]
    assert result["reference_group"] == {"g": "a"}
    assert "“c” was let off" in result["finding"]["headline"]


@pytest.mark.slow
@pytest.mark.parametrize("limit", [RATIO, GAP, RATIO | ADJUSTED, GAP | ADJUSTED])
@pytest.mark.parametrize("favored", [0, 5])
def test_a_small_group_can_still_fail(run, limit, favored):
    asked = decisions(*LARGE, ("Z", "x", favored, 46), limits=limit | {"min_group_size": 100})
    verdict = run("audit", asked | {"control_columns": ["job"] * ("adjusted" in limit)})["verdict"]
    assert verdict["status"] == verdict["checks"][0]["status"] == "fail"
    assert verdict["checks"][0]["groups"][0] == {"g": "Z"}


def test_a_group_that_is_let_off_does_not_set_the_people_needed(run):
    cells = ("a", "x", 300, 500), ("b", "x", 260, 500), ("c", "x", 22, 46)
    verdict = run("audit", decisions(*cells, limits=RATIO | {"min_group_size": 100}))["verdict"]
    assert 1046 < verdict["rows_needed"] < 3000


def test_nothing_passes_with_fewer_than_two_groups_left(run):
    verdict = run("audit", decisions(*LARGE, limits=RATIO | {"min_group_size": 2001}))["verdict"]
    assert verdict["status"] == "inconclusive"
    assert "Fewer than two groups" in verdict["checks"][0]["reason"]


def test_a_named_reference_is_not_let_off(run):
    asked = decisions(*LARGE, ("c", "x", 31, 46), reference_group={"g": "c"})
    verdict = run("audit", asked | {"limits": RATIO | {"min_group_size": 100}})["verdict"]
    assert (verdict["status"], verdict["small_groups"]) == ("inconclusive", [])


SPREAD = ("a", "x", 2400, 3000), ("b", "x", 800, 1000), ("a", "y", 300, 1000), ("b", "y", 900, 3000)


@pytest.mark.parametrize("limit", [RATIO, GAP])
def test_a_gap_that_the_job_explains_passes_only_when_adjusted(run, limit):
    raw = run("audit", decisions(*SPREAD, control_columns=["job"], limits=limit))
    adjusted = run("audit", among_alike(*SPREAD, limits=limit))
    assert (raw["verdict"]["status"], adjusted["verdict"]["status"]) == ("fail", "pass")
    assert "among people who are alike" in adjusted["finding"]["headline"]


def test_a_picked_reference_that_is_worse_off_among_alike_fails(run):
    cells = ("a", "x", 1800, 3000), ("b", "x", 90, 100), ("a", "y", 10, 100), ("b", "y", 900, 3000)
    result = run("audit", among_alike(*cells, limits=RATIO))
    check = result["verdict"]["checks"][0]
    assert result["reference_group"] == check["groups"][0] == {"g": "a"}
    assert check["status"] == "fail"
    assert check["value"] == pytest.approx(1 / result["groups"][1]["adjusted"]["ratio"]["value"])


@pytest.mark.parametrize("comparable", [[], [("c", "x", 800, 1000)]])
def test_a_group_that_is_mostly_like_nobody_is_never_a_pass(run, comparable):
    asked = among_alike(*SPREAD, ("c", "z", 0, 3000), *comparable, limits=RATIO)
    verdict = run("audit", asked)["verdict"]
    assert verdict["status"] == "inconclusive"
    assert "Too few in" in verdict["checks"][0]["reason"]


def test_strata_that_cancel_out_fail(run):
    cells = ("a", "x", 700, 1000), ("b", "x", 400, 1000), ("a", "y", 400, 1000)
    verdict = run("audit", among_alike(*cells, ("b", "y", 700, 1000), limits=GAP))["verdict"]
    assert [verdict["status"], *(c["status"] for c in verdict["checks"])] == [
        "fail",
        "pass",
        "fail",
    ]
    cells = ("a", "x", 53, 99), ("b", "x", 50, 99), ("a", "y", 50, 99), ("b", "y", 53, 99)
    asked = amounts(*cells, control_columns=["job"], limits={"max_difference": 2} | ADJUSTED)
    verdict = run("value_audit", asked)["verdict"]
    assert [verdict["status"], *(c["status"] for c in verdict["checks"])] == [
        "fail",
        "pass",
        "fail",
    ]


@pytest.mark.parametrize(("limit", "status"), [(1, "fail"), (2.1, "inconclusive"), (3, "pass")])
def test_a_limit_on_amounts_has_welchs_interval(run, limit, status):
    asked = amounts(("a", "x", 52, 80), ("b", "x", 50, 40), limits={"max_difference": limit})
    result, pay = run("value_audit", asked), asked["data"]["columns"]["pay"]
    welch = stats.ttest_ind(pay[:80], pay[80:], equal_var=False).confidence_interval()
    (check,) = result["verdict"]["checks"]
    assert (check["low"], check["high"]) == pytest.approx(welch)
    assert (check["status"], check["groups"]) == (status, [{"g": "b"}, {"g": "a"}])
    assert f"{limit} in the amount's units" in result["finding"]["headline"]


def test_a_limit_on_logarithms_is_shown_in_percent(run):
    asked = amounts(("a", "x", 52, 80), ("b", "x", 50, 80), scale="log")
    result = run("value_audit", asked | {"limits": {"max_difference": 0.05}})
    assert result["verdict"]["checks"][0]["value"] == pytest.approx(np.log(52 / 50), abs=1e-4)
    assert "pass: groups differ by at most 5.1% (0.05 in log" in result["finding"]["headline"]


def test_one_person_blocks_a_limit_on_amounts_until_let_off(run):
    asked = amounts(("a", "x", 50, 80), ("b", "x", 50, 80), ("c", "x", 50, 1))
    for more, status in (({}, "inconclusive"), ({"min_group_size": 5}, "pass")):
        result = run("value_audit", asked | {"limits": {"max_difference": 1} | more})
        assert result["verdict"]["status"] == status


def test_the_widest_pair_is_that_of_brute_force():
    rng = np.random.default_rng(0)
    for count in [2, 3, 6] * 20:
        low, value, high = np.sort(rng.uniform(0.1, 2, (3, count)), axis=0)
        i, j = np.array(list(itertools.permutations(range(count), 2))).T
        found = Intervals(value, low, high)
        gaps = [max(0, *(a[i] - b[j])) for a, b in ((value, value), (low, high), (high, low))]
        ratios = [min(a[i] / b[j]) for a, b in ((value, value), (low, high), (high, low))]
        assert widest_difference(found)[:3] == pytest.approx(gaps)
        assert lowest_of_ratios(found, value > 0)[:3] == pytest.approx(ratios)


WATCHED = {"name": "m", "group_columns": ["g"], "prediction_column": "p"}
BY_PROXY = {"data": {"dataset_id": "d"}, "prediction_column": "p"}
BY_PROXY |= {"group_probabilities": {"a": "a", "b": "b"}}
ODDS = {"max_gap": {"equalized_odds": 0.1}}


@pytest.mark.parametrize(
    ("schema", "asked", "message"),
    [
        (AuditRequest, decisions(*LARGE, limits=RATIO | ADJUSTED), "needs `control_columns`"),
        (AuditRequest, among_alike(*LARGE, limits=ODDS, label_column="p"), "no adjusted figure"),
        (AuditRequest, decisions(*LARGE, limits={"min_group_size": 5}), "give `min_impact_ratio`"),
        (
            ValueAuditRequest,
            amounts(("a", "x", 9, 2), scale="log", limits={"max_difference": 5}),
            "not a percentage",
        ),
        *(
            (schema, asked | {"limits": RATIO | more}, f"limits.{next(iter(more))}")
            for schema, asked in ((MonitorRequest, WATCHED), (ProxyAuditRequest, BY_PROXY))
            for more in (ADJUSTED, {"min_group_size": 50}, {"max_difference": 1})
        ),
    ],
)
def test_a_limit_that_cannot_be_honored_is_refused(schema, asked, message):
    with pytest.raises(ValidationError, match=message):
        schema.model_validate_json(json.dumps(asked))


def models(shares, **fields):
    """`shares` has, for each group of 1,000, how many the first model and the second favor."""
    rank, rng = np.tile(np.arange(1000), len(shares)), np.random.default_rng(0)
    old, new = np.repeat(list(shares.values()), 1000, axis=0).T
    columns = {"g": np.repeat(list(shares), 1000), "old": 1 * (rank < old), "new": rank - new}
    columns["y"] = 1 * (rng.random(len(rank)) > rank / 1000)
    score = {"score_column": "new", "threshold": -1, "score_direction": "lower"}
    return fields | {
        "data": {"columns": {name: cells.tolist() for name, cells in columns.items()}},
        "group_columns": ["g"],
        "label_column": "y",
        "models": [{"name": "old", "prediction_column": "old"}, {"name": "new"} | score],
    }


def test_models_are_compared_against_a_named_reference_and_by_auc(run):
    asked = models({"a": (800, 900), "b": (300, 450), "w": (600, 600)}, reference_group={"g": "w"})
    result, columns = run("model_comparison", asked), asked["data"]["columns"]
    old, new = result["models"]
    assert [each["impact_ratio"] for each in new["groups"]] == pytest.approx([1.5, 0.75, 1])
    assert new["groups"][1]["change"]["value"] == pytest.approx(0.25)
    change = new["versus_first"]["min_impact_ratio"]
    assert 0.15 < change["low"] < change["value"] == pytest.approx(0.25)
    assert old["auc"] is None
    assert new["auc"] == pytest.approx(roc_auc_score(columns["y"], -np.array(columns["new"])))


@pytest.mark.parametrize(("before", "said"), [(550, "No alternative"), (300, "far above")])
def test_leaving_the_named_reference_behind_is_not_called_fairer(run, before, said):
    asked = models({"b": (before, 800), "w": (500, 500)}, reference_group={"g": "w"})
    assert said in run("model_comparison", asked)["finding"]["headline"]


@pytest.mark.parametrize("adjusted", [True, False])
def test_only_a_limit_on_raw_figures_is_handed_on_to_a_monitor(adjusted):
    job = SimpleNamespace(asked=decisions(("a", 1, 1, 2), limits=RATIO | {"adjusted": adjusted}))
    assert ("limits" in KIND.hands_on(job)) != adjusted


@pytest.mark.parametrize(
    ("favored", "status"),
    [(0, "inconclusive"), (2, "inconclusive"), (50, "pass"), (4999, "inconclusive")],
)
def test_one_decision_for_nearly_all_cannot_pass_but_a_rare_one_can(run, favored, status):
    cells = ("a", "x", favored, 5000), ("b", "x", favored, 5000)
    result = run("audit", decisions(*cells, limits=GAP))
    assert result["verdict"]["status"] == status
    assert (f"{2 * favored:,} of 10,000" in result["finding"]["headline"]) == (status != "pass")


def test_a_handful_can_still_fail(run):
    asked = decisions(("a", "x", 5000, 5000), ("b", "x", 1, 9), limits=GAP)
    assert run("audit", asked)["verdict"]["status"] == "fail"


def test_scores_on_another_scale_get_no_verdict(run):
    def scored(factor):
        scores = np.linspace(0, 1, 4000)
        columns = {"g": ["a", "b"] * 2000, "s": (factor * scores).tolist()}
        columns["y"] = (1 * (scores > 0.5)).tolist()
        return {"data": {"columns": columns}, "group_columns": ["g"], "label_column": "y"}

    rule = run("fit", scored(1) | {"score_column": "s", "criterion": "none"})["rule_id"]
    for output in {"rule_id": rule}, {"score_column": "s", "threshold": 0.5}:
        assert run("audit", scored(1) | output | {"limits": RATIO})["verdict"]["status"] == "pass"
        with pytest.raises(InvalidInput, match="on the scale of"):
            run("audit", scored(100) | output | {"limits": RATIO})
    # Only a rule knows the scores of its fit, and so sees a smaller change.
    gate = {"rule_id": rule, "limits": RATIO}
    assert run("audit", scored(1.5) | gate)["verdict"]["status"] == "pass"
    for factor in (10, 0.1):
        with pytest.raises(InvalidInput, match=r"rule's fit were within 0\.9"):
            run("audit", scored(factor) | gate)


@pytest.mark.parametrize(("men", "opening"), [(390, "No alternative"), (520, "“new” raises")])
def test_a_gap_that_is_turned_round_names_who_now_falls(run, men, opening):
    result = run("model_comparison", models({"women": (280, 700), "men": (500, men)}))
    headline = result["finding"]["headline"]
    assert headline.startswith(opening) and f"“men” falls to {men / 700:.3f}" in headline


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["audit", "proxy_audit", "value_audit"])
@pytest.mark.parametrize("blank", ["at random", "for rejected women", "for all women"])
def test_a_blank_control_cannot_drop_the_rows_that_show_a_gap(run, kind, blank):
    rng, woman = np.random.default_rng(0), np.arange(2000) % 2
    hired = 1 * (rng.random(2000) < 0.6 - 0.3 * woman)
    chance = {"at random": 0.3, "for rejected women": 0.7 * (woman > hired), "for all women": woman}
    control = np.where(rng.random(2000) < chance[blank], None, rng.normal(size=2000))
    columns = {"f": woman, "m": 1 - woman, "p": hired, "x": control}
    asked = {"data": {"columns": {name: cells.tolist() for name, cells in columns.items()}}}
    asked |= {"control_columns": ["x"], "missing": "drop"}
    asked["value_column" if kind == "value_audit" else "prediction_column"] = "p"
    by_proxy = {"group_probabilities": {"f": "f", "m": "m"}}
    asked |= by_proxy if kind == "proxy_audit" else {"group_columns": ["f"]}
    if blank == "at random":
        result = run(kind, asked)
        assert result["dropped_rows"] == control.tolist().count(None)
        assert [each["code"] for each in result["warnings"]].count("dropped_rows") == 1
    else:
        with pytest.raises(InvalidInput, match="lack only a control"):
            run(kind, asked)


@pytest.mark.parametrize("kind", ["audit", "proxy_audit"])
def test_a_blank_date_cannot_drop_the_rows_that_show_a_gap(run, kind):
    def blank_for(rows):
        columns = {"f": woman, "m": 1 - woman, "p": hired, "d": np.where(rows, None, "2024-05-01")}
        asked = {"data": {"columns": {name: cells.tolist() for name, cells in columns.items()}}}
        asked |= {"prediction_column": "p", "missing": "drop", "limits": RATIO}
        by_proxy = {"group_probabilities": {"f": "f", "m": "m"}}
        asked |= by_proxy if kind == "proxy_audit" else {"group_columns": ["f"]}
        return run(kind, asked | {"period": {"column": "d", "every": "year"}})

    rng, woman = np.random.default_rng(0), np.arange(2000) % 2
    hired = 1 * (rng.random(2000) < 0.6 - 0.3 * woman)
    assert blank_for(rng.random(2000) < 0.3)["verdict"]["status"] == "fail"
    with pytest.raises(InvalidInput, match="lack only a date") as caught:
        blank_for(rng.random(2000) < 0.7 * (woman > hired))
    assert caught.value.pointer == "/period/column"


def masked(kind, **fields):
    """Women and men are hired equally often, though women are the better qualified."""
    rng, woman = np.random.default_rng(0), np.arange(4000) % 2
    merit = rng.normal(size=4000)
    hired = 1 * (merit + rng.normal(size=4000) / 2 > 0)
    columns = {"g": np.where(woman, "women", "men"), "f": woman, "m": 1 - woman}
    columns |= {"x": merit + woman, "p": hired, "less": hired * (rng.random(4000) > woman / 2)}
    asked = {"data": {"columns": {name: cells.tolist() for name, cells in columns.items()}}}
    if kind == "value_audit":
        asked |= {"value_column": "p", "limits": {"max_difference": 0.1}}
    else:
        asked |= {"prediction_column": "p", "limits": RATIO}
    by_proxy = {"group_probabilities": {"women": "f", "men": "m"}}
    return asked | (by_proxy if kind == "proxy_audit" else {"group_columns": ["g"]}) | fields


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["audit", "proxy_audit", "value_audit"])
def test_equal_raw_figures_do_not_pass_a_gap_among_people_who_are_alike(run, kind):
    assert run(kind, masked(kind))["verdict"]["status"] == "pass"
    result = run(kind, masked(kind, control_columns=["x"]))
    assert result["verdict"]["status"] == "fail"
    assert "adjusted" in result["finding"]["headline"]
    assert re.search(r"“women” against \w+ “men”", result["finding"]["headline"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("audit", {"prediction_column": "less"}),
        ("audit", {"control_columns": ["x"]}),
        ("audit", {"control_columns": ["x"], "limits": RATIO | ADJUSTED}),
        ("proxy_audit", {"prediction_column": "less", "reference_group": "women"}),
    ],
)
def test_naming_the_worse_off_as_the_reference_is_no_pass(run, kind, fields):
    result = run(kind, masked(kind, reference_group={"g": "women"}) | fields)
    assert result["verdict"]["status"] == "inconclusive"
    assert re.search(r"“women” against \w+ “men”", result["finding"]["headline"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["audit", "proxy_audit"])
def test_a_raw_pass_states_an_adjusted_gap_that_is_within_the_limit(run, kind):
    result = run(kind, masked(kind, control_columns=["x"], limits={"min_impact_ratio": 0.3}))
    assert result["verdict"]["status"] == "pass"
    assert re.search(
        "pass on raw.*“men” (gets|had a yes) .* more often", result["finding"]["headline"]
    )


@pytest.mark.parametrize(("scale", "status"), [("linear", "inconclusive"), ("log", "pass")])
def test_a_small_group_cannot_pass_on_skewed_amounts(run, scale, status):
    asked = amounts(("a", "x", 0, 2000), ("b", "x", 0, 40), scale=scale)
    asked["data"]["columns"]["pay"] = np.exp(
        0.8 * np.array(asked["data"]["columns"]["pay"])
    ).tolist()
    verdict = run("value_audit", asked | {"limits": {"max_difference": 0.6}})["verdict"]
    assert verdict["checks"][0]["status"] == "pass" and verdict["status"] == status


@pytest.mark.parametrize("seed", [0, 1, 5])
def test_rounding_is_not_taken_for_skew_where_the_job_sets_the_pay(run, seed):
    job = np.random.default_rng(seed).choice(4, 60, p=[0.6, 0.2, 0.1, 0.1])
    pay = (30000.1 * 1.27**job).tolist()
    columns = {"g": ["a", "b"] * 30, "job": [f"j{k}" for k in job], "pay": pay}
    asked = {"data": {"columns": columns}, "group_columns": ["g"], "value_column": "pay"}
    asked |= {"control_columns": ["job"], "limits": {"max_difference": 500} | ADJUSTED}
    assert run("value_audit", asked)["verdict"]["status"] == "pass"
