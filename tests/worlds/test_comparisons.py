"""What comparisons of models, searches and Local Law 144 tables conclude in known worlds."""

import pytest

from app.core.errors import InvalidInput
from studies.worlds import comparisons as worlds

FAIRER = "“new” is less discriminatory than “old”"


def covers(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]


@pytest.mark.parametrize("world", [worlds.TEN_OTHERS, worlds.UNKNOWN], ids=lambda w: w.name)
def test_a_tiny_or_unknown_group_does_not_hide_a_fairer_model(run, world):
    result = run("model_comparison", world.request(0))
    versus = result["models"][1]["versus_first"]
    assert result["finding"]["headline"].startswith(FAIRER)
    assert covers(versus["min_impact_ratio"], world.truth["ratio_change"])
    assert covers(versus["loss"], world.truth["loss_change"])
    assert result["reference_group"] == {"group": "Alpha"}
    left_out = "“Other”" if world is worlds.TEN_OTHERS else "“Unknown”"
    assert left_out in " ".join(result["finding"]["notes"])


@pytest.mark.slow
def test_a_group_of_forty_does_not_hide_what_a_model_does_for_thousands(run):
    results = [run("model_comparison", worlds.FORTY_OTHERS.request(seed)) for seed in range(6)]
    starts = FAIRER, "“new” raises the impact ratio of “Beta”"
    assert all(result["finding"]["headline"].startswith(starts) for result in results)


def test_a_model_that_shuts_out_a_small_group_is_not_called_fairer(run):
    finding = run("model_comparison", worlds.FEW_SHUT_OUT.request(0))["finding"]
    assert finding["headline"].startswith("Among the larger groups, “new” raises")
    assert finding["headline"].endswith("to 0.000.") and "“Other”" in finding["notes"][0]


@pytest.mark.parametrize(
    "missing",
    [{}, {"missing_labels": "drop"}, {"missing_labels": None, "missing": "drop"}],
    ids=str,
)
def test_approving_everyone_is_not_free_where_only_the_approved_have_labels(run, missing):
    result = run("model_comparison", worlds.APPROVE_EVERYONE.request(0, **missing))
    old, new = result["models"]
    assert (old["loss"], new["loss"], old["dominated"]) == (None, None, False)
    change = new["versus_first"]["loss"]
    assert change["value"] is None and covers(change, worlds.APPROVE_EVERYONE.truth["loss_change"])
    assert "missing outcomes leave open, and selects 100.0%" in result["finding"]["headline"]


@pytest.mark.slow
def test_the_best_of_many_equal_models_is_seldom_called_fairer(run):
    results = [run("model_comparison", worlds.EQUAL_MODELS.request(seed)) for seed in range(20)]
    assert sum(not r["finding"]["headline"].startswith("No alternative") for r in results) <= 1


@pytest.mark.slow
def test_a_search_of_a_fair_survey_seldom_confirms_anything(run):
    results = [run("subgroup_search", worlds.FAIR_SURVEY.request(seed)) for seed in range(40)]
    assert sum(any(each["confirmed"] for each in r["subgroups"]) for r in results) <= 2


def test_a_search_of_a_survey_finds_a_real_penalty(run):
    result = run("subgroup_search", worlds.UNFAIR_SURVEY.request(0))
    assert covers(result["subgroups"][0]["difference"], worlds.UNFAIR_SURVEY.truth["difference"])
    assert "to 69 and “region” is “west”, the share who" in result["finding"]["headline"]


def test_a_search_refuses_a_rate_that_the_labels_of_the_approved_cannot_show(run):
    asked = worlds.UNFAIR_SURVEY.request(0, label_column="repaid", missing_labels="keep")
    with pytest.raises(InvalidInput, match="cannot show the true positive rate"):
        run("subgroup_search", asked | {"rate": "true_positive_rate"})
    assert covers(run("subgroup_search", asked | {"rate": "precision"})["overall"], 0.8)


def test_the_tables_name_a_small_category_and_set_aside_those_who_declined(run):
    result = run("impact_ratios", worlds.FEW_NOT_HIRED.request(0))
    (flagged,) = [each for each in result["groups"] if each["below_four_fifths"]]
    assert f"for “Gamma” ({flagged['impact_ratio']:.3f}," in result["finding"]["headline"]
    assert (result["tables"][0]["unknown"], result["unknown_values"]) == (200, ["Declined"])
