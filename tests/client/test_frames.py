"""A frame means to the service what it means to its owner, and is sent sparingly."""

import datetime
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evenhand
from app.schemas.common import Data
from app.tabular.dates import read_days
from evenhand import errors, frames, offline, uploads, values

pytestmark = pytest.mark.filterwarnings("ignore::evenhand.EvenhandWarning")

AUDIT = {"group_columns": ["gender"], "prediction_column": "approved"}
SHUFFLED = {"gender": pd.Series(["F", "M"]), "approved": pd.Series([1, 0], [1, 0])}
MAY = datetime.date(2024, 5, 31)
LATE = "2024-05-31 23:30:00"

# Each column has a value, and then its kind's way of lacking one.
PANDAS = {
    "category": (pd.Categorical(["NA", None], ["unused", "NA"]), "NA"),
    "codes": (pd.Categorical([7, None]), "7"),
    "bands": (pd.cut([5, np.nan], [0, 10]), "(0.0, 10.0]"),
    "whole": (pd.array([2**60 + 1, None], "Int64"), str(2**60 + 1)),
    "byte": (pd.array([-128, None], "Int64"), "-128"),
    "beyond_a_byte": (pd.array([128, None], "Int64"), "128"),
    "widened": ([7, np.nan], "7"),
    "single": (np.array([0.7, np.nan], np.float32), "0.7"),
    "nullable_single": (pd.array([0.7, None], "Float32"), "0.7"),
    "half": (np.array([0.7, np.nan], np.float16), "0.7"),
    "flag": (pd.array([True, None], "boolean"), "true"),
    "text": (pd.array(["007", pd.NA], "string"), "007"),
    "objects": (pd.Series(["a", np.nan], dtype=object), "a"),
    "day": (pd.to_datetime([MAY, None]), "2024-05-31"),
    "zoned": (pd.to_datetime([LATE, None]).tz_localize("America/New_York"), f"{LATE}-04:00"),
    "moment": (pd.to_datetime([f"{LATE}.5", None]), f"{LATE}.500"),
    "fine": (pd.to_datetime([f"{LATE}.000000010Z", None]), f"{LATE}.000000010+00:00"),
    "wait": (-pd.to_timedelta(["2 days 03:00:00.5", None]), "-P2DT3H0.5S"),
    "clock": ([datetime.time(9, 30, 0, 500_000), None], "09:30:00.500"),
    "month": (pd.PeriodIndex(["2024-05", None], freq="M"), "2024-05"),
    "money": ([Decimal("1.50"), None], "1.5"),
}
POLARS = {
    "category": (pl.Series(["b", None], dtype=pl.Enum(["a", "b"])), "b"),
    "single": (pl.Series([0.7, np.nan], dtype=pl.Float32), "0.7"),
    "byte": (pl.Series([127, None]), "127"),
    "beyond_a_byte": (pl.Series([-129, None]), "-129"),
    "wide": (pl.Series([2**70, None], dtype=pl.Int128), str(2**70)),
    "day": (pl.Series([MAY, None]), "2024-05-31"),
    "fine": (pl.Series([-1, None], dtype=pl.Datetime("ns")), "1969-12-31 23:59:59.999999999"),
    "wait": (pl.Series([1500, None], dtype=pl.Duration("ns")), "PT0.0000015S"),
}
ARRAYS = {
    "masked": (np.ma.array([1, 2], mask=[0, 1]), "1"),
    "day": (np.array([MAY, "NaT"], "datetime64[ns]"), "2024-05-31"),
    "wait": (np.array([90, "NaT"], "timedelta64[m]"), "PT1H30M"),
    "mixed": ([np.int8(3), pd.NaT], "3"),
    "text": (np.array(["é", ""]), "é"),
    "series": (pd.Series([0.25, None], index=[9, 3]), "0.25"),
}


@pytest.mark.parametrize(
    ("make", "cases"), [(pd.DataFrame, PANDAS), (pl.DataFrame, POLARS), (dict, ARRAYS)]
)
def test_types_keep_their_meaning_however_they_are_sent(connected, monkeypatch, make, cases):
    data = make({name: column for name, (column, _) in cases.items()} | {"row": [1, 2]})
    first = {name: text for name, (_, text) in cases.items()}
    expected = [first | {"row": "1"}, dict.fromkeys(cases) | {"row": "2"}]
    assert connected.datasets.upload(data).preview == expected

    inline = frames.Frame(data).inline(list(expected[0]))
    for row in (0, 1):
        assert {n: values.as_text(c[row]) or None for n, c in inline.items()} == expected[row]

    monkeypatch.setattr(frames, "find_spec", lambda name: None)
    assert connected.datasets.upload(data).preview == expected


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, dict])
def test_a_time_has_one_text_in_a_file_and_offline(run, tmp_path, make, unit):
    rng = np.random.default_rng(0)
    ticks = (
        rng.integers(-(10**12), 10**12, 300) // (scale := 10 ** rng.integers(12, size=300)) * scale
    )
    columns = {kind: ticks.astype(f"{kind}64[{unit}]") for kind in ("datetime", "timedelta")}
    frame = frames.Frame(make(columns))
    (tmp_path / "a").write_bytes(frame.file(list(columns)))
    table = run.context().table(Data(**run.upload(tmp_path / "a")))
    for name in columns:
        assert table.texts(name) == values.cells(frame.column(name))
    days = columns["timedelta"] / np.timedelta64(1, "D")
    np.testing.assert_allclose(read_days(table, "timedelta", ""), days)


def test_loose_values_of_several_types_are_not_made_one():
    zones = [datetime.datetime.fromisoformat(f"{LATE}{zone}") for zone in ("+01:00", "-04:00")]
    frame = frames.Frame({"at": zones, "x": [np.float32(0.3), 0.5]})
    sent = pl.read_parquet(frame.file(["at", "x"])).to_dict(as_series=False)
    assert sent == {"at": [f"{LATE}+01:00", f"{LATE}-04:00"], "x": ["0.3", "0.5"]}


def test_times_as_ids_get_the_same_decisions_in_a_frame_of_any_size(connected, monkeypatch):
    rule = {"format_version": 2, "criterion": "none", "tolerance": 0, "costs": {}, "salt": "0" * 64}
    rule |= {"score_column": "score", "steps": [{"at_least": None, "probability": 0.5}]}
    rule = connected.rules.upload(rule | {"group_columns": [], "groups": []})
    times = pd.date_range(f"{LATE}.5", periods=40, freq="s")
    for ids in (times, times - pd.Timestamp(MAY), times.to_pydatetime().tolist()):
        people = {"id": ids, "score": np.ones(40)}
        drawn = [
            offline.draw(rule.to_dict(), i, 0.5) for i in offline.texts(frames.Frame(people), "id")
        ]
        for most in (40, 39):
            monkeypatch.setattr(uploads, "MOST_INLINE_ROWS", most)
            assert list(rule.decide(people, id_column="id")["decision"]) == drawn


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, dict])
def test_a_32_bit_score_meets_its_own_median(connected, make):
    scores = np.array([0.1, 0.3, 0.3, 0.1, 0.6, 0.9], np.float32)
    data, median = make({"g": list("aaabbb"), "s": scores}), float(np.median(scores))
    audit = connected.audit(data, group_columns=["g"], score_column="s", threshold=median)
    assert [group.rates.selection_rate.value for group in audit.groups] == [2 / 3, 2 / 3]
    above = {"s": {"min": median}}
    assert connected.value_audit(data, group_columns=["g"], value_column="s", where=above).rows == 4


def test_totals_are_known_by_an_index_or_a_column_that_the_job_does_not_name(connected, sent):
    people = pd.DataFrame({"score": [7, 6, 8, 21]}, ["Ann", "Bo", "Cy", "Total"])
    best = {"kind": "ranking", "column": "score", "size": 1}
    for data in (people, pl.from_pandas(people.reset_index())):
        assert connected.draw(data, policy=best).selected == ["3"]
    assert not any(b"Ann" in request.content for request in sent)


def test_a_quota_table_may_be_a_frame_and_names_columns_in_its_cells(connected):
    people = pd.DataFrame({"sex": list("FMMM")})
    quotas = pd.DataFrame({"feature": ["sex"], "value": ["F"], "min": [1], "max": [1]})
    constraints = {"size": {"min": 2, "max": 2}, "quota_table": quotas}
    assert connected.lottery(people, constraints=constraints).candidates[0].probability == 1


def test_only_cautions_are_python_warnings():
    notices = [
        {"code": "a", "severity": "note"},
        {"code": "b", "severity": "caution"},
        {"code": "c"},
    ]
    with pytest.warns(evenhand.EvenhandWarning) as caught:
        errors.warn(notice | {"message": "."} for notice in notices)
    assert [each.message.code for each in caught] == ["b", "c"]


def test_categories_that_are_numbers_are_not_taken_for_amounts(connected, loans):
    loans["branch"] = np.arange(len(loans)) % 25
    fields = AUDIT | {"control_columns": ["branch"]}
    as_line, by_level = (
        connected.audit(frame, **fields).coefficients
        for frame in (loans, loans.astype({"branch": "category"}))
    )
    assert len(by_level) - len(as_line) == 23


def test_a_table_is_the_kind_of_frame_that_was_given(connected, loans):
    columns = {name: loans[name].to_numpy() for name in loans}
    given = [loans.set_index("gender"), pl.from_pandas(loans).lazy(), columns]
    tables = [connected.audit(data, **AUDIT).table() for data in given]
    assert list(map(type, tables)) == [pd.DataFrame, pl.DataFrame, dict]
    assert all(list(table["selected"]) == [420, 627] for table in tables)


def test_only_named_columns_are_sent_and_only_once(connected, loans, sent):
    def uploads():
        files = [r.content for r in sent if (r.method, r.url.path) == ("POST", "/v1/datasets")]
        return [pl.read_parquet(io.BytesIO(file)).columns for file in files]

    loans = loans[:1500].assign(drop=0)
    connected.audit(loans, **AUDIT, label_column="Repaid", missing="drop")
    connected.audit(loans.copy(), **AUDIT, label_column="repaid", confidence=0.9)
    connected.impact_ratios(loans, **AUDIT)
    assert uploads() == [["gender", "approved", "repaid"]]
    assert connected.datasets.list()[0].name == "1,500 rows of gender, approved, repaid"

    loans.loc[700, "approved"] = 1 - loans.approved[700]
    assert connected.audit(loans, **AUDIT).overall.selected == loans.approved.sum()
    connected.datasets.delete(connected.datasets.list()[0].id)
    assert connected.audit(loans, **AUDIT).overall.selected == loans.approved.sum()
    assert uploads()[1:] == [["gender", "approved"]] * 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros((2, 2)), "must be a data frame"),
        ({"gender": ["F"], "approved": [1, 0]}, '"approved" has 2 values, and "gender" has 1'),
        (SHUFFLED, '"gender" and "approved" have different indexes'),
        ({"columns": SHUFFLED}, "different indexes"),
        ({"gender": "FM", "approved": [1, 0]}, '"gender" must be a list'),
        ({"gender": ["F", "M"], "approved": np.eye(2)}, "one dimension"),
        ({"gender": ["F", None], "approved": [1, 0]}, '"gender", row 2'),
        (pd.DataFrame({"gender": [], "approved": []}), "no rows"),
        (pd.DataFrame([["F", 1, 0]], columns=["gender", "approved", "approved"]), "Several"),
        ({"sex": ["F"], "hired": [1]}, 'The columns are "sex", "hired"'),
        ("no such file.csv", "Cannot read no such file.csv"),
    ],
)
def test_data_that_cannot_be_used_is_refused_with_the_cause(connected, data, message):
    with pytest.raises(evenhand.EvenhandError, match=message):
        connected.audit(data, **AUDIT)
