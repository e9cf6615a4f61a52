"""What a monitor shows now: its open alarms, or how little their absence means."""

import numpy as np

from app.core.monitoring.alarms import NEARBY
from app.core.stats.counts import Counts
from app.core.stats.criteria import CRITERIA
from app.core.stats.rates import RATES
from app.core.stats.verdicts import Bounds, lowest_ratio
from app.features.monitors.doubts import (
    has_isolated_group,
    has_one_decision,
    hidden_breaches,
    lacking_outcomes,
)
from app.features.monitors.schemas import Alarm, Monitor
from app.features.monitors.state import State
from app.features.rates.report import estimates, sentences
from app.features.rates.report.terms import terms_of
from app.inputs.groups import doubtful_groups
from app.inputs.left_out import condition
from app.reports import words
from app.schemas.common import Caution, Finding

_APART = "arrived too far apart to be compared: send them together, or with their times"
_WHY_APART = (
    f"Groups are compared only within {NEARBY:,} events of each other, in the order of the calls, "
    "because a change for everyone in between would look like a gap. Events that are sent again do "
    "not count again, so to test these, send them to a new monitor with all groups in each call."
)


def find(monitor: Monitor, counts: Counts, state: State) -> Finding:
    """`counts` are those of `monitor.groups`, over all events."""
    open_ = [alarm for alarm in monitor.alarms if alarm.acknowledged_at is None]
    untested, beyond = _untested(monitor, counts, state), _beyond_limits(monitor)
    hidden = [
        f"The counts put the {_figure(name)} beyond its limit, but it raised no alarm, because the "
        f"groups {_APART}."
        for name in hidden_breaches(monitor, counts, state)
    ]
    if isolated := not (open_ or hidden) and has_isolated_group(state):
        untested.append(f"some groups {_APART}")
    cautions = [_evidence(monitor, alarm) for alarm in open_]
    cautions += hidden if open_ else hidden[1:]
    cautions += [f"So far, {each}." for each in (untested if open_ or hidden else untested[1:])]
    notes: list[str] = [Caution(each) for each in cautions]
    if open_:
        headline = _alarm(monitor, open_[0], more=len(open_) - 1)
    elif hidden:
        headline = hidden[0]
        notes += [Caution(f"There are {monitor.events:,} events, and {e}.") for e in beyond]
    else:
        doubts = [*untested, *beyond]
        ending = f"but {doubts[0]}" if doubts else "which does not show that the limits are met"
        headline = f"{_no_alarm(monitor)}, {ending}."
        notes += [Caution(f"{words.capital(each)}.") for each in beyond if each != doubts[0]]
        if beyond:
            notes.append(
                "An alarm needs more evidence than one audit does, because it allows for looking "
                f"again and again, and compares groups only within {NEARBY:,} events of each other."
            )
        elif not untested:
            notes.append("A small excess, or one in a small group, takes many events to prove.")
    if hidden or isolated:
        notes.append(_WHY_APART)
    notes += [sentences.good_outcome(monitor), *_readings(monitor)]
    return Finding.of(headline, notes)


def overall_ratio(monitor: Monitor) -> Bounds | None:
    """The lowest impact ratio over all events, as an audit would give it."""
    if len(groups := monitor.groups) < 2:
        return None
    people, selected = np.array([(each.size, each.selected) for each in groups], dtype=float).T
    favored = selected if monitor.favorable == "yes" else people - selected
    doubtful = doubtful_groups([each.group for each in groups], None)
    return lowest_ratio(favored, people, None, risk=1 - monitor.confidence, doubtful=doubtful)


def _figure(limit: str) -> str:
    return "impact ratio" if limit == "min_impact_ratio" else f"{CRITERIA[limit].words} gap"


def _rates(monitor: Monitor, alarm: Alarm) -> list[str]:
    """The alarm's rate in the file's words, if it is the plain share, and without them."""
    plain = RATES[alarm.rate].words if alarm.rate in RATES else "rate of good outcomes"
    if alarm.rate not in ("selection_rate", "favorable_rate"):
        return [plain]
    return [f"share {terms_of(monitor).meaning(alarm.rate)}", plain]


def _alarm(monitor: Monitor, alarm: Alarm, *, more: int) -> str:
    when = f" from about {words.day(alarm.began.value)}" if alarm.began else ""
    opening = f"Alarm: the {_figure(alarm.limit)} broke its limit{when}"
    others = f"; {words.counted(more, 'other limit')} broke too" if more else ""
    lower, higher = words.group_phrases(*alarm.groups)
    return words.headline(
        *(
            f"{opening}, with a lower {rate} for {whom}{others}."
            for whom in (f"{lower} than for {higher}", lower)
            for rate in _rates(monitor, alarm)
        ),
        f"{opening}{others}.",
    )


def _evidence(monitor: Monitor, alarm: Alarm) -> str:
    lower, higher = (
        f"{words.percent(rate)} for {who}"
        for rate, who in zip(alarm.rates, words.group_phrases(*alarm.groups), strict=True)
    )
    counted = words.counted(alarm.stretch, "event")
    text = (
        f"In the {counted} that raised the alarm on {words.day(alarm.raised_at)}, the "
        f"{_rates(monitor, alarm)[0]} was {lower} and {higher}. That puts the "
        f"{_figure(alarm.limit)} beyond its limit by more than chance explains."
    )
    if (began := alarm.began) is None or began.low == began.high:
        return text
    return (
        f"{text} The monitor's events put the start between {words.day(began.low)} and "
        f"{words.day(began.high)}, most likely on {words.day(began.value)}."
    )


def _no_alarm(monitor: Monitor) -> str:
    if not monitor.alarms:
        return f"No alarm has been raised in {words.counted(monitor.events, 'event')}"
    latest = max(alarm.acknowledged_at or monitor.created_at for alarm in monitor.alarms)
    return f"No alarm has been raised since the last was acknowledged, on {words.day(latest)}"


def _untested(monitor: Monitor, counts: Counts, state: State) -> list[str]:
    """Each reason why a limit could hardly raise an alarm, whatever happened."""
    if len(monitor.groups) < 2:
        return ["no limit can be tested until there are two groups"]
    if has_one_decision(counts):
        return [f"every decision was read as {words.yes_no(bool(counts.all_selected.any()))}"]
    return [
        f"the {_figure(name)} cannot be tested, because {reason}"
        for name, reason in lacking_outcomes(monitor, counts, state).items()
    ]


def _beyond_limits(monitor: Monitor) -> list[str]:
    """The limits that one audit of all events would fail. After an alarm, that is no news."""
    if monitor.alarms or monitor.gaps is None:
        return []
    beyond = [
        f"the {_figure(name)} is at least {words.points(low)} points"
        for name, bound in monitor.limits.max_gap.items()
        if (low := getattr(monitor.gaps, name).low or 0) > bound
    ]
    if (ratio := overall_ratio(monitor)) and ratio.high < (monitor.limits.min_impact_ratio or 0):
        beyond.insert(0, f"the lowest impact ratio is {estimates.ratio(ratio.value)}")
    return [f"over all of them {each}, which is beyond its limit" for each in beyond]


def _readings(monitor: Monitor) -> list[str]:
    said = [
        f"The {what} that were read as no are {words.listing(map(words.quoted, values))}."
        for what, yes, values in (
            ("decisions", monitor.positive_prediction, monitor.negative_predictions),
            ("outcomes", monitor.positive_label, monitor.negative_labels),
        )
        if yes is not None and values
    ]
    left_out = []
    if count := monitor.left_out_decisions:
        which = condition(monitor.prediction_column, monitor.other_predictions)
        left_out.append(f"This leaves out {words.counted(count, 'row')} sent, in which {which}.")
    if count := monitor.left_out_labels:
        which = condition(monitor.label_column, monitor.other_labels)
        left_out.append(
            f"The outcome is left out for {words.counted(count, 'row')} sent, in which {which}."
        )
    if monitor.unknown_events:
        events = words.counted(monitor.unknown_events, "event")
        names = [words.quoted(v) if v else "an empty cell" for v in monitor.unknown_values]
        said.append(
            f"The comparisons leave out {events} whose group is not known ({words.listing(names)})."
        )
    return [note for note in (Caution(" ".join(left_out)), " ".join(said)) if note]
