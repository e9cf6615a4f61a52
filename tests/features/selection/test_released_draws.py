"""What was published with 0.2.0 still checks. The expected values came from that release."""

import numpy as np
import pytest

from app.core.selection.constraints import Constraints
from app.core.selection.draws import draw_with_counts
from app.core.selection.limits import Limit

IDS = list("ABCDEFGHIJKL")
POOL = {
    "data": {"columns": {"id": IDS, "team": list("xyz") * 4, "p": [0.2, 0.5, 0.7, 0.6] * 3}},
    "id_column": "id",
    "group_columns": ["team"],
}
SETS = [{"members": IDS[k : k + 3], "probability": (k + 1) / 55} for k in range(10)]
LISTED = {"policy": {"kind": "distribution", "sets": SETS}}
COMMITMENT = "dcb65a6432fafce2b67b6ad9a2f41114132226d3ff84c275e88b578634df4861"
SEPARATE = {"policy": {"kind": "linear", "column": "p"}}
SEEDS = [{"seed": 1}, {"seed": 2}, {"seed_text": "4 8 15"}, {"seed_text": "16 23 42"}]


@pytest.mark.parametrize(
    ("asked", "released"),
    [
        (LISTED | {"commitment": COMMITMENT}, "HIJ EFG HIJ DEF"),
        (SEPARATE, "CDHJKL CEFGJK BCGJKL BCFGJK"),
        (SEPARATE | {"method": "independent"}, "CFHJL BDGHKL HIJL CDFGL"),
    ],
)
def test_a_policy_and_a_seed_draw_the_same_people(run, asked, released):
    drawn = ["".join(run("draw", POOL | asked | seed)["selected"]) for seed in SEEDS]
    assert " ".join(drawn) == released


def test_a_stored_optimization_s_quotas_are_kept_by_the_same_people():
    people = np.arange(12)
    limits = (
        Limit("quotas/0", "", np.ones(5), 2, 3, people[:5]),
        Limit("limits/0", "", np.ones(12), 2, 4, people, people % 2, "ab"),
    )
    p, constraints = np.array(POOL["data"]["columns"]["p"]), Constraints(12, counts=limits)
    draws = (
        draw_with_counts(p, people % 3, constraints, np.random.default_rng(s)) for s in range(4)
    )
    assert (
        " ".join("".join(np.array(IDS)[drawn]) for drawn in draws) == "BCGHJL DEGIKL CDGHKL BCFGHJ"
    )
