import tracemalloc

import numpy as np
import polars as pl
import pytest


def audit(run, groups, labels, scores, **options):
    columns = {"g": groups, "y": labels, "s": scores}
    data = {"columns": {name: np.asarray(values).tolist() for name, values in columns.items()}}
    fields = {"data": data, "group_columns": ["g"], "label_column": "y", "score_column": "s"}
    return run("audit", fields | options)


def simulate(rows, shift=0.0, spread=1.0):
    """Group b's scores are shifted, and its positives' scores spread out."""
    rng = np.random.default_rng(0)
    in_b, labels = rng.random(rows) < 0.5, rng.random(rows) < 0.5
    scores = rng.normal(1.5 * labels + shift * in_b, np.where(in_b & labels, spread, 1))
    return np.where(in_b, "b", "a"), labels, scores


def test_without_a_threshold_only_the_score_is_described(run):
    result = audit(run, [*"aaaabbbb"], [0, 1, 0, 1, 0, 0, 1, 1], [1, 2, 3, 4, 1, 2, 2, 4])

    assert result["gaps"] is result["overall"]["rates"] is result["reference_group"] is None
    a, b = result["groups"]
    assert a["counts"] is a["rates"] is a["impact_ratio"] is None
    assert (a["size"], a["auc"], b["auc"]) == (4, 3 / 4, 7 / 8)
    assert [tuple(point.values()) for point in b["roc"]] == [
        (None, 0, 0),
        (4, 0, 0.5),
        (2, 0.5, 1),
        (1, 1, 1),
    ]
    bins = [(c["mean_score"], c["size"], c["base_rate"]["value"]) for c in b["calibration"]]
    assert bins == [(1, 1, 0), (2, 2, 0.5), (4, 1, 1)]
    listed = [(t["threshold"], t["loss"]) for t in result["shared_thresholds"]]
    assert listed == [(1, 4 / 8), (2, 2 / 8), (3, 3 / 8), (4, 2 / 8)]
    assert result["threshold_summary"]["exhaustive"]


def test_the_requests_threshold_is_listed_with_the_audits_own_gaps(run):
    result = audit(run, *simulate(3000, shift=1), threshold=0.7)
    (listed,) = (t for t in result["shared_thresholds"] if t["threshold"] == 0.7)
    assert listed["gaps"] == pytest.approx({n: g["value"] for n, g in result["gaps"].items()})
    assert listed["loss"] == pytest.approx(1 - result["overall"]["rates"]["accuracy"]["value"])
    assert len(result["shared_thresholds"]) <= 110
    assert all(len(group["roc"]) <= 102 for group in result["groups"])


def test_no_shared_threshold_repairs_a_shifted_score(run):
    fair, shifted = (audit(run, *simulate(4000, shift))["threshold_summary"] for shift in (0, 1))
    assert fair["fairest"]["equalized_odds"]["gaps"]["equalized_odds"] < 0.02
    assert shifted["fairest"]["equalized_odds"]["gaps"]["equalized_odds"] > 0.25
    assert not shifted["exhaustive"]


def test_curves_of_different_spread_cross_at_the_positives_mean(run):
    groups, labels, scores = simulate(10_000, spread=2.5)
    (crossing,) = audit(run, groups, labels, scores)["roc_crossings"]
    assert crossing["true_positive_rate"] == pytest.approx(0.5, abs=0.05)
    for group, threshold in zip(crossing["groups"], crossing["thresholds"], strict=True):
        for label, rate in ((True, "true_positive_rate"), (False, "false_positive_rate")):
            among = scores[(groups == group["g"]) & (labels == label)]
            assert np.mean(among >= threshold) == pytest.approx(crossing[rate], abs=0.02)


def test_calibration_shows_a_group_that_is_underrated(run):
    rng = np.random.default_rng(0)
    scores, in_b = rng.uniform(0, 0.7, 8000), rng.random(8000) < 0.5
    result = audit(run, in_b, rng.random(8000) < scores + 0.25 * in_b, scores)
    for group, excess in zip(result["groups"], (0, 0.25), strict=True):
        bins = group["calibration"]
        assert sum(b["size"] for b in bins) == group["size"]
        found = [b["base_rate"]["value"] - b["mean_score"] for b in bins]
        assert found == pytest.approx([excess] * 10, abs=0.08)


def test_constant_reversed_and_one_label_groups_are_pointed_out(run):
    result = audit(run, [*"aabbcc"], [0, 1, 0, 1, 1, 1], [5, 5, 9, 1, 2, 3])
    assert [group["auc"] for group in result["groups"]] == [0.5, 0, None]
    assert "does not have both outcomes" in result["groups"][2]["auc_interval"]["reason"]
    messages = {warning["code"]: warning["message"] for warning in result["warnings"]}
    assert 'in g "a":' in messages["constant_score"]
    assert 'in g "b":' in messages["reversed_score"]


def test_a_score_without_labels_has_selection_rates_only(run):
    result = audit(run, [*"aabb"], [0] * 4, [1, 2, 2, 3], label_column=None)
    assert result["threshold_summary"] is result["groups"][0]["calibration"] is None
    listed = result["shared_thresholds"]
    assert [t["gaps"]["demographic_parity"] for t in listed] == [0, 0.5, 0.5]
    assert {(t["loss"], t["gaps"]["predictive_equality"]) for t in listed} == {(None, None)}


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e-300, 1e99])
@pytest.mark.parametrize("threshold", [-1e100, 0, 1e100])
def test_the_scale_of_a_score_does_not_matter(run, scale, threshold):
    groups, labels, scores = simulate(200)
    plain, scaled = (
        audit(run, groups, labels, scores * s, threshold=threshold) for s in (1, scale)
    )
    assert scaled["gaps"] == plain["gaps"]
    assert [g["auc"] for g in scaled["groups"]] == [g["auc"] for g in plain["groups"]]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_extreme_weights_and_scores_give_ordered_intervals(run, seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice([1, 2, 8, 300])
    pool = [-1e100, -0.0, 0, 5e-324, 1, 1 + 2e-16, 1e100]
    columns = {
        "g": rng.integers(rng.integers(1, 5), size=rows),
        "y": rng.random(rows) < rng.choice([0, 0.1, 0.5, 1]),
        "s": rng.choice(pool, rows) if seed % 2 else rng.normal(size=rows),
        "w": rng.choice(rng.choice([1e-100, 1e-9, 0.1, 1, 1e12], 2), rows),
    }
    request = {
        "data": {"columns": {name: values.tolist() for name, values in columns.items()}},
        "group_columns": ["g"],
        "score_column": "s",
        "weight_column": "w",
        "weights_are": "sampling" if seed % 3 else "counts",
    }
    result = run("audit", request | {"label_column": "y", "threshold": 0.5})

    estimates = list(result["gaps"].values())
    for group in result["groups"]:
        estimates += [*group["rates"].values(), group["auc_interval"]]
        estimates += [band["base_rate"] for band in group["calibration"]]
    estimates += [category["rate"] for category in run("impact_ratios", request)["groups"]]
    for estimate in estimates:
        assert (
            estimate["reason"] or 0 <= estimate["low"] <= estimate["value"] <= estimate["high"] <= 1
        )


@pytest.mark.slow
def test_memory_per_row_leaves_room_for_ten_million(run, tmp_path):
    rows = 200_000
    groups, labels, scores = simulate(rows)
    pl.DataFrame({"g": groups, "y": labels, "s": scores}).write_csv(tmp_path / "scores.csv")
    request = {"group_columns": ["g"], "label_column": "y", "score_column": "s", "threshold": 0}
    request["data"] = run.upload(tmp_path / "scores.csv")
    run("audit", request)

    tracemalloc.start()
    try:
        run("audit", request)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak / rows * 10_000_000 < 1.2e9
