import json
import re

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa

from app.core.errors import InvalidInput, NotFound
from app.features.monitors import monitor_report, monitors
from app.features.monitors.events import record_events
from app.storage.monitors import statuses
from app.storage.tables import monitor_events, monitor_states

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

    def is_untested(self):
        with self._run.context().database.transaction() as connection:
            return {row.id: row.untested for row in statuses(connection, None)}[self.id]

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
        ({"id": "a", "y": 0}, "the outcome yes"),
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


@pytest.mark.slow
def test_an_alarm_is_the_same_however_the_rows_are_sent_and_acknowledging_starts_afresh(run):
    columns = stream(12_000, [0.3, 0.6]) | {
        "t": [f"2026-03-01T10:{k // 200:02}:00+01:00" for k in range(12_000)]
    }
    whole, parts = Watched(run), Watched(run)
    assert whole.send(columns, time_column="t").status == "alarm"
    for start in range(0, 12_000, 1_800):
        parts.send({k: v[start : start + 1_800] for k, v in columns.items()}, time_column="t")
    (alarm,) = whole.read().alarms
    assert [alarm] == parts.read().alarms
    assert (alarm.limit, alarm.groups) == ("min_impact_ratio", [{"g": "F"}, {"g": "M"}])
    assert alarm.events < 5_000
    assert alarm.raised_at.isoformat() == columns["t"][alarm.events - 1]
    assert 0.5 < alarm.bound < 0.8
    assert "Alarm: the impact ratio broke its limit" in whole.page()

    monitors.acknowledge(run.context(), whole.id)
    after = whole.read()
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
    assert re.search(r"Outcome not yet known.*?33\.3%", monitor.page(), re.S)


def test_the_ratio_is_that_of_the_good_outcome(run):
    columns = stream(8_000, [0.03, 0.12])
    assert Watched(run).send(columns).status == "alarm"
    assert Watched(run, favorable="no").send(columns).status == "watching"


def in_calls(run, *calls, **changes):
    """Each call is its groups, its size and everyone's chance."""
    monitor, rng, start = Watched(run, **changes), np.random.default_rng(0), 0
    for groups, size, chance in calls:
        drawn = {"g": rng.choice(list(groups), size), "p": rng.random(size) < chance}
        columns = {name: values.tolist() for name, values in drawn.items()}
        monitor.send(columns | {"id": list(range(start, start := start + size)), "y": [1] * size})
    return monitor.read()


BY_GROUP = [("F", 3_000, 0.3), ("M", 3_000, 0.6)]


@pytest.mark.slow
@pytest.mark.parametrize("calls", [BY_GROUP, BY_GROUP * 2, [("FM", 100, 0.5), *BY_GROUP]])
@pytest.mark.parametrize(
    "limits", [{"min_impact_ratio": 0.8}, {"max_gap": {"equal_opportunity": 0.05}}]
)
def test_a_breach_sent_as_a_call_for_each_group_is_in_the_headline(run, calls, limits):
    read = in_calls(run, *calls, limits=limits)
    # A fair rule that went from 30% to 60% between the calls would have sent the same events.
    assert read.status == "watching"
    headline = read.finding.headline
    assert re.search("beyond its limit.*too far apart.*together, or with their times", headline)
    assert len(headline.split()) <= 35
    assert "small excess" not in " ".join(read.finding.notes)


def test_the_metric_says_that_a_limit_is_untested_until_it_can_be_tested(run):
    watched, events = Watched(run), stream(200, [0.5, 0.5])
    assert not watched.is_untested()
    watched.send([ANA])
    assert watched.is_untested()
    watched.send(events)
    assert watched.is_untested()
    assert "lacks the outcomes" in watched.read().finding.headline
    watched.send({"id": events["id"], "y": [0, 1] * 100})
    assert not watched.is_untested()


def test_the_metric_says_that_groups_which_came_apart_are_untested(run):
    watched = Watched(run, limits={"min_impact_ratio": 0.8})
    for start, group in enumerate("FM"):
        watched.send(stream(3_000, [0.5, 0.5], 3_000 * start) | {"g": [group] * 3_000})
    assert watched.is_untested()
    watched.send(stream(5_000, [0.5, 0.5], 6_000))
    assert watched.is_untested() == ("apart" in watched.read().finding.headline)


def test_equal_groups_that_came_apart_are_untested_and_not_beyond_the_limit(run):
    headline = in_calls(run, ("F", 3_000, 0.5), ("M", 3_000, 0.5)).finding.headline
    assert "too far apart" in headline
    assert "beyond" not in headline


@pytest.mark.slow
@pytest.mark.parametrize(
    "calls",
    [
        [("F", 500, 0.5), ("M", 500, 0.5)],
        [("FM", 3_000, 0.3), ("M", 3_000, 0.6)],
        [("F", 3_000, 0.3), ("FM", 3_000, 0.6)],
    ],
)
def test_groups_that_were_compared_are_not_said_to_be_apart(run, calls):
    read = in_calls(run, *calls)
    assert read.status == "watching"
    assert "apart" not in read.finding.headline


def test_it_warns_where_silence_would_mislead(run):
    monitor, columns = Watched(run), stream(1_000, [0.5, 0.5])
    assert monitor.codes() == ["one_group"]
    assert "No alarm has been raised in 0 events" in monitor.page()
    monitor.send(columns | {"y": [k % 2 if p else None for k, p in enumerate(columns["p"])]})
    assert monitor.codes() == ["selective_labels"]
    read = monitor.read()
    assert "opportunity gap cannot be tested, because outcomes are missing" in read.finding.headline
    assert (
        read.gaps.equal_opportunity.value is read.groups[0].rates.true_positive_rate.value is None
    )
    mistyped = Watched(run, positive_prediction="aproved")
    mistyped.send(columns | {"p": ["denied"] * 1_000})
    assert "absent_value" in mistyped.codes()
    assert "but every decision was read as no" in mistyped.read().finding.headline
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
        ({"label_column": None}, "needs `label_column`"),
        ({"prediction_column": None, "score_column": "s"}, "give `threshold`"),
        ({"limits": {}}, "give `min_impact_ratio`, `max_gap` or both"),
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


def test_a_time_of_day_counts_in_any_spelling(run):
    monitor = Watched(run)
    monitor.send(stream(200, [0, 1]) | {"t": ["1 Mar 2026 9:30 PM"] * 200}, time_column="t")
    assert monitor.read().alarms[0].raised_at.isoformat() == "2026-03-01T21:30:00+00:00"


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, {"time_column": "t"}])
@pytest.mark.parametrize("drop", [0, 0.8])
def test_a_month_in_any_order_leaves_a_monitor_as_if_it_were_shuffled(run, more, drop):
    rng = np.random.default_rng(3)
    rows = fair(1_500).with_columns(
        p=pl.col("p") * ((pl.col("g") == "M") | pl.Series(rng.random(1_500) >= drop)),
        t=pl.Series([f"2026-03-{day:02}" for day in rng.integers(1, 31, 1_500)]),
    )
    read = []
    for names in (["id"], "p", "gp", "gy"):
        monitor = Watched(run)
        answer = monitor.send(by(rows, *names) | {"id": list(range(1_500))}, **more)
        assert (answer.status, answer.warnings) == ("alarm" if drop else "watching", [])
        unsteady = {"id": True, "created_at": True, "alarms": {"__all__": {"raised_at"}}}
        read.append(monitor.read().model_dump(exclude=unsteady))
    assert read[1:] == read[:-1]


@pytest.mark.parametrize("names", ["p", "g"])
def test_a_file_sorted_by_decision_or_group_may_come_in_several_calls(run, names):
    monitor = Watched(run)
    for part in fair(3_000).sort(names, maintain_order=True).iter_slices(400):
        assert monitor.send(part.to_dict(as_series=False)).status == "watching"


def test_groups_that_never_meet_are_not_passed_over_in_silence(run):
    monitor = Watched(run, limits={"min_impact_ratio": 0.8})
    for part in pl.DataFrame(stream(10_000, [0.2, 0.6])).partition_by("g"):
        monitor.send(part.to_dict(as_series=False))
    finding = monitor.read().finding
    assert re.search("beyond its limit.*too far apart", finding.headline)
    assert re.search(r"impact ratio is 0\.3\d+, which is beyond", " ".join(finding.notes))


def test_a_label_may_stand_above_its_decision(run):
    assert tally(Watched(run).send([{"id": "a", "y": 1}, ANA])) == (1, 1, 0, 0)


def test_late_labels_count_in_any_order(run):
    monitor, rows = Watched(run), fair(6_000)
    monitor.send(by(rows.drop("y"), "g", "p"))
    late = by(rows, "p", "g")
    answer = monitor.send({"id": late["id"], "y": late["y"]})
    assert (answer.labelled, answer.status) == (6_000, "watching")


def test_a_large_gap_in_a_small_stream_is_seen_without_dates(run):
    def decisions(start, women, men):
        approved = [k < share * 250 for share in (women, men) for k in range(250)]
        return {
            "id": list(range(start, start + 500)),
            "g": ["F"] * 250 + ["M"] * 250,
            "p": approved,
        }

    monitor = Watched(run)
    assert monitor.send(decisions(0, 0.5, 0.5)).status == "watching"
    assert monitor.send(decisions(500, 0.14, 0.71)).status == "alarm"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["F", "of a name that has a great many words " * 2])
def test_the_headline_says_when_a_gap_began(run, name):
    monitor = Watched(run)
    days = [f"2026-09-{day:02}" for day in range(1, 31)] + ["2026-10-01", "2026-10-02"]
    rows = [
        {"id": f"{day} {k}", "g": [name, "M"][k % 2], "t": day}
        | {"p": k % 2 if day > "2026-10" else k // 2 % 2}
        for day in days
        for k in range(32)
    ]
    monitor.send(rows, time_column="t")
    read = monitor.read()
    assert [str(day) for _, day in read.alarms[0].began] == [
        "2026-10-01",
        "2026-09-30",
        "2026-10-01",
    ]
    assert "broke its limit from about 1 October 2026" in read.finding.headline
    assert len(read.finding.headline.split()) <= 35
    assert read.finding.headline in monitor.page()
    assert any("good outcome" in note for note in read.finding.notes)


def test_a_label_is_corrected_only_where_the_call_says_so(run):
    monitor, default = Watched(run), {"id": "a", "y": 0}
    monitor.send([ANA | {"y": 1}])
    with pytest.raises(InvalidInput, match="`correct_labels=true`"):
        monitor.send([default])
    for rows in ([default, default | {"y": 1}], [default | {"y": 1}, default]):
        with pytest.raises(InvalidInput, match="both outcomes in these rows"):
            monitor.send(rows, correct_labels=True)
    first, again = (monitor.send([default], correct_labels=True) for _ in range(2))
    assert (first.corrected, first.labelled, again.corrected, again.repeated) == (1, 0, 0, 1)
    read = monitor.read()
    assert (read.events, read.labelled, read.groups[0].counts.fp) == (1, 1, 1)
    assert read.groups[0].counts.tp == 0


def stored_state(run, monitor):
    with run.database.transaction() as connection:
        own = monitor_states.c.id == monitor.id
        return json.loads(connection.scalar(sa.select(monitor_states.c.content).where(own)))


def test_corrections_leave_the_counts_that_the_right_labels_would_have(run):
    rows = fair(2_000).with_columns(t=pl.format("2026-03-{}", pl.col("id") // 100 + 1))
    direct, corrected = Watched(run), Watched(run)
    for monitor, label in (
        (direct, pl.col("y")),
        (corrected, pl.col("y") | (pl.col("id") % 3 == 0)),
    ):
        monitor.send(by(rows.drop("y"), "p"), time_column="t")
        for half in rows.select("id", label).reverse().iter_slices(1_000):
            monitor.send(half.to_dict(as_series=False))
    assert corrected.send(by(rows.select("id", "y"), "y"), correct_labels=True).corrected > 100
    assert corrected.read().periods == direct.read().periods
    one, other = (stored_state(run, each)["labels"]["before"] for each in (direct, corrected))
    assert len(one) > 10
    assert one == other


def test_corrections_alone_raise_an_alarm(run):
    monitor, rows = Watched(run), pl.DataFrame(stream(2_000, [0.5, 0.5]))
    assert monitor.send(by(rows.with_columns(y=1), "id")).status == "watching"
    defaults = rows.filter(g="F", p=1).select("id", y=0)[:400]
    assert monitor.send(by(defaults, "id"), correct_labels=True).status == "alarm"
    (alarm,) = monitor.read().alarms
    assert (alarm.limit, alarm.groups[0], alarm.events) == ("equal_opportunity", {"g": "F"}, 2_000)


def test_a_monitor_of_release_0_2_takes_corrections_and_goes_on_watching(run):
    monitor, rows = Watched(run), fair(3_000)
    for part in rows.iter_slices(1_000):
        monitor.send(part.to_dict(as_series=False))
    # That release also began a stretch after each 1,000 events, but stored none of these.
    state = stored_state(run, monitor)
    del state["columns"], state["labels"]["placed_from"], state["labels"]["revisions"]
    with run.database.transaction() as connection:
        for table, values in (
            (monitor_states, {"content": json.dumps(state).encode()}),
            (monitor_events, {"label_position": None}),
        ):
            connection.execute(sa.update(table).where(table.c.id == monitor.id), values)
    assert monitor.send(by(rows.with_columns(note=1), "id")).repeated == 3_000
    monitor.send([ANA | {"y": 1}])
    changed = rows[::100].select("id", y=~pl.col("y"))
    assert monitor.send(by(changed, "id"), correct_labels=True).corrected == 30
    labels = stored_state(run, monitor)["labels"]
    assert [sum(cells) for cells in labels["before"].values()] == [0, 3_000]
    counts = [
        n
        for g in monitor.read().groups
        for n in (0, 0, g.counts.tn, g.counts.fp, g.counts.fn, g.counts.tp)
    ]
    assert labels["cells"] == counts
    assert monitor.send(stream(500, [0.14, 0.71], 5_000)).status == "alarm"


@pytest.mark.parametrize("missing", ["error", "drop"])
def test_labels_for_a_monitor_with_no_label_column_are_refused_by_name(run, missing):
    monitor = Watched(run, label_column=None, limits={"min_impact_ratio": 0.8}, missing=missing)
    decision = ANA | {"branch": "North", "repaid": None}
    assert (monitor.send([decision]).added, monitor.send([decision]).repeated) == (1, 1)
    for row in (decision | {"repaid": 1}, {"id": "a", "repaid": 1}):
        with pytest.raises(InvalidInput, match="no `label_column`") as caught:
            monitor.send([row])
        assert '"repaid"' in str(caught.value)
    with pytest.raises(InvalidInput, match="no `label_column`"):
        monitor.send([decision], correct_labels=True)


@pytest.mark.parametrize(("listed", "unknown"), [(None, 1), (["x", None], 1), ([], 0)])
def test_a_group_that_means_not_known_is_set_aside_and_named(run, listed, unknown):
    monitor = Watched(run, unknown_values=listed)
    monitor.send([ANA, {"id": "b", "g": "Declined", "p": 0}])
    assert monitor.send([{"id": "a", "g": None, "y": 1}, {"id": "b", "y": 1}]).labelled == 2
    read = monitor.read()
    assert (read.unknown_events, len(read.groups)) == (unknown, 2 - unknown)
    assert ("“Declined”" in read.finding.notes[-1]) == bool(unknown)
    assert "placeholder_group" in monitor.codes()


@pytest.mark.slow
def test_a_gap_that_no_missing_label_could_close_still_alarms(run):
    days = pl.format("2026-03-{}", pl.col("id") // 200 + 1)
    rows = pl.DataFrame(stream(6_000, [0.3, 0.6])).with_columns(t=days)
    known = (pl.col("p") == 1) | (pl.col("id") % 10 > 0)
    monitor = Watched(run, limits={"max_gap": {"equal_opportunity": 0.05}})
    sent = by(rows.with_columns(y=pl.when(known).then(1)), "id")
    assert monitor.send(sent, time_column="t").status == "alarm"
    assert monitor.codes() == ["selective_labels"]


def test_an_alarm_is_never_raised_before_its_evidence_began(run):
    monitor = Watched(run)
    monitor.send([ANA | {"t": "2026-05-01"}], time_column="t")
    monitor.send(stream(900, [0.1, 0.9]) | {"t": ["2026-03-01"] * 900}, time_column="t")
    (alarm,) = monitor.read().alarms
    assert alarm.since <= alarm.raised_at.date()


def test_a_pending_label_is_no_error_and_a_misnamed_one_is_refused(run):
    monitor = Watched(run)
    monitor.send([ANA, ANA | {"id": "b"}])
    assert tally(monitor.send({"id": ["a", "b"], "y": [None, 1]})) == (0, 1, 1, 0)
    for row in (ANA, {"id": "a"}):
        with pytest.raises(InvalidInput, match='Outcomes belong in a column named "y"'):
            monitor.send([row | {"outcome": 1}])


@pytest.mark.parametrize(("threshold", "warned"), [(0.65, True), (99, False)])
def test_a_batch_on_another_scale_than_the_threshold_gets_a_warning(run, threshold, warned):
    monitor = Watched(run, prediction_column=None, score_column="s", threshold=threshold)
    answer = monitor.send([{"id": k, "g": "F", "s": 40 + k} for k in range(20)])
    assert ("idle_threshold" in [warning.code for warning in answer.warnings]) == warned
