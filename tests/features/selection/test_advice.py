"""The advice of an infeasible selection works when followed, and leaves alone what is fixed."""

import pytest

from app.core.errors import Infeasible
from app.features.selection.shared.report import infeasible
from tests.web.forms import visit

WAIT = {"Prefer": "wait=100"}
PEOPLE = {
    "data": {
        "columns": {
            "sex": list("FFFFFMM"),
            "home": list("aabbcde"),
            "fee": [1000.25, 1200.5, 1500, 2000.125, 2500, 3000, 123456],
        }
    },
    "group_columns": ["sex"],
}
BEST = PEOPLE | {"utility": {"kind": "additive", "value_column": "fee"}}
WOMEN = {"column": "sex", "value": "F"}
ONE_EACH = {"each": "home", "max": 1}
TWO = {"min": 2, "max": 2, "fixed": True}


def problem(run, kind, request):
    """The problem of an infeasible request, after checking that its amendment succeeds."""
    with pytest.raises(Infeasible) as caught:
        run(kind, request)
    if amendment := caught.value.members.get("amendment"):
        run(kind, request | amendment)
    return caught.value.record()


def changes(run, **constraints):
    found = problem(run, "optimization", BEST | {"constraints": constraints})["relaxation"]
    return found and [(each["constraint"], each["bound"], each["to"]) for each in found]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("constraints", "change"),
    [
        ({"size": {"min": 9}}, ("size", "min", 7)),
        ({"size": {"max": 1}, "include": [1, 2]}, ("size", "max", 2)),
        ({"quotas": [WOMEN | {"min": 6}]}, ("quotas/0", "min", 5)),
        ({"quotas": [WOMEN | {"max": 0}], "include": [1]}, ("quotas/0", "max", 1)),
        ({"budget": {"column": "fee", "max": 2000}, "limits": [TWO]}, ("budget", "max", 2201)),
        ({"budget": {"column": "fee", "max": 2200}, "limits": [TWO]}, ("budget", "max", 2200.75)),
        ({"limits": [{"sum": "fee", "min": 200_000}]}, ("limits/0", "min", 134_656)),
        ({"limits": [ONE_EACH], "include": [1, 2]}, ("limits/0", "max", 2)),
        ({"parity": 0.01, "limits": [TWO]}, ("parity", "max", 0.3)),
    ],
)
def test_every_sort_of_bound_is_rounded_the_safe_way(run, constraints, change):
    assert changes(run, **constraints) == [change]


def test_with_one_from_each_household_fixed_the_quota_falls_to_three(run):
    quotas = [WOMEN | {"min": 5}]
    assert changes(run, quotas=quotas, limits=[ONE_EACH]) == [("limits/0", "max", 2)]
    fixed = [ONE_EACH | {"fixed": True}]
    assert changes(run, quotas=quotas, limits=fixed) == [("quotas/0", "min", 3)]
    assert changes(run, quotas=[quotas[0] | {"fixed": True}], limits=fixed) is None


def test_the_size_gives_way_only_after_a_quota_and_never_where_it_is_fixed(run):
    quotas = [WOMEN | {"min": 4}]
    assert changes(run, size={"max": 2}, quotas=quotas) == [("quotas/0", "min", 2)]
    budget = {"column": "fee", "max": 1500, "fixed": True}
    assert changes(run, size={"min": 2}, budget=budget) == [("size", "min", 1)]
    assert changes(run, size=TWO, budget=budget) is None


def test_a_quota_table_s_flexible_bounds_are_never_passed(run):
    def advised(women, men):
        columns = {"feature": ["sex"] * 2, "value": ["F", "M"], "min": [3, 2], "max": [5, 5]}
        table = {"columns": columns | {"min_flex": [women, men]}}
        return changes(run, quota_table=table, limits=[TWO], include=[1])

    assert advised(2, 0) == [("quotas/0", "min", 2), ("quotas/1", "min", 0)]
    assert advised(0, 1) == [("quotas/0", "min", 1), ("quotas/1", "min", 1)]
    assert advised(2, 1) is None


def test_the_advice_uses_the_organizer_s_own_names(run):
    quotas = [WOMEN | {"min": 6, "name": "Women"}]
    found = problem(
        run, "lottery", PEOPLE | {"constraints": {"size": {"max": 7}, "quotas": quotas}}
    )
    assert infeasible.describe(found)[0].headline == (
        "No selection was found that meets all the rules, but one will if you lower the minimum of "
        '"Women" from 6 to 5.'
    )


def test_parity_is_advised_in_points_which_work_when_typed_or_clicked(client, shared_data):
    file = client.post("/v1/datasets", content=shared_data("hsb2.csv").read_bytes()).json()["id"]
    form = visit(client, f"/ask/optimization?file={file}").choose({"/utility/kind": "additive"})
    answers = {
        "/group_columns": "female",
        "/utility/additive/value_column": "math",
        "/constraints/parity": "0",
        "/constraints/size/min": "40",
        "/constraints/size/max": "40",
    }
    failed = form.send(answers).job
    client.get(failed, headers=WAIT)
    page = visit(client, failed.removeprefix("/v1"))
    assert "from 0 to 0.404 points." in page.text
    typed = page.follow("Run it again with a change").send({"/constraints/parity": "0.404"}).job
    clicked = client.post(f"{page.url}/amend").headers["Location"].rpartition("/")[2]
    for job in (typed, f"/v1/jobs/{clicked}"):
        result = client.get(job, headers=WAIT).json()["result"]
        assert (len(result["selected"]), result["constraints"]["parity"]) == (40, 0.00404)
