import pytest

from studies.monitor_trials import first_alarm
from studies.worlds.monitors import WORLDS


@pytest.mark.slow
@pytest.mark.parametrize("world", WORLDS, ids=lambda world: world.name)
def test_a_monitor_alarms_where_a_limit_is_broken_and_says_from_when(run, world):
    alarm = first_alarm(run.context, world, seed=0)
    assert (alarm is not None) == world.truth["alarm"]
    if start := world.truth.get("began"):
        assert alarm.began.low <= start <= alarm.began.high
        assert abs((alarm.began.value - start).days) <= 14
