"""Saying what the data means gives the same answer as rewriting the data to mean the default."""

import io
import json

import numpy as np
import pytest
from scipy.optimize import linprog

from app.catalog import job_kinds
from app.core.errors import InvalidInput
from app.features.rules.decisions.output import write_decisions
from app.features.rules.shared.decider import Decider
from app.features.rules.shared.rules import EXAMPLE
from app.features.rules.shared.schemas.rules import DecisionsRequest

RNG = np.random.default_rng(0)
GROUP = RNG.choice(["a", "b"], 300)
SCORE = (RNG.integers(-3, 5, 300) + (GROUP == "a")).astype(float)
LABEL = RNG.random(300) < 1 / (1 + np.exp(1 - SCORE))


def request(score=SCORE, label=LABEL, group=GROUP, **fields):
    columns = {"id": range(len(group)), "g": group, "s": score, "y": label}
    data = {"columns": {name: np.array(cells).tolist() for name, cells in columns.items()}}
    output = {} if "prediction_column" in fields else {"score_column": "s"}
    return {"data": data, "group_columns": ["g"], "label_column": "y"} | output | fields


def decide(run, rule, data):
    file, people = io.BytesIO(), DecisionsRequest(data=data, id_column="id")
    decider = Decider.from_json(json.dumps(rule).encode())
    write_decisions(run.context(), decider, people, file, csv=False)
    return json.loads(file.getvalue())


def chances(run, rule, data):
    return [each["probability"] for each in decide(run, rule, data)["decisions"]]


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


def test_an_audit_of_a_low_score_mirrors_that_of_its_negative(run):
    plain = run("audit", request(threshold=2))
    lower = run("audit", request(-SCORE, threshold=-2, score_direction="lower"))
    assert (lower["gaps"], lower["overall"]) == (plain["gaps"], plain["overall"])
    mirrored = [t | {"threshold": -t["threshold"]} for t in plain["shared_thresholds"][::-1]]
    assert lower["shared_thresholds"] == mirrored
    for ours, theirs in zip(lower["groups"], plain["groups"], strict=True):
        assert ours["auc"] == theirs["auc"] > 0.5
        assert [-p["threshold"] for p in ours["roc"][1:]] == [
            p["threshold"] for p in theirs["roc"][1:]
        ]
        assert ours["calibration"][0]["min_score"] == -theirs["calibration"][-1]["max_score"]


@pytest.mark.parametrize("threshold", [None, 0, 2])
def test_a_rule_on_a_low_score_decides_as_that_on_its_negative_does(run, threshold):
    plain = run("fit", request(threshold=threshold))
    opposite = None if threshold is None else -threshold
    lower = run("fit", request(-SCORE, threshold=opposite, score_direction="lower"))
    assert lower["expected_loss"] == plain["expected_loss"]
    assert lower["rule"].keys() == plain["rule"].keys() and lower["rule"]["format_version"] == 1
    # Halves include every threshold itself, where "at least" and "at most" must agree.
    probe, groups = np.tile(np.arange(-10, 12) / 2, 2), np.repeat(["a", "b"], 22)
    expected = chances(run, plain["rule"], request(probe, probe, groups)["data"])
    assert chances(run, lower["rule"], request(-probe, probe, groups)["data"]) == expected


def test_below_the_median_is_strict_too(run):
    table = request([1, 2, 2, 3], [0] * 4, list("aabb"), score_direction="lower")
    del table["label_column"]
    result = run("impact_ratios", table)
    assert (result["median_score"], [each["selected"] for each in result["groups"]]) == (2, [1, 0])


def test_favorable_changes_the_impact_ratios_and_nothing_else(run):
    good, bad = (run("audit", request(threshold=2, favorable=word)) for word in ("yes", "no"))
    spared = [1 - each["rates"]["selection_rate"]["value"] for each in good["groups"]]
    assert [each["impact_ratio"] for each in bad["groups"]] == pytest.approx(
        spared / np.max(spared)
    )
    assert bad["gaps"] == good["gaps"] and bad["reference_group"] != good["reference_group"]
    fit = run("fit", request(criterion="equal_opportunity", favorable="no"))
    spared = [1 - each["after"]["selection_rate"]["value"] for each in fit["groups"]]
    assert [each["impact_ratio"] for each in fit["groups"]] == pytest.approx(
        spared / np.max(spared)
    )


def test_lists_of_values_reach_the_rule_and_its_decisions(run):
    said = np.where(SCORE >= 3, "approved", np.where(SCORE >= 2, "offered", "denied"))
    outcome = np.where(LABEL, "repaid", np.where(SCORE > 0, "late", "lost"))
    lists = {"positive_prediction": ["approved", "offered"], "positive_label": ["repaid"]}
    listed = run("fit", request(said, outcome, prediction_column="s", **lists))
    plain = run("fit", request(SCORE >= 2, prediction_column="s"))
    assert listed["rule"]["groups"] == plain["rule"]["groups"]
    assert (listed["rule"]["format_version"], listed["negative_labels"]) == (2, ["late", "lost"])
    expected = chances(run, plain["rule"], request(SCORE >= 2)["data"])
    assert chances(run, listed["rule"], request(said)["data"]) == expected
    new = decide(run, listed["rule"], request(["denied", "aproved"], [0, 0], ["a", "a"])["data"])
    assert codes(new) == ["unseen_value"] and '"aproved"' in new["warnings"][0]["message"]
    assert new["decisions"][0]["probability"] == new["decisions"][1]["probability"]


def test_people_of_unknown_group_shape_no_rule_and_get_the_best_common_threshold(run):
    groups = [*GROUP, "?", None]
    unknown = request([*SCORE, 9, 9], [*LABEL, False, False], groups, unknown_values=["?", None])
    result = run("fit", unknown)
    assert result["rule"]["groups"] == run("fit", request())["rule"]["groups"]
    assert (result["rows"], result["unknown_rows"]) == (300, 2)
    best = min(np.unique(SCORE), key=lambda cut: np.sum((cut <= SCORE) != LABEL))
    people = request([best - 1, best], [0, 0], [None, "?"])["data"]
    assert chances(run, result["rule"], people) == [0, 1]
    assert codes(decide(run, result["rule"], people)) == ["unknown_group"]
    with pytest.raises(InvalidInput, match="never saw"):
        decide(run, result["rule"], request([1], [0], ["c"])["data"])


KNOWN = (RNG.random(300) < 0.3) | ((SCORE >= 1) & (GROUP == "a")) | (SCORE >= 3)
PARTLY = np.where(KNOWN, LABEL, None)


def test_unlabelled_rows_count_in_selection_rates_and_in_nothing_else(run):
    known = np.arange(300) % 7 > 0
    evenly = request(label=np.where(known, LABEL, None), threshold=2)
    kept = run("audit", evenly | {"missing": "drop"})
    dropped = run("audit", evenly | {"missing_labels": "drop"})
    everyone = run("audit", request(threshold=2))
    assert kept["unlabelled_rows"] == dropped["dropped_rows"] == (~known).sum()
    for own, some, all_ in zip(kept["groups"], dropped["groups"], everyone["groups"], strict=True):
        assert own["rates"] == some["rates"] | {"selection_rate": all_["rates"]["selection_rate"]}
        assert (own["size"], own["impact_ratio"]) == (all_["size"], all_["impact_ratio"])
        assert (own["auc"], own["counts"]) == (some["auc"], some["counts"])
    for own, all_ in zip(kept["shared_thresholds"], everyone["shared_thresholds"], strict=True):
        assert own["gaps"]["demographic_parity"] == all_["gaps"]["demographic_parity"]


@pytest.mark.parametrize("tolerance", [0, 0.05])
@pytest.mark.parametrize("miss", [1, 3])
def test_parity_among_everyone_at_the_least_loss_among_the_labelled(run, tolerance, miss):
    """Against a linear program over each group's chance of using each threshold."""
    cuts, mine = np.append(np.unique(SCORE), np.inf), [name == GROUP for name in "ab"]
    selects = cuts[:, None] <= SCORE
    costs = np.where(selects, ~LABEL, miss * LABEL) * KNOWN / KNOWN.sum()
    difference = np.concatenate([selects[:, mine[0]].mean(1), -selects[:, mine[1]].mean(1)])
    best = linprog(
        np.concatenate([costs[:, rows].sum(1) for rows in mine]),
        [difference, -difference],
        [tolerance] * 2,
        np.kron(np.eye(2), np.ones(len(cuts))),
        [1, 1],
    )
    fields = {"criterion": "demographic_parity", "costs": {"false_negative": miss}}
    fit = run("fit", request(label=PARTLY, missing_labels="keep", tolerance=tolerance, **fields))
    assert fit["expected_loss"] == pytest.approx(best.fun, abs=1e-9)
    p = np.array(chances(run, fit["rule"], request()["data"]))
    assert abs(p[mine[0]].mean() - p[mine[1]].mean()) <= tolerance + 1e-9


@pytest.mark.parametrize("kind", ["audit", "fit", "frontier"])
@pytest.mark.parametrize("threshold", [None, 2])
def test_a_group_or_a_file_without_any_label(run, kind, threshold):
    for labels in (np.where(GROUP == "a", LABEL, None), [None] * 300):
        asked = request(label=labels, threshold=threshold, missing_labels="keep")
        if kind == "audit":
            assert run(kind, asked)["overall"]["size"] == 300
        else:
            with pytest.raises(InvalidInput, match="has an outcome"):
                run(kind, asked)


def test_a_holdout_keeps_its_share_of_the_unlabelled(run):
    asked = request(label=PARTLY, missing_labels="keep", criterion="demographic_parity")
    fit = run("fit", asked | {"holdout": 0.5})
    assert fit["unlabelled_rows"] + fit["validation"]["unlabelled_rows"] == (~KNOWN).sum()
    assert abs(fit["unlabelled_rows"] - fit["validation"]["unlabelled_rows"]) <= 2


def rule_for(*names):
    steps = [[{"at_least": None, "probability": k}] for k in range(2)]
    groups = [{"group": {"g": n}, "steps": s} for n, s in zip(names, steps, strict=True)]
    return EXAMPLE | {"score_column": "s", "group_columns": ["g"], "groups": groups}


def test_a_stored_rule_still_tells_apart_what_it_did(run):
    assert chances(run, rule_for("1", "1.0"), request([0, 0], [0, 0], ["1.0", "1"])["data"]) == [
        1,
        0,
    ]


def test_a_rule_from_rewritten_cells_still_serves_their_file(run, tmp_path):
    (path := tmp_path / "a.csv").write_text("id;g;s\nA;3,40;0\nB;1,2;0\n")
    assert chances(run, rule_for("1.2", "3.40"), run.upload(path)) == [1, 0]


DISTRIBUTION = {"kind": "distribution", "sets": [{"members": ["A"], "probability": 1}]}
GIVEN = [{"name": "nobody", "policy": {"kind": "set", "members": []}}]


@pytest.mark.parametrize(
    ("kind", "change", "unused"),
    [
        ("audit", {"seed": 1, "score_direction": "lower"}, ["seed", "score_direction"]),
        ("audit", {"label_column": None, "missing_labels": "keep"}, ["missing_labels"]),
        (
            "audit",
            {"prediction_column": None, "score_column": "approved", "favorable": "no"},
            ["favorable"],
        ),
        ("impact_ratios", {"score_direction": "lower"}, ["score_direction"]),
        ("fit", {"criterion": "none"}, ["tolerance"]),
        ("fit", {"seed": 1}, ["seed"]),
        ("fit", {"seed": 1, "holdout": 0.3, "min_selection_rate": 0.01}, []),
        ("frontier", {"tolerance": 0.3, "confidence": 0.9}, ["tolerance", "confidence"]),
        ("draw", {"policy": DISTRIBUTION, "method": "independent"}, ["method"]),
        ("explanation", {"policy": {"kind": "egalitarian"}}, ["constraints"]),
        ("comparison", {"policies": GIVEN}, ["parity_levels"]),
    ],
)
def test_a_field_without_effect_is_named(run, kind, change, unused):
    warnings = run(kind, job_kinds()[kind].example | change)["warnings"]
    assert [w["message"].split("`")[1] for w in warnings if w["code"] == "unused_field"] == unused
