import numpy as np
import pytest

from app.core.errors import InvalidInput

# ProPublica's published tables for COMPAS, flagging decile scores of 5 and above.
PROPUBLICA = {
    "African-American": {"tn": 990, "fp": 805, "fn": 532, "tp": 1369},
    "Caucasian": {"tn": 1139, "fp": 349, "fn": 461, "tp": 505},
}
CELLS = {"tp": (1, 1), "fp": (0, 1), "tn": (0, 0), "fn": (1, 0)}


def from_counts(tables, **options):
    """A request on weighted rows with each group's confusion counts."""
    rows = [
        {"g": group, "y": CELLS[cell][0], "p": CELLS[cell][1], "w": count}
        for group, counts in tables.items()
        for cell, count in counts.items()
    ]
    columns = {"label_column": "y", "prediction_column": "p", "weight_column": "w"}
    return {"data": {"rows": rows}, "group_columns": ["g"]} | columns | options


def by_name(result):
    return {"/".join(group["group"].values()): group for group in result["groups"]}


def warnings(result, code):
    return " ".join(w["message"] for w in result["warnings"] if w["code"] == code)


def test_every_rate_of_a_published_table(run):
    result = run("audit", from_counts(PROPUBLICA))

    rates = by_name(result)["African-American"]["rates"]
    assert {name: rate["value"] for name, rate in rates.items()} == pytest.approx(
        {
            "selection_rate": 2174 / 3696,
            "base_rate": 1901 / 3696,
            "accuracy": 2359 / 3696,
            "true_positive_rate": 1369 / 1901,
            "false_positive_rate": 805 / 1795,
            "false_negative_rate": 532 / 1901,
            "true_negative_rate": 990 / 1795,
            "precision": 1369 / 2174,
            "false_omission_rate": 532 / 1522,
        }
    )
    assert all(rate["low"] < rate["value"] < rate["high"] for rate in rates.values())
    assert result["overall"]["counts"] == {"tn": 2129, "fp": 1154, "fn": 993, "tp": 1874}
    assert {name: gap["value"] for name, gap in result["gaps"].items()} == pytest.approx(
        {
            "equalized_odds": 805 / 1795 - 349 / 1488,
            "equal_opportunity": 1369 / 1901 - 505 / 966,
            "predictive_equality": 805 / 1795 - 349 / 1488,
            "demographic_parity": 2174 / 3696 - 854 / 2454,
            "predictive_parity": 1369 / 2174 - 505 / 854,
            "test_fairness": 532 / 1522 - 461 / 1600,
        }
    )
    gap = result["gaps"]["equalized_odds"]
    assert gap["rate"] == "false_positive_rate"
    assert (gap["highest"], gap["lowest"]) == ({"g": "African-American"}, {"g": "Caucasian"})
    assert gap["low"] > 0.15
    assert result["gaps"]["predictive_parity"]["low"] == 0


def test_compas_gives_propublicas_tables(run, shared_data):
    request = {
        "data": run.upload(shared_data("compas.csv")),
        "label_column": "two_year_recid",
        "score_column": "decile_score",
        "threshold": 5,
    }
    result = run("audit", request | {"group_columns": ["race"]})

    groups = by_name(result)
    for race, errors in (("African-American", (44.85, 27.99)), ("Caucasian", (23.45, 47.72))):
        assert groups[race]["counts"] == PROPUBLICA[race]
        rates = (groups[race]["rates"][f"false_{side}_rate"] for side in ("positive", "negative"))
        assert tuple(round(100 * rate["value"], 2) for rate in rates) == errors
    assert result["gaps"]["equalized_odds"]["low"] > 0.15

    result = run("audit", request | {"group_columns": ["race", "sex"]})
    assert by_name(result)["Asian/Female"]["size"] == 2
    assert 'race "Asian" × sex "Female"' in warnings(result, "small_group")


def test_confidence_widens_rates_and_gaps(run):
    narrow, wide = (run("audit", from_counts(PROPUBLICA, confidence=c)) for c in (0.8, 0.99))
    assert wide["gaps"]["equalized_odds"]["low"] < narrow["gaps"]["equalized_odds"]["low"]
    assert (
        wide["overall"]["rates"]["accuracy"]["low"] < narrow["overall"]["rates"]["accuracy"]["low"]
    )


def test_opposite_errors_do_not_cancel(run):
    result = run("audit", from_counts({"a": {"tn": 1, "tp": 1}, "b": {"fp": 1, "fn": 1}}))
    assert result["gaps"]["equalized_odds"]["value"] == 1


def test_an_undefined_rate_is_null_and_left_out_of_gaps(run):
    result = run("audit", from_counts(PROPUBLICA | {"c": {"tn": 50}}))

    rates = by_name(result)["c"]["rates"]
    assert rates["true_positive_rate"]["value"] is rates["precision"]["value"] is None
    assert "nobody's outcome is yes" in rates["true_positive_rate"]["reason"]
    assert "nobody with a known outcome is selected" in rates["precision"]["reason"]
    gap = result["gaps"]["equal_opportunity"]
    assert gap["value"] == pytest.approx(1369 / 1901 - 505 / 966)
    assert gap["left_out"] == [{"g": "c"}]
    assert result["gaps"]["predictive_equality"]["left_out"] == []
    assert 'g "c"' in warnings(result, "undefined_rate")


def test_a_gap_that_cannot_be_measured_is_never_a_pass(run):
    result = run("audit", from_counts({"a": {"tp": 5, "tn": 5}, "b": {"tn": 10}}))
    assert result["gaps"]["predictive_equality"]["value"] == 0
    assert result["gaps"]["equalized_odds"]["value"] is None
    assert 'outcome is yes in g "b"' in result["gaps"]["equalized_odds"]["reason"]


def test_one_row_has_no_gaps(run):
    result = run("audit", from_counts({"a": {"tp": 1}}))
    assert {gap["value"] for gap in result["gaps"].values()} == {None}
    assert warnings(result, "one_group")


def test_a_group_of_two_is_uncertain_and_named(run):
    result = run("audit", from_counts(PROPUBLICA | {"pair": {"tp": 1, "fp": 1}}))
    rate = by_name(result)["pair"]["rates"]["selection_rate"]
    assert rate["high"] - rate["low"] > 0.6
    message = warnings(result, "small_group")
    assert 'fewer than 30 people in g "pair"' in message and "Caucasian" not in message
    assert result["reference_group"] == {"g": "African-American"}


def test_exactly_four_fifths_is_not_flagged(run):
    tables = {name: {"tp": n, "tn": 100 - n} for name, n in (("a", 60), ("b", 75), ("c", 59))}
    result = run("audit", from_counts(tables))
    assert [g["impact_ratio"] for g in result["groups"]] == [0.8, 1, 59 / 75]
    assert [g["below_four_fifths"] for g in result["groups"]] == [False, False, True]
    assert result["reference_group"] == {"g": "b"}

    result = run("audit", from_counts(tables, reference_group={"G": " A"}))
    assert [g["impact_ratio"] for g in result["groups"]] == [1, 1.25, 59 / 60]


def test_a_reference_that_selects_nobody_gives_no_ratios(run):
    result = run("audit", from_counts({7: {"tn": 5}, 8: {"tp": 5}}, reference_group={"g": 7}))
    assert [g["impact_ratio"] for g in result["groups"]] == [None, None]
    assert warnings(result, "undefined_impact_ratio")


@pytest.mark.parametrize(
    ("reference", "message"),
    [({"g": "x"}, 'no group g "x".*Caucasian'), ({}, "one value for each"), ({"h": "x"}, '"h"')],
)
def test_an_unknown_reference_is_refused(run, reference, message):
    with pytest.raises(InvalidInput, match=message) as caught:
        run("audit", from_counts(PROPUBLICA, reference_group=reference))
    assert caught.value.pointer == "/reference_group"


def test_without_labels_only_selection_is_reported(run):
    result = run("audit", from_counts(PROPUBLICA, label_column=None))
    group = by_name(result)["Caucasian"]
    assert (group["counts"], group["selected"], group["size"]) == (None, 854, 2454)
    assert [n for n, r in group["rates"].items() if r["value"] is not None] == ["selection_rate"]
    assert [n for n, g in result["gaps"].items() if g["value"] is not None] == [
        "demographic_parity"
    ]
    assert group["below_four_fifths"]
    assert not warnings(result, "undefined_rate")


@pytest.mark.slow
def test_a_thousand_groups(run):
    rng = np.random.default_rng(0)
    rows = 20_000
    labels = rng.random(rows) < 0.4
    columns = {"g": np.arange(rows) % 1000, "y": labels, "s": rng.normal(labels)}
    result = run(
        "audit",
        {
            "data": {"columns": {name: values.tolist() for name, values in columns.items()}},
            "group_columns": ["g"],
            "label_column": "y",
            "score_column": "s",
            "threshold": 0.5,
        },
    )
    assert [group["size"] for group in result["groups"]] == [20] * 1000
    assert result["gaps"]["equalized_odds"]["value"] > 0.5
    assert {gap["low"] for gap in result["gaps"].values()} == {0}
    assert len(result["warnings"]) < 20


@pytest.mark.parametrize("pair", [["north", "north."], ["7", "7."], ["F", "F\u200b"]])
def test_groups_that_nearly_match_are_pointed_out(run, pair):
    data = {"columns": {"g": pair, "p": [1, 0]}}
    result = run("audit", {"data": data, "group_columns": ["g"], "prediction_column": "p"})
    assert len(result["groups"]) == 2
    assert "similar_values" in [warning["code"] for warning in result["warnings"]]
