"""What keeps a monitor from raising an alarm, whatever happens. Its finding and its metric tell."""

import numpy as np

from app.core.monitoring.alarms import Limit, as_counts, with_labels
from app.core.monitoring.labels import is_distorted
from app.core.stats.counts import Counts
from app.core.stats.rates import SELECTION_RATE
from app.features.monitors.schemas import MonitorRequest
from app.features.monitors.state import State, limits_of


def is_untested(monitor: MonitorRequest, state: State) -> bool:
    """Whether any limit could hardly raise an alarm, by the events that are being watched."""
    counts = as_counts(with_labels(state.decisions.watch().cells, state.labels.watch().cells))
    return bool(
        np.count_nonzero(counts.everyone) < 2
        or has_one_decision(counts)
        or lacking_outcomes(monitor, counts, state)
        or has_isolated_group(state)
        or hidden_breaches(monitor, counts, state)
    )


def has_one_decision(counts: Counts) -> bool:
    return not (counts.all_selected.any() and counts.all_rejected.any())


def lacking_outcomes(monitor: MonitorRequest, counts: Counts, state: State) -> dict[str, str]:
    """The limits that the outcomes cannot test, each with the reason."""
    reasons = {}
    for limit in _without_alarm(monitor, state):
        if is_distorted(limit.rate, counts):
            reasons[limit.name] = "outcomes are missing unevenly"
        elif np.count_nonzero(limit.rate.denominator(counts)) < 2:
            reasons[limit.name] = "it lacks the outcomes that it needs"
    return reasons


def hidden_breaches(monitor: MonitorRequest, counts: Counts, state: State) -> list[str]:
    """The limits without an alarm that are broken by the counts of groups that came apart."""
    decisions, labels = state.decisions.watch(), state.labels.watch()
    names = (
        limit.name
        for limit in _without_alarm(monitor, state)
        if (decisions if limit.rate is SELECTION_RATE else labels).hides(limit)
        and not is_distorted(limit.rate, counts)
    )
    return list(dict.fromkeys(names))


def has_isolated_group(state: State) -> bool:
    """Whether some group's decisions came apart from those of every other group."""
    watch = state.decisions.watch()
    others = np.count_nonzero(watch.cells.any(axis=1)) - 1
    return bool(others > 0 and (watch.apart().sum(axis=1) == others).any())


def _without_alarm(monitor: MonitorRequest, state: State) -> list[Limit]:
    raised = {alarm.limit for alarm in state.open_alarms}
    return [limit for limit in limits_of(monitor) if limit.name not in raised]
