"""The OpenAPI document, as someone meets it at /docs."""

import pytest

from app.catalog import job_kinds
from app.main import create_app

DOCUMENT = create_app().openapi()
OPERATIONS = {
    f"{method.upper()} {path}": operation
    for path, operations in DOCUMENT["paths"].items()
    for method, operation in operations.items()
}
HEADERS = ("Content-Disposition", "Evenhand-Warnings", "Location", "X-Request-Id")
# What a reader runs first, to have an id for the routes under each list.
STORED_BY = {
    "/v1/datasets": "/v1/datasets",
    "/v1/jobs": job_kinds()["evaluation"].path,
    "/v1/classifier/rules": job_kinds()["fit"].path,
    "/v1/classifier/monitors": "/v1/classifier/monitors",
    "/v1/selection/outcome-models": job_kinds()["outcome_model"].path,
    "/v1/dossiers": "/v1/dossiers",
}


def test_every_route_and_parameter_is_described():
    for route, operation in OPERATIONS.items():
        # Without a summary, FastAPI makes one in title case from the function's name.
        made_up = operation["operationId"].replace("_", " ").title()
        assert operation["summary"] != made_up and operation["tags"], route
        for parameter in operation.get("parameters", ()):
            assert parameter.get("description"), (route, parameter["name"])
            if parameter["in"] == "path":
                listing = f"GET {route.split()[1].partition('/{')[0]}"
                assert listing in OPERATIONS and listing in parameter["description"]


def test_every_field_is_described():
    undescribed = [
        f"{model}.{name}"
        for model, schema in DOCUMENT["components"]["schemas"].items()
        for name, field in schema.get("properties", {}).items()
        if not field.get("description")
    ]
    assert not undescribed


def try_it_out(client, route, id_=""):
    """Sends what Swagger UI does: the example of the first media type."""
    method, path = route.replace("{id}", id_).split()
    if (body := OPERATIONS[route].get("requestBody")) is None:
        return client.request(method, path)
    media_type, content = next(iter(body["content"].items()))
    example = (
        content["examples"]["inline"]["value"] if "examples" in content else content["example"]
    )
    if "job_ids" in example:
        job = try_it_out(client, f"POST {STORED_BY['/v1/jobs']}").json()
        example = example | {"job_ids": [job["id"]]}
    sent = {"json" if media_type == "application/json" else "content": example}
    return client.request(method, path, headers={"Content-Type": media_type}, **sent)


@pytest.mark.parametrize("route", [route for route in OPERATIONS if not route.endswith("/cancel")])
def test_every_example_succeeds(client, route):
    id_ = ""
    if "{id}" in route:
        listing = route.split()[1].partition("/{")[0]
        try_it_out(client, f"POST {STORED_BY[listing]}").raise_for_status()
        id_ = client.get(listing).json()["items"][0]["id"]
    response = try_it_out(client, route, id_)
    assert response.status_code in (200, 201, 204), response.text
    documented = OPERATIONS[route]["responses"][str(response.status_code)]["headers"]
    sent = {name for name in HEADERS if name in response.headers}
    assert {name for name in documented if documented[name]["required"]} <= sent <= set(documented)


def test_an_example_reads_the_example_upload(client):
    uploaded = try_it_out(client, "POST /v1/datasets").json()["id"]
    path = job_kinds()["audit"].path
    examples = OPERATIONS[f"POST {path}"]["requestBody"]["content"]["application/json"]["examples"]
    request = examples["dataset"]["value"]
    assert list(request["data"]) == ["dataset_id"]
    job = client.post(path, json=request | {"data": {"dataset_id": uploaded}})
    assert job.json()["status"] == "succeeded", job.text
