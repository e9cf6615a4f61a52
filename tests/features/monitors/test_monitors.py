import json
import re

import numpy as np
import polars as pl
import pytest

from app.core.errors import InvalidInput, NotFound
from app.features.monitors import monitor_report, monitors
from app.features.monitors.events import record_events

SETTINGS = {
    "name": "Loans",
    "group_columns": ["g"],
    "prediction_column": "p",
    "label_column": "y",
    "limits": {"min_impact_ratio": 0.8, "max_gap": {"equal_opportunity": 0.05}},
}


class Watched:
    def __init__(self, run, **changes):
        self._run = run
        self.id = monitors.create_monitor(run.context(), json.dumps(SETTINGS | changes).encode()).id

    def send(self, data, **more):
        data = {"rows": data} if isinstance(data, list) else {"columns": data}
        body = json.dumps({"data": data, "id_column": "id"} | more).encode()
        return record_events(self._run.context(), self.id, body)

    def read(self, every=None):
        return monitors.read_monitor(self._run.context(), self.id, every)

    def page(self):
        return monitor_report(self._run.context(), self.id).decode()

    def codes(self):
        return [warning.code for warning in self.read().warnings]


def stream(size, chances, start=0, seed=0):
    rng = np.random.default_rng(seed)
    groups = rng.integers(2, size=size)
    return {
        "id": list(range(start, start + size)),
        "g": np.take(["F", "M"], groups).tolist(),
        "p": (rng.random(size) < np.take(chances, groups)).astype(int).tolist(),
    }


def tally(answer):
    return answer.added, answer.labelled, answer.repeated, answer.dropped


ANA = {"id": "a", "g": "F", "p": 1}


def test_a_label_joins_its_event_and_a_repeat_changes_nothing(run):
    monitor = Watched(run)
    assert tally(monitor.send([ANA, {"id": 7, "g": "M", "p": 0, "y": 1}, ANA])) == (2, 0, 1, 0)
    assert tally(monitor.send([{"id": "a", "y": "no"}, {"id": "7", "y": True}])) == (0, 1, 1, 0)
    before = monitor.read()
    assert tally(monitor.send([ANA | {"g": " f", "y": 0}, ANA])) == (0, 0, 2, 0)
    assert monitor.read() == before
    assert (before.events, before.labelled) == (2, 2)
    assert [(each.counts.fp, each.counts.fn) for each in before.groups] == [(1, 0), (0, 1)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (ANA | {"p": 0}, "the decision yes"),
        (ANA | {"g": "M"}, 'with g "F"'),
        ({"id": "a", "y": 0}, "the label yes"),
        ({"id": "new", "y": 1}, 'lacks "g"'),
        ({"id": "new", "g": "F"}, 'lacks "p"'),
        ({"id": "new", "g": "F", "p": "maybe"}, '"maybe"'),
        ({"id": None, "g": "F", "p": 1}, '"id"'),
        ({"id": "x" * 201, "g": "F", "p": 1}, "longer than 200"),
    ],
)
def test_a_bad_row_is_named_and_no_row_of_its_call_is_stored(run, row, cause):
    monitor = Watched(run)
    monitor.send([ANA | {"y": 1}])
    before = monitor.read()
    with pytest.raises(InvalidInput, match=re.escape(cause)) as caught:
        monitor.send([{"id": "b", "g": "X", "p": 0}, {"id": "c", "g": "X", "p": 1}, row])
    assert "row 3" in str(caught.value)
    assert monitor.read() == before


def test_an_id_sent_as_a_group_is_refused_in_one_call_or_in_many(run):
    monitor = Watched(run)
    rows = [{"id": k, "g": f"person {k}", "p": 1} for k in range(2_000)]
    with pytest.raises(InvalidInput, match="at most 100 groups"):
        monitor.send(rows)
    monitor.send(rows[:100])
    with pytest.raises(InvalidInput, match="at most 100 groups"):
        monitor.send(rows[100:101])
    assert "Only the largest groups" in monitor.page()


def test_counts_and_periods_are_those_of_an_audit(run):
    rng = np.random.default_rng(1)
    columns = stream(900, [0.4, 0.5]) | {
        "y": rng.choice(["paid", "lost"], 900).tolist(),
        "t": [f"{13 + k % 15}/0{1 + k // 300}/2026" for k in range(900)],
    }
    columns["g"][::9] = ["Declined"] * 100
    meaning = {"positive_label": "paid", "favorable": "no", "unknown_values": ["Declined"]}
    monitor = Watched(run, **meaning)
    monitor.send({name: columns[name] for name in ("id", "g", "p", "t")}, time_column="t")
    monitor.send({name: columns[name][::-1] for name in ("id", "y")})
    asked = {
        name: SETTINGS[name] for name in ("group_columns", "prediction_column", "label_column")
    }
    period = {"column": "t", "every": "month"}
    audit = run("audit", asked | meaning | {"data": {"columns": columns}, "period": period})
    read = monitor.read("month").model_dump(mode="json")
    assert read["unknown_events"] == 100

    def figures(periods):
        return [
            (p["period"], sorted((g["group"]["g"], g["counts"], g["rates"]) for g in p["groups"]))
            for p in periods
        ]

    assert figures(read["periods"]) == figures(audit["periods"])
    assert read["gaps"]["equalized_odds"]["value"] == audit["gaps"]["equalized_odds"]["value"]


def test_an_alarm_is_the_same_however_the_rows_are_sent_and_acknowledging_starts_afresh(run):
    columns = stream(12_000, [0.3, 0.6]) | {"t": ["2026-03-01T10:30:00+01:00"] * 12_000}
    whole, parts = Watched(run), Watched(run)
    assert whole.send(columns, time_column="t").status == "alarm"
    for start in range(0, 12_000, 1_717):
        parts.send({k: v[start : start + 1_717] for k, v in columns.items()}, time_column="t")
    (alarm,) = whole.read().alarms
    assert [alarm] == parts.read().alarms
    assert (alarm.limit, alarm.groups) == ("min_impact_ratio", [{"g": "F"}, {"g": "M"}])
    assert (alarm.events < 5_000, alarm.raised_at.isoformat()) == (True, columns["t"][0])
    assert 0.5 < alarm.bound < 0.8
    assert "Alarm: the impact ratio broke its limit" in whole.page()

    after = monitors.acknowledge(run.context(), whole.id)
    assert (after.status, len(after.alarms), after.events) == ("watching", 1, 12_000)
    assert whole.send(stream(3_000, [0.5, 0.5], 20_000)).status == "watching"
    assert "since the last was acknowledged" in whole.page()
    assert whole.send(stream(5_000, [0.6, 0.2], 30_000)).status == "alarm"
    assert [each.groups[0]["g"] for each in whole.read().alarms] == ["F", "M"]


def test_late_labels_raise_the_alarm_that_needs_them(run):
    monitor, columns = Watched(run), stream(6_000, [0.5, 0.5])
    assert monitor.send(columns).status == "watching"
    assert monitor.codes() == ["no_labels"]
    labels = [p if g == "M" else 1 for g, p in zip(columns["g"], columns["p"], strict=True)]
    assert monitor.send({"id": columns["id"][:4_000], "y": labels[:4_000]}).status == "alarm"
    (alarm,) = monitor.read().alarms
    assert (alarm.limit, alarm.groups[0], alarm.rates[1]) == ("equal_opportunity", {"g": "F"}, 1)
    assert re.search(r"Still unlabelled.*?33\.3%", monitor.page(), re.S)


def test_the_ratio_is_that_of_the_good_outcome(run):
    columns = stream(8_000, [0.03, 0.12])
    assert Watched(run).send(columns).status == "alarm"
    assert Watched(run, favorable="no").send(columns).status == "watching"


def test_it_warns_where_silence_would_mislead(run):
    monitor, columns = Watched(run), stream(1_000, [0.5, 0.5])
    assert monitor.codes() == ["one_group"]
    assert "No alarm has been raised in 0 events" in monitor.page()
    monitor.send(columns | {"y": [k % 2 if p else None for k, p in enumerate(columns["p"])]})
    assert monitor.codes() == ["selective_labels"]
    mistyped = Watched(run, positive_prediction="aproved")
    mistyped.send(columns | {"p": ["denied"] * 1_000})
    assert "absent_value" in mistyped.codes()
    with pytest.raises(InvalidInput, match="third value"):
        mistyped.send([ANA | {"p": "approved"}])


def test_users_text_stays_text_on_the_page(run):
    monitor = Watched(run, name="<script>1</script>")
    monitor.send([ANA | {"g": "<img src=x>"}, {"id": "b", "g": "$x^$", "p": 0}])
    assert not re.search("<script>1|<img src=x", monitor.page())


def test_a_deleted_monitor_takes_no_events(run):
    monitor = Watched(run)
    monitors.delete_monitor(run.context(), monitor.id)
    with pytest.raises(NotFound):
        monitor.send([ANA])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"label_column": None}, "needs label_column"),
        ({"prediction_column": None, "score_column": "s"}, "give the score a threshold"),
        ({"limits": {}}, "give min_impact_ratio, max_gap or both"),
    ],
)
def test_a_monitor_that_could_never_alarm_is_refused(run, changes, cause):
    with pytest.raises(InvalidInput, match=cause):
        Watched(run, **changes)


def fair(size):
    rng, columns = np.random.default_rng(2), stream(size, [0.5, 0.5])
    labels = rng.random(size) < np.where(columns["p"], 0.8, 0.3)
    return pl.DataFrame(columns | {"y": labels})


def by(frame, *names):
    return frame.sort(names, maintain_order=True).to_dict(as_series=False)


@pytest.mark.parametrize("form", ["%FT%T+01:00", "%d %b %Y %I:%M %p"])
def test_rows_count_in_the_order_of_their_times(run, form):
    times = (pl.datetime(2026, 3, 1) + pl.duration(minutes="id")).dt.strftime(form)
    rows = pl.DataFrame(stream(2_000, [0.2, 0.6])).with_columns(t=times)
    arrived, exported = Watched(run), Watched(run)
    assert arrived.send(by(rows, "id"), time_column="t").status == "alarm"
    exported.send(by(rows, "g", "p"), time_column="t")
    assert exported.read().alarms == arrived.read().alarms


@pytest.mark.parametrize(
    ("names", "cause", "more"),
    [("gp", "decision", {}), ("p", "decision", {"time_column": "t"}), ("gy", "label", {})],
)
def test_sorted_rows_are_refused_where_no_time_puts_them_in_order(run, names, cause, more):
    monitor, rows = Watched(run), fair(1_000).with_columns(t=pl.lit("2026-03-01"))
    with pytest.raises(InvalidInput, match=f"sorted by their {cause}.*by id"):
        monitor.send(by(rows, *names), **more)
    assert monitor.read().events == 0
    assert monitor.send(by(rows, "id"), **more).status == "watching"
    assert monitor.send(by(rows, *names), **more).repeated == 1_000


def test_rows_sorted_by_group_get_a_warning(run):
    (warning,) = Watched(run).send(by(fair(2_100), "g")).warnings
    assert warning.code == "sorted_by_group"


def test_late_labels_count_in_the_order_of_their_decisions(run):
    monitor, rows = Watched(run), fair(6_000)
    monitor.send(by(rows.drop("y"), "id"))
    late = by(rows, "p", "g")
    answer = monitor.send({"id": late["id"], "y": late["y"]})
    assert (answer.labelled, answer.status) == (6_000, "watching")


def test_an_alarm_is_never_raised_before_its_evidence_began(run):
    monitor = Watched(run)
    monitor.send([ANA | {"t": "2026-05-01"}], time_column="t")
    monitor.send(stream(900, [0.1, 0.9]) | {"t": ["2026-03-01"] * 900}, time_column="t")
    (alarm,) = monitor.read().alarms
    assert alarm.since <= alarm.raised_at.date()


def test_a_pending_label_is_no_error_and_a_misnamed_one_is_pointed_out(run):
    monitor = Watched(run)
    monitor.send([ANA, ANA | {"id": "b"}])
    assert tally(monitor.send({"id": ["a", "b"], "y": [None, 1]})) == (0, 1, 1, 0)
    (warning,) = monitor.send([ANA | {"outcome": 1}]).warnings
    assert (warning.code, '"y"' in warning.message) == ("no_labels", True)
    with pytest.raises(InvalidInput, match='no value in "y"'):
        monitor.send([{"id": "a", "outcome": 1}])


@pytest.mark.parametrize(("threshold", "warned"), [(0.65, True), (99, False)])
def test_a_batch_on_another_scale_than_the_threshold_gets_a_warning(run, threshold, warned):
    monitor = Watched(run, prediction_column=None, score_column="s", threshold=threshold)
    answer = monitor.send([{"id": k, "g": "F", "s": 40 + k} for k in range(20)])
    assert ("idle_threshold" in [warning.code for warning in answer.warnings]) == warned
