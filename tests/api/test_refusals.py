"""Bad requests and requests beyond a limit."""

import socket
import sys

import psutil
import pytest

from tests.service import until

AUDITS = "/v1/classifier/audits"
AUDIT = {
    "data": {"columns": {"g": ["a", "a", "b", "b"], "p": [1, 0, 1, 0], "y": [0, 1, 2, 1]}},
    "group_columns": ["g"],
    "prediction_column": "p",
}


def refusal(response, status=422):
    assert response.status_code == status, response.text
    assert response.headers["Content-Type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()


def test_an_unknown_column_is_refused_before_a_job_is_made(client):
    body = AUDIT | {"group_columns": ["gg"]}
    problem = refusal(client.post(AUDITS, json=body, headers={"Prefer": "respond-async"}))
    assert problem["errors"][0]["pointer"] == "/group_columns/0"
    assert 'no column "gg". Did you mean "g"?' in problem["detail"]
    assert "job_id" not in problem


def test_a_label_with_three_values_fails_the_job_with_row_and_value(client):
    problem = refusal(client.post(AUDITS, json=AUDIT | {"label_column": "y"}))
    assert '"y", row 3: "2" is a third value' in problem["detail"]
    job = client.get(f"/v1/jobs/{problem['job_id']}")
    assert (job.status_code, job.json()["status"], job.json()["error"]) == (200, "failed", problem)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"data": ', "not valid JSON: EOF"),
        (b"", "not valid JSON"),
        (b"\xff\xfe", "not valid JSON"),
        (b'{"seed": "\\ud800"}', "not valid JSON"),
        (b"[" * 100_000, "recursion limit"),
        (b"[]", "The body: It must be an object"),
        (b'{"seed": true}', "/seed: It must be a valid integer (got true)"),
        (b'{"group_columns": "sex"}', 'takes a list, even of one item: write ["sex"]'),
        (b'{"sede": 1}', "/sede: There is no such field"),
        (
            b'{"data": {"rows": [{"a/b": NaN}]}}',
            "/data/rows/0/a~1b: It must be text, a finite",
        ),
        (b'{"data": {"rows": [{"a": [1]}]}}', "/data/rows/0/a:"),
        (b'{"data": {}}', "exactly one of `dataset_id`, columns and rows"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_malformed_body_names_its_cause(client, body, cause):
    assert cause in refusal(client.post(AUDITS, content=body))["detail"]


def test_pointers_lead_through_unions_to_the_field(client):
    body = {
        "candidates": ["A", "B"],
        "utility": {"kind": "table", "values": [0, 1, "x", 3]},
        "policy": {"kind": "linear", "probabilities": [0.5, 1.5]},
    }
    errors = refusal(client.post("/v1/selection/evaluations", json=body))["errors"]
    assert [error["pointer"] for error in errors] == [
        "/utility/values/2",
        "/policy/probabilities/1",
    ]


def test_ragged_columns_routes_and_parameters(client):
    ragged = AUDIT | {"data": {"columns": {"g": ["a"], "p": [1, 0]}}}
    assert '"p" has 2 values' in refusal(client.post(AUDITS, json=ragged))["detail"]
    assert "limit" in refusal(client.get("/v1/jobs?limit=0"))["detail"]
    refusal(client.get("/v1/nothing"), 404)
    refusal(client.get("/v1/jobs/%00"), 404)
    refusal(client.put("/v1/jobs"), 405)
    refusal(client.post("/v1/datasets", files={"other": b"a\n1\n"}))


def test_upload_options_may_be_form_fields_and_are_checked_there_too(client):
    files = {"file": "name,x\nZo\u00eb,-\nAl,?\nBo,2\n".encode("cp1252")}
    fields = {"encoding": "cp1252", "name": "mine", "missing_values": ["-", "?"]}
    dataset = client.post("/v1/datasets", files=files, data=fields).json()
    assert (dataset["name"], dataset["preview"][0]) == ("mine", {"name": "Zo\u00eb", "x": None})
    assert dataset["columns"][1]["missing"] == 2
    assert "shete" in refusal(client.post("/v1/datasets", files=files, data={"shete": 1}))["detail"]


@pytest.fixture(scope="module")
def limited_service(start_for_module):
    sizes = {"max_json_bytes": 1000, "max_file_bytes": 1000, "max_rows": 5, "max_groups": 2}
    others = {"max_candidates": 2, "max_stall_seconds": 1, "report_cache_bytes": 1000}
    return start_for_module("sqlite:///limits.db", lean=False, **sizes, **others).ready()


@pytest.fixture
def limited(limited_service):
    with limited_service.client() as client:
        yield client


@pytest.mark.parametrize("path", [AUDITS, "/v1/datasets"])
def test_large_bodies_are_refused_with_or_without_a_length(limited, path):
    assert "1,000 bytes" in refusal(limited.post(path, content=b" " * 1001), 413)["detail"]
    refusal(limited.post(path, content=iter([b" " * 600] * 2)), 413)


def test_limits_on_rows_groups_and_candidates(limited):
    def audit(groups):
        data = {"columns": {"g": groups, "p": [1] * len(groups)}}
        return refusal(limited.post(AUDITS, json=AUDIT | {"data": data}))["detail"]

    assert "6 rows" in audit(["a"] * 6)
    assert "more than 2 different values" in audit(["a", "b", "c"])
    assert "rows" in refusal(limited.post("/v1/datasets", content="a\n" + "1\n" * 6))["detail"]
    body = {
        "candidates": ["A", "B", "C"],
        "utility": {"kind": "table", "sets": [{"members": ["A"], "value": 1}]},
        "policy": {"kind": "egalitarian"},
    }
    assert "limit" in refusal(limited.post("/v1/selection/evaluations", json=body))["detail"]


def test_a_report_that_is_too_large_to_keep_is_still_served(limited):
    report = limited.post(AUDITS, json=AUDIT).json()["links"]["report"]
    assert len(limited.get(report).raise_for_status().content) > 1000


@pytest.mark.parametrize("path", [AUDITS, "/v1/datasets"])
def test_a_body_that_stops_arriving_gets_408_and_loses_its_connection(limited_service, path):
    with socket.create_connection(("127.0.0.1", limited_service.port), timeout=60) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900\r\n\r\n"
        connection.sendall(head.encode() + b"a,b\n")
        answer = connection.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 408") and b"EVENHAND_MAX_STALL_SECONDS" in answer
    open_files = psutil.Process(limited_service.process.pid).open_files()
    assert not [file for file in open_files if file.path.endswith("/upload")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs TCP_USER_TIMEOUT")
def test_a_client_that_stops_reading_loses_its_connection(limited_service):
    server = psutil.Process(limited_service.process.pid)
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect(("127.0.0.1", limited_service.port))
        connection.sendall(b"GET /static/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 200"
        ours = connection.getsockname()
        until(lambda: all(theirs.raddr != ours for theirs in server.net_connections()))
        with pytest.raises(ConnectionResetError):
            connection.makefile("rb").read()
