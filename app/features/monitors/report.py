"""A monitor's page: whether it is in alarm, and each group's rate over time."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from app.core.stats.criteria import CRITERIA
from app.features.monitors.finding import overall_ratio
from app.features.monitors.monitors import read_monitor
from app.features.monitors.schemas import Alarm, Monitor
from app.features.rates.report import estimates, questions, rates
from app.features.rates.report.terms import terms_of
from app.features.rates.schemas import GroupTally, Period
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts import MUTED, Mark, Plot, Scale, nth_look, plot_chart
from app.reports.html import report_page
from app.reports.parts import Cell, Chart, Columns, KeyFigure, Report, Table, tabulate
from app.services.context import Context
from app.tabular.dates import period_of

_GOOD = "favorable_rate"


def page(context: Context, monitor_id: str) -> bytes:
    monitor = read_monitor(context, monitor_id)
    now = datetime.now(UTC)
    open_ = [alarm for alarm in monitor.alarms if alarm.acknowledged_at is None]
    assert monitor.finding is not None
    report = Report(
        title=f"Monitor {words.quoted(monitor.name)}",
        figures=_figures(monitor),
        charts=[*_by_arrival(monitor, open_), *_by_date(monitor)],
        tables=[table for table in _tables(monitor) if table.rows],
        method=_method(monitor),
    )
    return report_page(
        report,
        monitor.finding,
        monitor.warnings,
        date=now,
        source="A monitor",
        settings=[
            ("Groups", words.columns(monitor.group_columns)),
            *((rates.heading(name), _limit(monitor, name)) for name in _limits(monitor)),
            ("Confidence", words.level(monitor.confidence)),
        ],
        provenance=[
            ("Monitor", monitor.id),
            ("Created", f"{monitor.created_at:%Y-%m-%d %H:%M:%S} UTC"),
            ("Read", f"{now:%Y-%m-%d %H:%M:%S} UTC"),
        ],
    )


def _limits(monitor: Monitor) -> list[str]:
    return ["min_impact_ratio"] * bool(monitor.limits.min_impact_ratio) + [*monitor.limits.max_gap]


def _limit(monitor: Monitor, name: str) -> str:
    return questions.limit_in_words(name, monitor.limits.bound(name))


def _watched_rates(monitor: Monitor) -> list[str]:
    names = [rate.name for name in monitor.limits.max_gap for rate in CRITERIA[name].rates]
    return list(dict.fromkeys([_GOOD, *(name for name in names if name != "selection_rate")]))


def _heading(monitor: Monitor, rate: str) -> str:
    return f"Share who {terms_of(monitor).good}" if rate == _GOOD else rates.heading(rate)


def _rate(tallies: Sequence[GroupTally], of: GroupTally, rate: str) -> Estimate | None:
    own = next((each for each in tallies if each.group == of.group), None)
    if own is None:
        return None
    return own.favorable_rate if rate == _GOOD else rates.pick(own.rates, rate)


def _figures(monitor: Monitor) -> list[KeyFigure]:
    figures = [
        KeyFigure(
            "Status", monitor.status.capitalize(), words.counted(len(monitor.alarms), "alarm")
        ),
        KeyFigure("Events", f"{monitor.events:,}", words.counted(len(monitor.groups), "group")),
    ]
    if monitor.label_column is not None and monitor.events:
        waiting = monitor.events - monitor.labelled
        share = words.percent(waiting / monitor.events)
        figures.append(KeyFigure("Outcome not yet known", share, words.counted(waiting, "event")))
    return figures


def _drawn(monitor: Monitor) -> tuple[list[GroupTally], str]:
    """The groups in the latest alarms, and then the largest."""
    named = [group for alarm in monitor.alarms[-3:] for group in alarm.groups]
    ranked = sorted(monitor.groups, key=lambda each: (each.group not in named, -each.size))
    if len(ranked) <= questions.MOST_LINES:
        return monitor.groups, ""
    return ranked[: questions.MOST_LINES], " Only the largest groups and those in alarms are shown."


def _chart(
    monitor: Monitor,
    title: str,
    caption: str,
    rate: str,
    parts: list[tuple[float, list[GroupTally]]],
    scale: Scale,
    alarms: list[float],
) -> Chart:
    (shown, remark), x = _drawn(monitor), [position for position, _ in parts]
    marks = []
    for k, (own, label) in enumerate(
        zip(shown, words.labels([words.group_text(each.group) for each in shown]), strict=True)
    ):
        found = [_rate(tallies, own, rate) or Estimate() for _, tallies in parts]
        series = rates.with_intervals(found)
        marks.append(Mark("band", x, series.values, label, nth_look(k), series.low, series.high))
    ends = [end for mark in marks for end in (*(mark.low or ()), *(mark.high or ()))]
    span = [extreme((end for end in ends if end is not None), default=0) for extreme in (min, max)]
    marks += [Mark("line", [at, at], span, "Alarm", MUTED) for at in alarms]
    caption += f" A band is the {words.level(monitor.confidence)} interval of each point.{remark}"
    share = f"Share {terms_of(monitor).meaning(rate)}"
    return Chart(title, caption, plot_chart(Plot(marks, scale, Scale("", "percent"), share)))


def _by_arrival(monitor: Monitor, open_: list[Alarm]) -> list[Chart]:
    if len(monitor.stretches) < 2:
        return []
    parts = [((each.start + each.end) / 2, each.groups) for each in monitor.stretches]
    caption = "Each point is a stretch of decisions."
    scale = Scale("Decisions with a known group, since watching last began", "whole")
    marked = [float(alarm.position) for alarm in open_]
    return [_chart(monitor, "In order of arrival", caption, _GOOD, parts, scale, marked)]


def _by_date(monitor: Monitor) -> list[Chart]:
    if len(periods := monitor.periods) < (1 if len(monitor.stretches) < 2 else 2):
        return []  # A single period says less than the chart by arrival.
    parts = [(float(period.elapsed), period.groups) for period in periods]
    scale = Scale(f"{monitor.every.capitalize()}s since {periods[0].period}", "whole")
    charts = []
    for rate in _watched_rates(monitor) if monitor.labelled else [_GOOD]:
        own = [a for a in monitor.alarms if a.rate.replace("selection_rate", _GOOD) == rate]
        caption = f"Events count in the {monitor.every} of their decision."
        title = (
            f"By {monitor.every}" if rate == _GOOD else f"{rates.heading(rate)}, by {monitor.every}"
        )
        marked = [_position(monitor, alarm) for alarm in own]
        charts.append(_chart(monitor, title, caption, rate, parts, scale, marked))
    return charts


def _position(monitor: Monitor, alarm: Alarm) -> float:
    """The alarm's period, or the last one before it, as a label may come after every decision."""
    label = period_of(alarm.raised_at.date(), monitor.every)
    return max((each.elapsed for each in monitor.periods if each.period <= label), default=0)


def _so_far(monitor: Monitor, name: str) -> Cell:
    if name != "min_impact_ratio":
        return rates.gap_cell(getattr(monitor.gaps, name, None))
    ratio = overall_ratio(monitor)
    return Cell(estimates.ratio(ratio.value) if ratio else "undefined")


def _began(alarm: Alarm) -> Cell:
    if (began := alarm.began) is None:
        return Cell(words.ABSENT, f"evidence from {words.day(alarm.since)}")
    return Cell(words.day(began.value), f"{words.day(began.low)} to {words.day(began.high)}")


def _proved(alarm: Alarm) -> str:
    if alarm.limit == "min_impact_ratio":
        return f"at most {words.at_most(alarm.bound)}"
    return f"at least {words.at_least(100 * alarm.bound)} points"


def _tables(monitor: Monitor) -> list[Table]:
    raised = {alarm.limit for alarm in monitor.alarms if alarm.acknowledged_at is None}
    limits: Columns[str] = {
        "Figure": rates.heading,
        "Limit": lambda name: _limit(monitor, name),
        "Status": lambda name: Cell("alarm", flagged=True) if name in raised else "watching",
        "Over all events": lambda name: _so_far(monitor, name),
    }
    alarms: Columns[Alarm] = {
        "Limit": lambda alarm: Cell(rates.heading(alarm.limit), _proved(alarm)),
        "Lower group": lambda a: Cell(words.group_name(a.groups[0]), words.percent(a.rates[0])),
        "Higher group": lambda a: Cell(words.group_name(a.groups[1]), words.percent(a.rates[1])),
        "Began": _began,
        "Raised": lambda alarm: Cell(words.day(alarm.raised_at), f"at event {alarm.events:,}"),
        "Acknowledged": lambda a: words.day(a.acknowledged_at) if a.acknowledged_at else "not yet",
    }
    groups: Columns[GroupTally] = {
        "Group": lambda each: words.group_name(each.group),
        "Events": lambda each: words.count(each.size),
    }
    periods: Columns[Period] = {
        "Period": lambda each: each.period,
        "Events": lambda each: words.count(each.size),
    }
    if monitor.label_column is not None:
        groups["No outcome yet"] = lambda each: _unlabelled([each])
        periods["No outcome yet"] = lambda each: _unlabelled(each.groups)
    for rate in _watched_rates(monitor):
        groups[_heading(monitor, rate)] = partial(lambda g, rate: _cell([g], g, rate), rate=rate)
    shown, remark = _drawn(monitor)
    for label, own in zip(
        words.labels([words.group_text(g.group) for g in shown]), shown, strict=True
    ):
        # The space keeps a group that is named like one of the first columns apart from it.
        periods[f"{label} "] = partial(lambda p, own: _cell(p.groups, own, _GOOD), own=own)
    pooled = "An alarm rests on a stretch of the events, so a long fair past cannot hide it."
    return [
        tabulate("Limits", _limits(monitor), limits, pooled, text_columns=3),
        tabulate("Alarms", monitor.alarms[::-1], alarms, "Newest first.", text_columns=3),
        tabulate("Groups", monitor.groups, groups, "Over all events, with intervals."),
        tabulate("By period", monitor.periods, periods, f"{_heading(monitor, _GOOD)}.{remark}"),
    ]


def _cell(tallies: Sequence[GroupTally], of: GroupTally, rate: str) -> Cell:
    found = _rate(tallies, of, rate)
    return Cell(words.ABSENT) if found is None else rates.rate_cell(found)


def _unlabelled(tallies: Sequence[GroupTally]) -> str:
    labelled = sum(count for each in tallies for _, count in each.counts or ())
    return words.percent(1 - labelled / sum(each.size for each in tallies))


def _method(monitor: Monitor) -> list[str]:
    method = [
        "An alarm rests on confidence sequences, which stay valid however often they are looked "
        "at. A stream within its limits raises an alarm with a chance of at most "
        f"{words.level(1 - monitor.confidence)}, over all groups and limits together, and however "
        "long it runs. Each acknowledgement begins such a promise anew.",
        "The bands and intervals on this page are ordinary ones, each for a single look. Two of "
        "them will sometimes part by chance, and that is no alarm.",
    ]
    if names := _watched_rates(monitor)[1:]:
        method.append(
            f"{rates.define(names, terms_of(monitor))} These are tested on the events with an "
            "outcome, in the order in which those came. That assumes that, among people of one "
            "group and one decision, those with an outcome so far stand for the rest."
        )
    return method
