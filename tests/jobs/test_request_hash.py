"""`request_sha256` is about what was asked of which data, and not about one service's ids."""

import hashlib

import pytest

from app.schemas.datasets import ReadOptions
from app.services.datasets import store_dataset

CSV = "id,group,score,label\n" + "".join(
    f"{k},{'ab'[k % 2]},{k * 7 % 20 / 20},{int(k * 7 % 20 + k % 5 > 11)}\n" for k in range(80)
)
SCORED = {"group_columns": ["group"], "score_column": "score", "label_column": "label"}


@pytest.fixture
def upload(run, tmp_path):
    """Each call gives another id, as another service would."""

    def store(text=CSV, name="upload", **options):
        (path := tmp_path / "people.csv").write_text(text)
        return {"dataset_id": store_dataset(run.context(), path, name, ReadOptions(**options)).id}

    return store


@pytest.fixture
def sha256(run):
    return lambda kind, **request: run(kind, request)["provenance"]["request_sha256"]


def test_it_follows_the_file_its_reading_and_the_fields(sha256, upload):
    first = sha256("audit", data=upload(), **SCORED)
    same = upload(name="other", separator="comma") | {"where": None}
    assert sha256("audit", **dict(reversed(SCORED.items())), data=same) == first
    others = [
        sha256("audit", data=upload(CSV.replace("0.35", "0.36", 1)), **SCORED),
        sha256("audit", data=upload(skip_footer=1), **SCORED),
        sha256("audit", data=upload() | {"where": {"id": {"min": 2}}}, **SCORED),
        sha256("audit", data=upload(), threshold=0.5, **SCORED),
    ]
    assert len({first, *others}) == 5


def test_it_covers_a_second_dataset(sha256, upload):
    def fit(text):
        return sha256("fit", data=upload(), validation_data=upload(text), **SCORED)

    assert fit(CSV) == fit(CSV) != fit(CSV.replace("0.35", "0.36", 1))


def test_a_rule_counts_by_what_it_says(run, sha256, upload):
    def audit(tolerance):
        rule_id = run("fit", SCORED | {"data": upload(), "tolerance": tolerance})["rule_id"]
        return sha256("audit", data=upload(), group_columns=["group"], rule_id=rule_id)

    assert audit(0.1) == audit(0.1) != audit(0.2)


def test_an_earlier_job_counts_by_its_request_and_the_seed_that_it_drew(run, sha256, upload):
    def letters(**seed):
        people = {"data": upload(), "id_column": "id"}
        run("draw", people | {"policy": {"kind": "linear", "probabilities": 0.1}} | seed)
        return sha256("letters", **people, policy={"kind": "optimized", "job_id": run.job_id})

    assert letters(seed=1) == letters(seed=1) != letters(seed=2)
    assert letters() != letters()


def test_inline_rows_have_a_hash_of_their_own(run):
    policy = {"kind": "linear", "probabilities": 0.5}
    request = {"policy": policy, "data": {"columns": {"b": ["é", None], "a": [1, 2.5]}}}
    expected = hashlib.sha256(rb'{"a":[1,2.5],"b":["\u00e9",null]}').hexdigest()
    for seed in (1, 2):
        assert run("draw", request | {"seed": seed})["provenance"]["data_sha256"] == expected
