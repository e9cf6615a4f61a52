"""Keys, and what each caller can see."""

import subprocess

import pytest

from app.catalog import job_kinds
from tests.service import EVENHAND, environment

CSV = "id,g,p,y\n1,a,1,1\n2,a,0,0\n3,b,1,0\n4,b,0,1\n"


@pytest.fixture
def guarded(engine, keyed_service):
    return keyed_service(engine)


def submit(client, kind, **changes):
    return client.post(job_kinds()[kind].path, json=job_kinds()[kind].example | changes)


@pytest.mark.parametrize("key", [None, "wrong", "key-owne", "owner:key-owner"])
def test_everything_but_health_and_docs_needs_a_key(guarded, key):
    client = guarded.client(key)
    for path in ("/v1/jobs", "/v1/datasets", "/metrics", "/", "/health/../v1/nothing"):
        response = client.get(path)
        assert response.status_code == 401
        assert response.headers["WWW-Authenticate"].startswith("Bearer")
    for path in ("/health/live", "/health/ready", "/docs", "/openapi.json"):
        assert client.get(path).status_code == 200


def test_a_key_may_be_sent_as_a_password_but_no_browser_is_asked_to_remember_one(guarded):
    client = guarded.client()
    challenge = client.get("/v1/jobs", headers={"Accept": "text/html"})
    assert challenge.headers["WWW-Authenticate"].startswith("Bearer")
    assert challenge.json()["status"] == 401
    assert client.get("/v1/jobs", auth=("anything", "next:key")).status_code == 200
    assert client.get("/v1/jobs", headers={"Authorization": "Basic !"}).status_code == 401


def test_each_name_sees_only_its_own_things(guarded):
    one, two = guarded.client("key-owner"), guarded.client("key-stranger")
    dataset = one.post("/v1/datasets", content=CSV).json()["id"]
    fit, best = submit(one, "fit").json(), submit(one, "optimization").json()
    model = submit(one, "outcome_model").json()["result"]["outcome_model_id"]
    rule = f"/v1/classifier/rules/{fit['result']['rule_id']}"
    stored = [f"/v1/datasets/{dataset}", f"/v1/selection/outcome-models/{model}", rule]
    for path in [*stored, *fit["links"].values()]:
        assert two.get(path).status_code == 404
        assert guarded.client("next:key").get(path).status_code == 200
    for path in [*stored, fit["links"]["self"]]:
        assert two.delete(path).status_code == 404
        assert two.get(path.rpartition("/")[0]).json()["items"] == []
    assert two.post(f"{fit['links']['self']}/cancel").status_code == 404
    people = {"data": {"dataset_id": dataset}, "id_column": "id"}
    assert "no column" in one.post(f"{rule}/decisions", json=people).json()["detail"]
    assert two.post(f"{rule}/decisions", json=people).status_code == 404

    optimized = {"kind": "optimized", "job_id": best["id"]}
    modelled = {"kind": "log_linear", "outcome_model_id": model}
    for response, pointer in (
        (submit(two, "audit", data={"dataset_id": dataset}), "/data/dataset_id"),
        (
            submit(two, "fit", validation_data={"dataset_id": dataset}),
            "/validation_data/dataset_id",
        ),
        (submit(two, "evaluation", policy=optimized), "/policy/job_id"),
        (submit(two, "evaluation", utility=modelled), "/utility/outcome_model_id"),
    ):
        (error,) = response.json()["errors"]
        assert (response.status_code, error["pointer"]) == (422, pointer)
        assert error["detail"].startswith("There is no")


def test_other_sites_cannot_act_through_a_browser(client):
    upload = client.post("/v1/datasets", content=CSV, headers={"Sec-Fetch-Site": "cross-site"})
    assert upload.status_code == 403
    assert client.get("/v1/jobs", headers={"Host": "rebound.example"}).status_code == 403
    assert client.get("/v1/jobs", headers={"Host": "[::1]:8000"}).status_code == 200


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["--host", "0.0.0.0"], {}, "EVENHAND_ALLOW_ANONYMOUS"),
        ([], {"api_keys": "a-secret-without-a-name"}, "entry 1 of EVENHAND_API_KEYS"),
        ([], {"max_rows": "many"}, "EVENHAND_MAX_ROWS"),
    ],
)
def test_unsafe_or_wrong_settings_stop_the_start(tmp_path, arguments, settings, message):
    env = environment(f"sqlite:///{tmp_path}/unused.db", **settings)
    done = subprocess.run(
        [EVENHAND, "serve", *arguments], env=env, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, message in done.stderr) == (2, True)
    assert "a-secret" not in done.stderr
