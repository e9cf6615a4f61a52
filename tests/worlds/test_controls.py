"""A few seeded samples of each world with controls. studies/like_with_like.py draws many."""

import pytest

from studies.worlds.controls import WORLDS


@pytest.mark.slow
@pytest.mark.parametrize("world", WORLDS, ids=lambda world: world.name)
def test_the_adjusted_difference_is_the_truth_and_the_drivers_are_the_rest(run, world):
    result = run(world.truth["kind"], world.request(0, confidence=0.999))
    group, truth = result["groups"][1], world.truth["difference"]
    adjusted = group["adjusted"]["difference"]
    assert adjusted["low"] <= truth <= adjusted["high"]
    assert (group["adjusted"]["p_value"] <= 0.001) != (adjusted["low"] <= 0 <= adjusted["high"])
    versus = group.get("versus_reference", group)
    raw = versus.get("favorable_rate", versus)["difference"]["value"]
    explained = [driver["explained"]["value"] for driver in group["drivers"]]
    assert sum(explained) == pytest.approx(raw - adjusted["value"])
    assert explained == sorted(explained, key=abs, reverse=True)
    assert truth or len(result["groups"]) > 2 or "no gap" in result["finding"]["headline"]
