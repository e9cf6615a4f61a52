import copy
import hashlib
import hmac
import io
import json
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from app.core.errors import InvalidInput
from app.features.rules.decisions.output import write_decisions
from app.features.rules.shared.decider import Decider
from app.features.rules.shared.rules import EXAMPLE
from app.features.rules.shared.schemas.rules import DecisionsRequest
from tests.features.rules.fit_requests import cohort, request

FORMAT = (Path(__file__).parents[3] / "docs" / "rule-format.md").read_text()


@pytest.fixture
def decide(run):
    """Decides by the general path, and holds the path for few rows to the same answer."""

    def decide(rule, rows, context=None):
        decider = Decider.from_json(json.dumps(rule).encode())
        data = {"rows": rows} if isinstance(rows, list) else {"columns": rows}
        people = DecisionsRequest(data=data, id_column="id")
        few, context = decider.decide_few(people), context or run.context()
        try:
            decisions = [row for part in decider.decide(people, context) for row in part.to_dicts()]
        except InvalidInput:
            assert few is None
            raise
        assert few is None or (few == decisions and not context.warnings)
        return decisions

    return decide


def by_the_manual(rule, person):
    """docs/rule-format.md, with nothing from the service."""
    (steps,) = [
        entry["steps"]
        for entry in rule["groups"]
        if all(person[column] == value for column, value in entry["group"].items())
    ]
    step = sum(s["at_least"] <= person[rule["score_column"]] for s in steps[1:])
    digest = hmac.new(
        bytes.fromhex(rule["salt"]), person["id"].encode(), hashlib.sha256
    ).hexdigest()
    probability = steps[step]["probability"]
    decision = int(Fraction(int(digest[:16], 16), 2**64) < Fraction(probability))
    answer = {"id": person["id"], "probability": probability, "decision": decision, "step": step}
    return answer, digest[:16]


def test_the_manuals_test_vector(decide):
    rule = json.loads(re.search(r"```json\n(.*?)```", FORMAT, re.S)[1])
    vector = FORMAT.partition("## Test vector")[2].partition("\n## ")[0]
    rows = [re.split(r"[|` ]+", line)[1:-1] for line in vector.splitlines() if line[:3] == "| `"]
    assert len(rows) == 7
    for id_, gender, score, step, probability, first_bytes, decision in rows:
        person = {"id": id_, "gender": gender, "score": float(score)}
        expected = {"id": id_, "probability": float(probability), "decision": int(decision)}
        assert by_the_manual(rule, person) == (expected | {"step": int(step)}, first_bytes)
        assert decide(rule, [person]) == [expected | {"step": int(step)}]


def test_a_fitted_rule_decides_by_the_manual_alone_or_in_any_order(run, decide):
    rule, columns = run("fit", request())["rule"], cohort(400, seed=1)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    expected = [by_the_manual(rule, row)[0] for row in rows]
    assert any(0 < decision["probability"] < 1 for decision in expected)
    assert decide(rule, columns) == expected
    assert decide(rule, rows[::-1]) == expected[::-1]
    assert [decide(rule, [row])[0] for row in rows[:100]] == expected[:100]


def test_a_few_plain_rows_take_the_short_path():
    people = DecisionsRequest(
        data={"columns": {"n": [1], "gender": ["F"], "score": [1]}}, id_column="n"
    )
    assert Decider.from_json(json.dumps(EXAMPLE).encode()).decide_few(people) == [
        {"id": "1", "probability": 1, "decision": 1, "step": 1}
    ]


def test_decisions_come_at_their_probability(decide):
    columns = {"id": list(range(20_000)), "gender": ["M"] * 20_000, "score": [0.6] * 20_000}
    assert np.mean([d["decision"] for d in decide(EXAMPLE, columns)]) == pytest.approx(
        0.4, abs=0.01
    )


def test_ids_stay_as_written_and_a_number_is_its_text(decide):
    rows = [{"id": id_, "gender": "M", "score": "0.6"} for id_ in ("007", 7, "7", 7.0, " 7 ")]
    padded, *sevens = decide(EXAMPLE, rows)
    assert padded["id"] == "007"
    assert sevens == [by_the_manual(EXAMPLE, {"id": "7", "gender": "M", "score": 0.6})[0]] * 4


def test_padding_and_case_do_not_change_a_group(run, decide):
    plain = decide(EXAMPLE, [{"id": 1, "gender": "F", "score": 0.5}])
    context = run.context()
    assert decide(EXAMPLE, [{"ID": 1, " Gender": "f ", "score": 0.5}], context) == plain
    assert [warning.code for warning in context.warnings] == ["case_variants"]


def test_groups_called_na_and_groups_with_commas(run, decide):
    pairs = [("a,b", "c"), ("a", "b,c"), ("NA", "None")]
    columns = {"x": [x for x, _ in pairs], "y": [y for _, y in pairs], "score": [1] * 3}
    body = request(columns | {"label": [1, 0, 1]}, group_columns=["x", "y"], criterion="none")
    rule = run("fit", body)["rule"]
    assert [d["decision"] for d in decide(rule, columns | {"id": [1, 2, 3]})] == [1, 0, 1]
    with pytest.raises(InvalidInput, match=r'x "a" × y "c", which the rule never saw'):
        decide(rule, [{"id": 1, "x": "a", "y": "c", "score": 1}])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gender": "X"}, '"gender", row 2: "X" .* never saw'),
        ({"gender": None}, '"gender", row 2: the value is missing'),
        ({"score": None}, '"score", row 2: the value is missing'),
        ({"score": "nan"}, '"score", row 2: "nan" is not a number'),
        ({"score": True}, '"score", row 2: "true" is not a number'),
        ({"score": 1e308}, '"score", row 2: .* is beyond'),
        ({"id": " "}, '"id", row 2: the value is missing'),
    ],
)
def test_a_row_that_cannot_be_decided_is_named(decide, change, message):
    good = {"id": 1, "gender": "F", "score": 0.5}
    with pytest.raises(InvalidInput, match=message):
        decide(EXAMPLE, [good, good | change])


@pytest.mark.parametrize(
    ("no", "yes", "positive", "noes", "yeses", "strangers"),
    [
        (0, 1, None, ["no", False, "0.0"], ["Yes", " yes", "TRUE", 1.0], [0.9, "maybe", None]),
        ("deny", "grant", "grant", ["DENY"], ["Grant "], ["granted", 1, 0]),
        (1, 2, 2, ["1.0"], ["2.0"], [0, 3]),
        (1, 0, 0, ["yes"], ["no"], [2]),
    ],
)
def test_a_prediction_means_what_it_did_in_the_fit(
    run, decide, no, yes, positive, noes, yeses, strangers
):
    columns = {"group": ["a", "a"], "label": [0, 1], "p": [no, yes]}
    body = request(columns, prediction_column="p", positive_prediction=positive, criterion="none")
    rule = run("fit", body)["rule"]
    for expected, values in enumerate([noes, yeses]):
        decisions = decide(rule, [{"id": 1, "group": "a", "p": value} for value in values])
        assert {decision["decision"] for decision in decisions} == {expected}
    for value in strangers:
        with pytest.raises(InvalidInput, match='"p", row 1'):
            decide(rule, [{"id": 1, "group": "a", "p": value}])


def test_a_rule_fitted_with_a_threshold_takes_scores(run, decide):
    rule = run("fit", request(threshold=0.85, criterion="none"))["rule"]
    rows = [{"id": 1, "group": "Male", "score": score} for score in (0.8499, 0.85)]
    assert [decision["decision"] for decision in decide(rule, rows)] == [0, 1]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("format_version", 3, "upgrade the program"),
        ("format_version", True, "/format_version"),
        ("salt", "abc", "/salt"),
        ("surprise", 1, "no such field"),
        ("prediction_column", "p", "exactly one"),
        ("positive_prediction", "y", "needs prediction_column"),
        ("group_columns", ["gender", "gender"], "twice"),
        ("groups", [], '"groups" is empty'),
        ("groups/1/group", {"gender": " f"}, "same group"),
        ("groups/1/group", {"sex": "M"}, "must have the columns"),
        ("groups/1/steps", [], "/groups/1/steps"),
        ("groups/1/steps/0/at_least", 0, "must be null"),
        ("groups/1/steps/1/at_least", None, "only the first"),
        ("groups/1/steps/2/at_least", 0.55, "must rise"),
        ("groups/1/steps/2/at_least", float("inf"), "finite"),
        ("groups/1/steps/1/probability", 1.01, "/groups/1/steps/1/probability"),
    ],
)
def test_a_damaged_rule_is_refused(path, value, message):
    rule = target = copy.deepcopy(EXAMPLE)
    *parents, last = [int(part) if part.isdigit() else part for part in path.split("/")]
    for parent in parents:
        target = target[parent]
    target[last] = value
    with pytest.raises(InvalidInput, match=message):
        Decider.from_json(json.dumps(rule).encode())


def test_yes_and_no_cannot_be_the_same_prediction():
    values = {"positive_prediction": "Yes", "negative_prediction": "1"}
    rule = EXAMPLE | {"score_column": None, "prediction_column": "p"} | values
    with pytest.raises(InvalidInput, match="same value"):
        Decider.from_json(json.dumps(rule).encode())


def test_a_whole_number_draws_alike_with_or_without_zero_decimals(decide):
    def decisions(form):
        rows = [{"id": form.format(i), "gender": "M", "score": 0.6} for i in range(60)]
        answer = decide(EXAMPLE, rows)
        assert [decision["id"] for decision in answer] == [row["id"] for row in rows]
        return [decision["decision"] for decision in answer]

    assert decisions("{}") == decisions("{}.0") == decisions("{}.00")
    assert decisions("{}") != decisions("{}.10") != decisions("{}.1")


@pytest.mark.parametrize(("score", "codes"), [(0.6, ["repeated_ids"]), (0.9, [])])
def test_rows_that_share_a_draw_are_pointed_out(run, decide, score, codes):
    rows, context = [{"id": id_, "gender": "M", "score": score} for id_ in "abb"], run.context()
    decide(EXAMPLE, rows, context)
    assert [warning.code for warning in context.warnings] == codes
    assert all("1 of the 3" in w.message and '"b"' in w.message for w in context.warnings)


@pytest.mark.parametrize(("rows", "unit", "warned"), [(30, 100, 1), (30, 1, 0), (1, 100, 0)])
def test_scores_on_another_scale_are_decided_with_a_warning(run, decide, rows, unit, warned):
    people = [{"id": k, "gender": "F", "score": unit * (k + 20) / 50} for k in range(rows)]
    decide(EXAMPLE, people, context := run.context())
    assert [notice.code for notice in context.warnings] == ["different_scale"] * warned
    assert all("40 to 98" in w.message and "0.5 to 0.7" in w.message for w in context.warnings)


def test_carried_columns_come_back_beside_the_id_and_stay_text(run):
    columns = {"id": ["A-1", "A-2"], "gender": ["F"] * 2, "score": [0.1, 0.9], "name": ["=A", None]}
    asked = DecisionsRequest(data={"columns": columns}, id_column="id", carry_columns=["Name"])
    decider, files = Decider.from_json(json.dumps(EXAMPLE).encode()), (io.BytesIO(), io.BytesIO())
    assert decider.decide_few(asked) is None
    for file, csv in zip(files, (False, True), strict=True):
        write_decisions(run.context(), decider, asked, file, csv=csv)
    decisions = json.loads(files[0].getvalue())["decisions"]
    assert [each["carried"] for each in decisions] == [{"name": "=A"}, {"name": None}]
    header, first, _ = files[1].getvalue().decode().splitlines()
    assert (header, first) == ("id,carried.name,probability,decision,step", "A-1,'=A,0.0,0,0")
    with pytest.raises(InvalidInput, match="surname"):
        decider.decide(asked.model_copy(update={"carry_columns": ["surname"]}), run.context())
