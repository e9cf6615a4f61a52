import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.errors import InvalidInput
from app.core.text import as_number
from app.schemas.common import Data
from app.tabular.numbers import to_numbers
from app.tabular.yes_no import Coding, read_yes_no


@pytest.fixture(params=["columns", "rows", "stored"])
def table(request, run, tmp_path):
    """Builds a table from columns by each route that data can take."""

    def build(where=None, context=None, **columns):
        if request.param == "columns":
            data = {"columns": columns}
        elif request.param == "rows":
            rows = zip(*columns.values(), strict=True)
            data = {"rows": [dict(zip(columns, row, strict=True)) for row in rows]}
        else:
            texts = {k: [None if v is None else str(v) for v in vs] for k, vs in columns.items()}
            pl.DataFrame(texts).with_row_index("n").write_csv(tmp_path / "data.csv")
            data = run.upload(tmp_path / "data.csv")
        return (context or run.context()).table(Data(**data, where=where))

    return build


def test_ids_and_groups_stay_as_written(table):
    people = table(id=["007", "7", "1.10", "1.1"], group=["NA", "None", "NA", "null"])
    assert people.ids("id") == ["007", "7", "1.10", "1.1"]
    assert [g["group"] for g in people.groups(["group"]).labels] == ["NA", "None", "null"]


def test_case_padding_and_accents_make_one_group_with_a_warning(table, run):
    context = run.context()
    people = table(context=context, g=["Female", "female ", "Female", "Jos\u00e9", "Jose\u0301"])
    groups = people.groups([" G"])
    assert groups.codes.tolist() == [0, 0, 0, 1, 1]
    assert groups.labels == [{" G": "Female"}, {" G": "Jos\u00e9"}]
    assert [warning.code for warning in context.warnings] == ["case_variants"]


def test_intersections_do_not_run_together(table):
    groups = table(x=["a,b", "a", "a"], y=["c", "b,c", "b,c"]).groups(["x", "y"])
    assert groups.labels == [{"x": "a", "y": "b,c"}, {"x": "a,b", "y": "c"}]
    assert groups.codes.tolist() == [1, 0, 0]


def test_errors_name_the_original_row_after_where(table):
    people = table(where={"g": ["B"]}, g=["a", "b", "a", "b"], x=["?", 1, 2, "#N/A"])
    assert people.row_numbers().tolist() == [2, 4]
    assert people.groups(["g"]).labels == [{"g": "b"}]
    with pytest.raises(InvalidInput, match='"x", row 4: "#N/A" is not a number'):
        people.numbers("x")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["$52,000.00", "-$1.50", "$ -2", "0"], [52000, -1.5, -2, 0]),
        (["52.000,00 €", "7,5\u00a0€", "1 200€"], [52000, 7.5, 1200]),
        (["52%", "52.3 %", "-8.504%"], [0.52, 0.523, -0.08504]),
        (["52,3%", "100%"], [0.523, 1]),
        (["£52,000", "£900"], [52000, 900]),
        (["52.000 €", "900 €"], [52000, 900]),
        (["R$ 1.200,50"], [1200.5]),
    ],
)
def test_a_sign_throughout_a_column_is_its_unit(table, written, meant):
    people = table(x=written)
    assert (people.numbers("x").tolist(), people.texts("x")) == (meant, written)
    assert people.matches("x", [str(meant[0])])[0][0]


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (["$5", "€6"], '"€6" has another unit than "\\$5"'),
        (["US$5", "A$6"], "another unit"),
        (["5%", "6"], "another unit"),
        ([1, "8.504%"], "another unit"),
        (["$3.459", "$900"], "could be 3459 or 3.459"),
        (["$5", "n/a", "$6"], 'row 2: "n/a" is not a number'),
    ],
)
def test_mixed_units_and_doubtful_amounts_are_refused(table, written, words):
    with pytest.raises(InvalidInput, match=words):
        table(x=written).numbers("x")


def test_where_refuses_a_value_that_no_row_has(table):
    with pytest.raises(InvalidInput, match='No row has "c"'):
        table(where={"g": ["a", "c"]}, g=["a", "b"])


def test_where_finds_missing_values_and_whole_numbers(table):
    people = table(where={"g": [7, None]}, g=["7.0", None, "8", "007"], x=[1, 2, 3, 4])
    assert people.numbers("x").tolist() == [1, 2]


def test_a_missing_group_is_an_error_until_dropped(table):
    people = table(g=["a", "a", None, "b"])
    with pytest.raises(InvalidInput, match='"g", row 3: the value is missing'):
        people.groups(["g"])
    assert people.take(~people.missing("g")).groups(["g"]).codes.tolist() == [0, 0, 1]


def yes_no(table, positive=None):
    return read_yes_no(table, "y", "/y", Coding(positive), advice="Say which.")[0].tolist()


def test_spellings_of_yes_and_no(table):
    answers = table(y=["Yes", " yes", "TRUE", "1.0", 1, "no", False, 0])
    assert yes_no(answers) == [True] * 5 + [False] * 3
    assert yes_no(answers, "0") == [False] * 5 + [True] * 3


def test_y_and_n_are_yes_and_no_and_still_groups_of_their_own(table):
    people = table(y=["Y", "n", "yes", "N", 0])
    assert yes_no(people) == [True, False, True, False, False]
    assert [g["y"].lower() for g in people.groups(["y"]).labels] == ["0", "n", "y", "yes"]


@pytest.mark.parametrize(
    ("coding", "meant"),
    [
        (Coding("yes", ["no"]), [True, False]),
        (Coding("0", ["yes"]), [False, True]),
        (Coding(None, ["N"]), [True, False]),
        (Coding("N", ["Y"]), [False, True]),
        (Coding(["yes"], ["no"]), [False, False]),
    ],
)
def test_y_and_n_change_no_decision_of_a_stored_rule(table, coding, meant):
    assert read_yes_no(table(y=["Y", "N"]), "y", "/y", coding)[0].tolist() == meant


@pytest.mark.parametrize("values", [["good", "bad"], [1, 2], [">50K", "<=50K"]])
def test_other_pairs_need_a_positive_value(table, values):
    with pytest.raises(InvalidInput, match="Say which"):
        yes_no(table(y=values))
    assert yes_no(table(y=values), str(values[1])) == [False, True]
    with pytest.raises(InvalidInput, match='not "other"'):
        yes_no(table(y=values), "other")


def test_a_third_value_is_refused_unless_yes_is_a_list(table):
    with pytest.raises(InvalidInput, match='row 4: "2" is a third value'):
        yes_no(table(y=[0, 1, 0, 2]), "1")
    assert yes_no(table(y=[0, 1, 0, 2]), ["1"]) == [False, True, False, False]


def test_a_whole_number_is_one_group_however_it_is_written(table):
    groups = table(g=["7.0", 7, "7.0", "007", "7.5"]).groups(["g"])
    assert groups.labels == [{"g": "007"}, {"g": "7.0"}, {"g": "7.5"}]
    assert groups.codes.tolist() == [1, 1, 1, 0, 2]


@pytest.mark.parametrize(
    ("name", "placeholder"),
    [
        *((name, True) for name in ("Unknown", "N/A", "?", "-", "Sex Not Available", "(blank)")),
        *((name, True) for name in ("Prefer not to say", "Declined to state", "not_provided")),
        ("Information not provided by applicant in mail, Internet, or telephone application", True),
        *((name, False) for name in ("Not Hispanic or Latino", "Other", "Nan Province", "No")),
    ],
)
def test_a_group_whose_name_means_not_known_is_pointed_out(table, run, name, placeholder):
    context = run.context()
    assert len(table(context=context, g=["F", name]).groups(["g"]).labels) == 2
    assert [warning.code for warning in context.warnings] == ["placeholder_group"] * placeholder


def test_a_repeated_id_names_both_rows(table):
    with pytest.raises(InvalidInput, match='row 3: "7" is already the id of row 1'):
        table(id=[7, 8, "7"]).ids("id")


def test_an_unknown_column_suggests_the_nearest(table):
    with pytest.raises(InvalidInput, match='Did you mean "gender"'):
        table(gender=["F"]).column("gendr")


@pytest.mark.parametrize("text", ["inf", "NaN", "1e999", "1_000", "0x10", "1e101"])
def test_only_finite_decimals_are_numbers(table, text):
    with pytest.raises(InvalidInput, match="row 2"):
        table(x=[1, text]).numbers("x")


@pytest.mark.slow
def test_columns_with_many_distinct_values(table):
    values = np.random.default_rng(0).normal(size=80_000)
    people = table(x=values.tolist())
    assert np.array_equal(people.numbers("x"), values)
    assert people.take(values > 4).texts("x") == [repr(x) for x in values[values > 4].tolist()]


@pytest.mark.slow
@given(st.lists(st.text("0123456789+-.eE_ infa", max_size=8) | st.floats().map(repr), min_size=1))
def test_stored_and_inline_numbers_agree(texts):
    stored = to_numbers(pl.Series(texts)).to_numpy()
    np.testing.assert_array_equal(stored, [as_number(text) for text in texts])
