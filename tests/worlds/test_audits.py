"""Every kind of audit that applies, on each world of decisions by group."""

import pytest

from studies.worlds.audits import WORLDS

SEED = 1
pytestmark = pytest.mark.parametrize("world", WORLDS, ids=lambda world: world.name)


def own(result, name):
    return next(each for each in result["groups"] if each["group"] == {"group": name})


def without(request, *fields):
    return {name: value for name, value in request.items() if name not in fields}


def assert_read_rightly(result, world):
    assert result["reference_group"]["group"] in ("A", "B")
    assert result["unknown_rows"] == world.truth["unknown_rows"]


def lower(result):
    """Whichever of A and B is not the reference."""
    return own(result, "B" if result["reference_group"] == {"group": "A"} else "A")


def test_an_audit_covers_the_true_ratio_and_its_gate_is_never_wrong(run, world):
    result = run("audit", world.request(SEED, limits={"min_impact_ratio": 0.8}))
    assert_read_rightly(result, world)
    ratio = lower(result)["versus_reference"]["favorable_rate"]["ratio"]
    assert ratio["low"] <= world.truth["ratio"] <= ratio["high"]
    is_fair = world.truth["ratio"] == 1
    assert (result["verdict"]["status"] != "fail") == is_fair
    assert any("does not show a difference" in n for n in result["finding"]["notes"]) == is_fair
    if gap := world.truth.get("equalized_odds"):
        limits = {"max_gap": {"equalized_odds": 0.05}}
        (check,) = run("audit", world.request(SEED, limits=limits))["verdict"]["checks"]
        assert check["low"] <= gap <= check["high"]


def test_impact_ratios_compare_the_known_groups(run, world):
    result = run("impact_ratios", without(world.request(SEED), "label_column"))
    assert result["unknown_rows"] == world.truth["unknown_rows"]
    ratio = own(result, "B")["impact_ratio"] / own(result, "A")["impact_ratio"]
    assert ratio == pytest.approx(world.truth["ratio"], abs=0.2)


def test_a_value_audit_finds_a_difference_only_where_there_is_one(run, world):
    asked = without(world.request(SEED), "label_column", "prediction_column")
    result = run("value_audit", asked | {"value_column": "approved"})
    assert_read_rightly(result, world)
    assert (lower(result)["versus_reference"]["p_value"] < 0.05) == (world.truth["ratio"] < 1)


def test_a_proxy_audit_that_knows_the_groups_finds_the_same(run, world):
    asked = without(world.request(SEED), "group_columns")
    columns = asked["data"]["columns"]
    columns |= {name: [1 * (group == name) for group in columns["group"]] for name in "AB"}
    asked["data"]["where"] = {"group": ["A", "B"]}
    result = run("proxy_audit", asked | {"group_probabilities": {"A": "A", "B": "B"}})
    (other,) = (each for each in result["groups"] if each["difference"])
    assert (other["p_value"] < 0.05) == (world.truth["ratio"] < 1)
    assert other["rates"]["true_positive_rate"]["value"] is None


def test_a_search_confirms_a_subgroup_only_where_one_is_treated_worse(run, world):
    asked = without(world.request(SEED), "group_columns")
    asked["data"]["where"] = {"group": ["A", "B"]}
    result = run("subgroup_search", asked | {"feature_columns": ["group"]})
    assert any(each["confirmed"] for each in result["subgroups"]) == (world.truth["ratio"] < 1)


def test_approving_everyone_is_never_shown_to_lose_nothing(run, world):
    asked = without(world.request(SEED), "prediction_column")
    columns = asked["data"]["columns"]
    columns |= {"all": [1] * len(columns["group"])}
    models = [{"name": name, "prediction_column": name} for name in ("approved", "all")]
    result = run("model_comparison", {"label_column": "approved", "models": models} | asked)
    assert_read_rightly(result, world)
    assert result["models"][1]["versus_first"]["loss"]["high"] > 0.1
