"""What HTTP asks of every route."""

import pytest


@pytest.mark.parametrize("path", ["/health/live", "/v1/datasets", "/examples/loans.csv"])
def test_head_answers_as_get_does_without_the_body(client, path):
    head, get = client.head(path), client.get(path)
    assert (head.status_code, head.content) == (get.status_code, b"")
    assert head.headers["Content-Type"] == get.headers["Content-Type"]
    assert int(head.headers["Content-Length"]) == len(get.content) > 0


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("PUT", "/v1/datasets", "GET, HEAD, POST"),
        ("POST", "/v1/jobs/1", "DELETE, GET, HEAD, PATCH"),
        ("PUT", "/v1/classifier/rules", "GET, HEAD, POST"),
        ("HEAD", "/v1/classifier/audits", "POST"),
        ("PUT", "/static/base.css", "GET, HEAD"),
    ],
)
def test_allow_names_every_method(client, method, path, allowed):
    response = client.request(method, path)
    assert (response.status_code, response.headers["Allow"]) == (405, allowed)
