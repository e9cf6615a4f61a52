"""`.ci/image` runs this inside the image, beside the service. It has no test libraries there."""

import importlib
import io
import pkgutil
from pathlib import Path

import httpx
import polars as pl

import app

client = httpx.Client(
    base_url="http://127.0.0.1:8000",
    headers={"Authorization": "Bearer key", "Prefer": "wait=300"},
    timeout=300,
)


def post(path, **content):
    response = client.post(path, **content)
    assert response.status_code in (200, 201), response.text
    return response.json()


def run(path, request):
    job = post(path, json=request)
    assert "<svg" in client.get(job["links"]["report"]).raise_for_status().text
    return job


# The image leaves out parts of libraries, and none of them may be one that we import.
for module in pkgutil.walk_packages(app.__path__, "app."):
    importlib.import_module(module.name)

loans = Path(app.__file__).with_name("examples") / "loans.csv"
pl.read_csv(loans).write_parquet(parquet := io.BytesIO())
for content in (loans.read_bytes(), parquet.getvalue()):
    request = {
        "data": {"dataset_id": post("/v1/datasets", content=content)["id"]},
        "group_columns": ["gender"],
        "prediction_column": "approved",
    }
    audit = run("/v1/classifier/audits", request)
    assert "43.9%" in client.get(audit["links"]["report"]).text

# Controls need LightGBM, and so the system's OpenMP.
controlled = run("/v1/classifier/audits", request | {"control_columns": ["score"]})
assert any(group["adjusted"] for group in controlled["result"]["groups"])

paths = client.get("/openapi.json").json()["paths"]
for path in ("/v1/selection/optimizations", "/v1/classifier/fits"):
    run(path, paths[path]["post"]["requestBody"]["content"]["application/json"]["example"])
assert client.get("/").status_code == client.get("/docs").status_code == 200
