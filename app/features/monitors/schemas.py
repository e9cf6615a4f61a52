"""A monitor, the events that are sent to it, and what it has seen."""

from datetime import date, datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from app.features.rates.schemas import DateOrder, Every, GroupTally, Limits, Period
from app.inputs.schemas import Confidence, Favorable, Gaps, OtherValues, Output, beside_others
from app.schemas.common import Data, Finding, Group, Label, Labels, Notice, Schema

MonitorStatus = Literal["watching", "alarm"]


class MonitorRequest(Output):
    name: str = Field(min_length=1, max_length=200)
    """What it watches, for lists and its report."""
    group_columns: list[str] = Field(min_length=1, max_length=10)
    """The columns whose values form the groups. Several mean their intersections."""
    label_column: str | None = None
    """The true yes/no outcome, which may be sent later than the decision. A monitor without it
    can never take labels."""
    limits: Limits
    """The limits whose breach raises an alarm. They hold between any two groups."""
    confidence: Confidence = 0.95
    """The chance that a stream within its limits never raises an alarm."""
    favorable: Favorable = "yes"
    """Which prediction is good for the person. Impact ratios compare the share who got that one."""
    positive_label: Labels | None = None
    """The value of `label_column` that means yes, where it is not 1, true or yes. With a list,
    each listed value is yes and any other is no, unless `other_labels` says."""
    other_labels: OtherValues | None = None
    """What each other value means, as in {"Defaulted": "no", "Open": "leave_out"}. One that is
    left out is like a label that has not come, and a value that neither field names is refused."""
    unknown_values: list[Label | None] | None = Field(default=None, max_length=100)
    """Group values that mean "not known"; null stands for an empty cell. Those events join no
    comparison, and are counted in `unknown_events`. Values that can mean nothing else, such as
    "Declined", need not be listed. An empty list makes every value a group."""
    missing: Literal["error", "drop"] = "error"
    """Whether a row with a new id that lacks its group or decision is an error, or is dropped."""
    missing_labels: Literal["keep"] = "keep"
    """A monitor always keeps an event that has no label, because the label may come later."""

    @model_validator(mode="after")
    def _can_be_watched(self) -> Self:
        if not self.decides:
            raise ValueError("a monitor watches decisions, so give `threshold`")
        if self.score_direction != "higher" and self.score_column is None:
            raise ValueError("`score_direction` needs `score_column`")
        if self.positive_label is not None and self.label_column is None:
            raise ValueError("`positive_label` needs `label_column`")
        if self.other_labels is not None:
            self.positive_label = beside_others(self.positive_label, self.other_labels, "label")
        self.limits.require_labels(labelled=self.label_column is not None)
        return self


class EventsRequest(Schema):
    data: Data
    """Decisions, or the labels of earlier ones, in any order."""
    id_column: str | None
    """Each event's id. Sending the same id again never makes a second event. With null, each row
    of an uploaded file is an event: the same file counts once, and no other can add labels."""
    time_column: str | None = None
    """Each decision's date or time, written in any usual way. Rows count in that order, and those
    of one time count together. By default all were made now."""
    date_order: DateOrder | None = None
    """How to read a date such as 01/02/2024. It is needed only where the dates leave a doubt."""
    correct_labels: bool = False
    """Whether a label replaces a different one that its event has. Otherwise that is an error."""

    @model_validator(mode="after")
    def _order_has_dates(self) -> Self:
        if self.date_order is not None and self.time_column is None:
            raise ValueError("`date_order` needs `time_column`")
        if self.id_column is None and self.data.dataset_id is None:
            raise ValueError("only an uploaded file can do without `id_column`")
        return self


class Recorded(Schema):
    """Each row of the call is counted once, in one of the first six fields."""

    added: int
    """The rows that became new events, with or without a label."""
    labelled: int
    """The rows that gave a known event its label."""
    corrected: int = 0
    """The rows that changed an event's label."""
    repeated: int
    """The rows that said nothing new."""
    dropped: int
    """The rows that `missing` dropped."""
    left_out: int = 0
    """The rows whose decision `other_predictions` leaves out. They are not stored."""
    status: MonitorStatus
    """The monitor's status after these rows."""
    warnings: list[Notice]
    """What to know about how the rows were read."""


class Began(Schema):
    """The day of the decisions from which a limit was exceeded, with a range at `confidence`."""

    value: date
    """The most likely day. If it is the first that was watched, the excess may be older."""
    low: date
    """The earliest plausible day."""
    high: date
    """The latest plausible day."""


class Alarm(Schema):
    """A limit that was exceeded over a stretch of the stream, by more than chance explains."""

    limit: str
    """`min_impact_ratio`, or a criterion under `max_gap`."""
    rate: str
    """The rate that differs."""
    groups: list[Group]
    """The group where that rate is lower, and then the one where it is higher."""
    rates: list[float]
    """Their rates in the stretch. It was picked for its gap, so these tend to overstate it."""
    bound: float
    """Allowing for chance, the gap in the stretch is at least this, or the ratio at most this."""
    began: Began | None = None
    """When the excess began. Null for an alarm that release 0.2.0 raised."""
    raised_at: datetime
    """The time of the rows that raised it."""
    events: int
    """How many events the monitor had with those rows."""
    position: int
    """Where those rows end among the monitor's `stretches` of the time."""
    since: date
    """The first date of the stretch that proved it. The excess may have begun on another."""
    stretch: int
    """The stretch's length, in decisions or, if the limit needs labels, in labels."""
    acknowledged_at: datetime | None = None
    """When it was acknowledged. Null while it is open."""


class MonitorSummary(Schema):
    id: str
    """The monitor's id."""
    name: str
    """What it watches."""
    status: MonitorStatus
    """Alarm while some alarm is not acknowledged. Watching does not show that limits are met."""
    events: int
    """The decisions recorded, including those that retention has since removed."""
    labelled: int
    """Of `events`, those that have a label."""
    created_at: datetime
    """When it was created."""


class Stretch(Schema):
    """Consecutive decisions whose group is known, counted from when watching last began."""

    start: int
    """How many came before it."""
    end: int
    """How many had come at its end."""
    groups: list[GroupTally]
    """The groups that have someone in it."""


class Monitor(MonitorSummary, MonitorRequest):
    """The intervals here describe one look each. Only `alarms` allow for looking again."""

    finding: Finding | None = None
    """What the monitor shows now, in the words of its report."""
    warnings: list[Notice]
    """What to know before relying on the status."""
    alarms: list[Alarm]
    """Every alarm, oldest first."""
    unknown_values: list[Label | None] = Field(default=[])
    """The group values that are set aside: those listed, and those met that can mean nothing
    else."""
    unknown_events: int
    """Of `events`, those whose group is not known."""
    left_out_decisions: int = 0
    """The rows that `other_predictions` has left out. One that was sent twice counts twice."""
    left_out_labels: int = 0
    """Likewise, the labels that `other_labels` has left out."""
    negative_predictions: list[str]
    """The values of `prediction_column` that were read as no."""
    negative_labels: list[str]
    """The values of `label_column` that were read as no."""
    groups: list[GroupTally]
    """Each group over all its events."""
    gaps: Gaps | None
    """Each criterion's gap over all events. Null until an event has a group."""
    every: Every
    """The length of each of `periods`."""
    periods: list[Period]
    """The events by their date, oldest first."""
    stretches: list[Stretch]
    """The decisions in the order in which they were counted."""
