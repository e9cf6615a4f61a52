"""What fits and frontiers conclude in worlds whose truth is known."""

import json

import numpy as np
import pytest

from app.core.errors import InvalidInput
from app.features.rules.shared.decider import Decider
from app.schemas.common import Data
from studies.worlds.rules import LOTTERY, ONLY_THE_APPROVED, STRONG_UNKNOWNS, SURVEY, WEAK_PROXY
from tests.features.rules.fit_requests import warnings


def chances(run, result, columns):
    decider = Decider.from_json(json.dumps(result["rule"]).encode())
    return decider.chances(run.context().table(Data(columns=columns)))


@pytest.mark.slow
def test_a_weak_proxy_that_moves_the_cut_off_is_warned_of(run):
    result = run("fit", WEAK_PROXY.request(1))
    auc = result["proxies"]["auc"]
    assert auc["low"] < WEAK_PROXY.truth["auc"] < auc["high"]
    assert auc["value"] < 0.55
    scores = np.linspace(0, 1, 101).tolist()
    east, west = (
        chances(run, result, {"score": scores, "area": [area] * 101}).mean()
        for area in ("east", "west")
    )
    assert east > west + 0.1
    assert '"area"' in warnings(result)["proxy_features"]


@pytest.mark.parametrize("kind", ["fit", "frontier"])
def test_the_finding_leads_with_the_share_that_is_decided_by_lot(run, kind):
    result = run(kind, LOTTERY.request(0, tolerance=0))
    drawn = (result if kind == "fit" else result["points"][0])["randomized_share"]
    assert drawn > 0.8
    assert f"rule decides {drawn:.1%} of people by lot" in result["finding"]["headline"][:50]
    assert "mostly_by_lot" in warnings(result)


@pytest.mark.parametrize("kind", ["fit", "frontier"])
@pytest.mark.parametrize("fields", [{}, {"missing_labels": None, "missing": "drop"}])
def test_labels_of_the_approved_alone_cannot_show_equalized_odds(run, kind, fields):
    with pytest.raises(InvalidInput, match="cannot show whether a rule meets equalized odds"):
        run(kind, ONLY_THE_APPROVED.request(0, **fields))


def test_labels_of_the_approved_alone_show_parity_but_not_its_cost(run):
    request = ONLY_THE_APPROVED.request(0, criterion="demographic_parity", holdout=0.3)
    result = run("fit", request)
    assert "its cost is not known" in result["finding"]["headline"]
    assert "its cost is not known" in run("frontier", request)["finding"]["headline"]
    assert result["gaps"]["demographic_parity"]["after"] == pytest.approx(0, abs=1e-9)
    assert result["gaps"]["equalized_odds"]["after"] is None
    assert result["groups"][0]["after"]["true_positive_rate"]["value"] is None
    assert result["validation"]["expected_loss"]["value"] is None
    assert "no_better_than_constant" not in warnings(result)


def test_approving_everyone_is_not_taken_to_lose_nothing(run):
    request = ONLY_THE_APPROVED.request(0, criterion="none")
    columns = request["data"]["columns"]
    selected = np.array(columns["score"])[chances(run, run("fit", request), columns) > 0]
    assert selected.min() >= ONLY_THE_APPROVED.truth["lowest_labelled_score"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"threshold": 0.6},
        {"guarantee": 0.8},
        {"uses_group": False},
        {"uses_group": False, "feature_columns": ["area"]},
        {"uses_group": False, "feature_columns": ["area"], "guarantee": 0.8, "tolerance": 0.2},
        {"weight_column": "weight"},
    ],
    ids=str,
)
def test_a_capacity_counts_people_of_no_known_group(run, fields):
    request = STRONG_UNKNOWNS.request(0, **fields)
    columns = request["data"]["columns"]
    columns["weight"] = [0.5 + score for score in columns["score"]]
    weights = np.array(columns["weight"]) ** ("weight_column" in fields)
    result = run("fit", request | {"validation_data": request["data"]})
    assert result["unknown_rows"] == columns["group"].count("Declined") > 200
    share = np.average(chances(run, result, columns), weights=weights)
    assert share == pytest.approx(STRONG_UNKNOWNS.truth["selection_rate"])
    assert result["selection_rate"] == pytest.approx(share)
    assert result["validation"]["selection_rate"]["value"] == pytest.approx(share)
    single = result["single_threshold"]
    above = np.average(np.array(columns["score"]) >= single["threshold"], weights=weights)
    assert single["selection_rate"] == pytest.approx(above) == pytest.approx(share, abs=0.005)


def test_a_holdout_leaves_the_capacity_as_it_is(run):
    request = STRONG_UNKNOWNS.request(0, holdout=0.5)
    result = run("fit", request)
    assert chances(run, result, request["data"]["columns"]).mean() == pytest.approx(0.25, abs=0.02)
    assert "validation_selection_rate" not in warnings(result)


def test_a_group_that_means_not_known_gets_no_steps_of_its_own_unless_asked(run):
    rule = run("fit", STRONG_UNKNOWNS.request(0, selection_rate=None))["rule"]
    assert (len(rule["groups"]), rule["unknown_values"]) == (2, ["Declined"])
    rule = run("fit", STRONG_UNKNOWNS.request(0, unknown_values=[]))["rule"]
    assert (len(rule["groups"]), rule["format_version"]) == (3, 1)


def test_sampling_weights_shape_the_loss_and_do_not_narrow_the_intervals(run):
    request = SURVEY.request(0, threshold=0.5)
    result, audit, columns = run("fit", request), run("audit", request), request["data"]["columns"]
    errors = np.abs(chances(run, result, columns) - columns["repaid"])
    assert result["expected_loss"] == pytest.approx(np.average(errors, weights=columns["weight"]))
    for fitted, audited in zip(result["groups"], audit["groups"], strict=True):
        assert fitted["size"] == pytest.approx(audited["size"])
        assert fitted["before"]["accuracy"] == pytest.approx(audited["rates"]["accuracy"])
    assert "small_group" not in warnings(result)
    assert run("fit", request | {"holdout": 0.3})["validation"]["rows"] == 300
    with pytest.raises(InvalidInput, match="does not cover sampling weights"):
        run("fit", request | {"guarantee": 0.9, "tolerance": 0.1})
