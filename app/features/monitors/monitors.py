"""Creating, reading, acknowledging and deleting a monitor."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, pairwise
from typing import Any, get_args

import numpy as np
import orjson

from app.core.errors import Conflict, InvalidInput
from app.core.monitoring.alarms import CELLS, as_counts
from app.core.stats.counts import Counts
from app.core.stats.disparities import has_uneven_labels
from app.core.stats.rates import SELECTION_RATE
from app.core.text import quote, quote_all
from app.core.types import Ints
from app.core.warnings import Code
from app.features.monitors.finding import find
from app.features.monitors.schemas import Monitor, MonitorRequest, Stretch
from app.features.monitors.state import UNKNOWN, LabelStream, State, Stream, limits_of
from app.features.rates.measures import PartDescriber, warn_of_one_group
from app.features.rates.questions import MOST_PERIOD_TALLIES
from app.features.rates.schemas import Every
from app.inputs.groups import warn_of_set_aside
from app.inputs.missing_labels import warn_of_selective_labels
from app.schemas.parsing import parse
from app.services.context import Context
from app.storage import monitors
from app.storage.owned import Row, new_id
from app.tabular.dates import Periods, cut_days
from app.tabular.groups import warn_of_lookalikes, warn_of_placeholders

PATH = "/v1/classifier/monitors"
EXAMPLE = {
    "name": "Loan approvals",
    "group_columns": ["gender"],
    "prediction_column": "approved",
    "label_column": "repaid",
    "limits": {"min_impact_ratio": 0.8, "max_gap": {"equal_opportunity": 0.05}},
}

_USUAL_PERIODS = 60
_STRETCHES_SHOWN, _LONG_STRETCH = 20, 1_000


def create_monitor(context: Context, body: bytes) -> Monitor:
    request, id_ = parse(MonitorRequest, body), new_id()
    summary, state = request.model_dump_json().encode(), State().model_dump_json().encode()
    with context.database.transaction() as connection:
        monitors.add(connection, context.owner, id_, summary, state)
    return read_monitor(context, id_)


def acknowledge(context: Context, monitor_id: str, seen: int | None = None) -> None:
    """Without an open alarm nothing changes, so that a repeated call loses no evidence.

    `seen` is how many alarms, open or not, the person was shown.
    """
    with monitors.changing(context.database, context.owner, monitor_id) as (connection, row):
        state = State.model_validate_json(row.content)
        if seen not in (None, len(state.alarms)):
            raise Conflict("Another alarm has been raised meanwhile. Reload the page to see it.")
        if alarms := state.open_alarms:
            for alarm in alarms:
                alarm.acknowledged_at = datetime.now(UTC)
            state.decisions, state.labels = Stream(), LabelStream()
            state.watched_from = row.events
            monitors.save(connection, monitor_id, state.model_dump_json().encode(), in_alarm=False)


def delete_monitor(context: Context, monitor_id: str) -> None:
    """If this is cut short, a worker's maintenance removes the rest."""
    with context.database.transaction() as connection:
        monitors.disown(connection, context.owner, monitor_id)
    monitors.clear_disowned(context.database)


def summarize(row: Row) -> dict[str, Any]:
    """The fields of a `MonitorSummary`."""
    return {
        "id": row.id,
        "name": orjson.loads(row.summary)["name"],
        "status": "alarm" if row.in_alarm else "watching",
        "events": row.events,
        "labelled": row.labelled,
        "created_at": datetime.fromtimestamp(row.created_at, UTC),
    }


def read_monitor(context: Context, monitor_id: str, every: Every | None = None) -> Monitor:
    with context.database.transaction() as connection:
        row, daily = monitors.read_with_counts(connection, context.owner, monitor_id)
    request = MonitorRequest.model_validate_json(row.summary)
    state = State.model_validate_json(row.content)
    counted = np.array([tuple(each) for each in daily], dtype=np.intp).reshape(-1, 4)
    days, groups, cells, events = counted[counted[:, 1] != UNKNOWN].T
    every, periods = _cut(days, every, len(state.groups))
    by_period = np.zeros((len(state.groups), len(periods.labels), CELLS), dtype=np.intp)
    np.add.at(by_period, (groups, periods.codes, cells), events)
    overall = as_counts(by_period.sum(axis=1))
    labelled = bool(overall.size.any())
    overall = replace(overall, selective_labels=labelled and has_uneven_labels(overall))
    parts = replace(as_counts(by_period), selective_labels=overall.selective_labels)
    describer = PartDescriber(state.groups, request.favorable, request.confidence, labelled)
    _warn(request, state, overall, context)
    unknown = list(dict.fromkeys(chain(request.unknown_values or (), *state.set_aside.values())))
    monitor = Monitor(
        **dict(request) | summarize(row) | {"unknown_values": unknown},
        warnings=context.warnings,
        alarms=state.alarms,
        unknown_events=row.events - int(events.sum()),
        left_out_decisions=state.left_out_decisions,
        left_out_labels=state.left_out_labels,
        negative_predictions=state.negative_predictions,
        negative_labels=state.negative_labels,
        groups=describer.parts(overall.as_one_part())[0],
        gaps=describer.gaps(overall.as_one_part())[0] if state.groups else None,
        every=every,
        periods=describer.periods(parts, periods),
        stretches=_stretches(request, state),
    )
    monitor.finding = find(monitor, overall, state)
    return monitor


def monitor_json(context: Context, monitor_id: str, every: Every | None = None) -> bytes:
    """Written by pydantic itself, since `to_json` would first copy a long history into dicts."""
    return read_monitor(context, monitor_id, every).model_dump_json().encode()


def read_state(context: Context, monitor_id: str) -> State:
    with context.database.transaction() as connection:
        row = monitors.read(connection, context.owner, monitor_id)
    return State.model_validate_json(row.content)


def _cut(days: Ints, every: Every | None, groups: int) -> tuple[Every, Periods]:
    """By default, the shortest periods of which there are not too many to read."""
    for unit in [every] if every else get_args(Every):
        periods = cut_days(days, unit)
        if len(periods.labels) <= _USUAL_PERIODS:
            break
    if every and len(periods.labels) * groups > MOST_PERIOD_TALLIES:
        detail = f"The events fall in {len(periods.labels):,} periods. Choose a longer one."
        raise InvalidInput(detail, pointer="every")
    return unit, periods


def _stretches(request: MonitorRequest, state: State) -> list[Stretch]:
    """The counts between those of the watch's restarts that are far enough apart to be read."""
    watch = state.decisions.watch()
    if not watch.seen:
        return []
    shortest, totals = min(watch.seen / _STRETCHES_SHOWN, _LONG_STRETCH), [watch.before[0]]
    for cells in watch.before.values():
        if cells.sum() - totals[-1].sum() >= shortest:
            totals.append(cells)
    totals.append(watch.cells)
    describer = PartDescriber(state.groups, request.favorable, request.confidence, labelled=False)
    parts = describer.parts(as_counts(np.diff(totals, axis=0).swapaxes(0, 1)))
    return [
        Stretch(start=start.sum(), end=end.sum(), groups=groups)
        for (start, end), groups in zip(pairwise(totals), parts, strict=True)
    ]


def _warn(request: MonitorRequest, state: State, counts: Counts, context: Context) -> None:
    """Above all, say where no alarm could be raised whatever happened."""
    for name, values in state.set_aside.items():
        warn_of_set_aside(name, values, context.warn)
    warn_of_one_group(len(state.groups), context.warn)
    if len(state.groups) < 2:
        return
    for name in request.group_columns:
        values = list(dict.fromkeys(group[name] for group in state.groups))
        remedy = "create a monitor that lists it in `unknown_values`"
        warn_of_placeholders(name, values, context.warn, remedy)
        warn_of_lookalikes(name, values, context.warn)
    for what, yes, no, found in (
        ("decision", request.positive_prediction, state.negative_predictions, counts.all_selected),
        ("outcome", request.positive_label, state.negative_labels, counts.positives),
    ):
        if yes is not None and no and not found.any():
            context.warn(
                Code.ABSENT_VALUE,
                f"No {what} has been {quote_all([yes] if isinstance(yes, str) else yes)}, and "
                f"{quote_all(no)} counted as no. If that is a typing error, no alarm can come.",
            )
    needs_labels = any(limit.rate is not SELECTION_RATE for limit in limits_of(request))
    if needs_labels and not counts.size.any():
        context.warn(
            Code.NO_LABELS,
            f"No event has a value in {quote(request.label_column or '')} yet, so the limits that "
            "need outcomes have not been tested.",
        )
    if counts.selective_labels:
        warn_of_selective_labels(context.warn)
