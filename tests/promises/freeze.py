"""Records the current release for later ones to be held to: `python -m tests.promises.freeze`.

A release's folder is never changed afterwards.
"""

import gzip
import importlib
import inspect
import json
import sqlite3
import tempfile
from pathlib import Path

from app import __version__
from app.catalog import job_kinds
from tests.features.monitors.test_monitors import stream
from tests.features.monitors.test_routes import create, events
from tests.service import ROOT, Service

RELEASES = Path(__file__).with_name("releases")
KEYS = "release:key"


def first_rows(name, rows):
    return "".join((ROOT / "app/examples" / name).read_text().splitlines(keepends=True)[: rows + 1])


def fill(client):
    """Store one of everything, and return what later versions must still answer."""
    dataset = client.post("/v1/datasets", content=first_rows("loans.csv", 120)).json()
    data = {"dataset_id": dataset["id"]}
    jobs = [client.post(kind.path, json=kind.example).json() for kind in job_kinds().values()]
    fit = {
        "data": data,
        "label_column": "repaid",
        "score_column": "score",
        "group_columns": ["gender"],
        # Release 0.1.0 holds a rule of format 1, and a blind one has format 2.
        "uses_group": False,
        "feature_columns": ["age_band"],
        "criterion": "demographic_parity",
        "tolerance": 0.05,
    }
    jobs.append(client.post("/v1/classifier/fits", json=fit).json())
    rule = f"/v1/classifier/rules/{jobs[-1]['result']['rule_id']}"
    failed = client.post("/v1/classifier/fits", json=fit | {"label_column": "age_band"}).json()
    (model,) = client.get("/v1/selection/outcome-models").json()["items"]
    monitor, recorded = create(client), events(stream(600, [0.1, 0.9]))
    assert client.post(f"{monitor}/events", json=recorded).json()["status"] == "alarm"
    paths = [
        rule,
        monitor,
        f"/v1/datasets/{data['dataset_id']}",
        f"/v1/selection/outcome-models/{model['id']}",
        f"/v1/jobs/{failed['job_id']}",
        *(job["links"][link] for job in jobs for link in ("self", "request")),
    ]
    people = {"data": data, "id_column": "id"}
    evaluation = {
        "data": job_kinds()["outcome_model"].example["data"],
        "utility": {"kind": "log_linear", "outcome_model_id": model["id"]},
        "policy": {"kind": "linear", "probabilities": 0.5},
    }
    evaluated = client.post("/v1/selection/evaluations", json=evaluation).json()
    return {
        "reads": {path: client.get(path).json() for path in paths},
        "rule": rule,
        "recorded": {monitor: recorded},
        "people": people,
        "decisions": client.post(f"{rule}/decisions", json=people).json()["decisions"],
        "fit": fit,
        "expected_loss": jobs[-1]["result"]["expected_loss"],
        "evaluation": evaluation,
        "expected_utility": evaluated["result"]["expected_utility"],
    }


def parameters(function):
    """A signature without its types and default values, such as "a, b=, *, c="."""
    plain = [
        each.replace(
            annotation=each.empty, default=each.empty if each.default is each.empty else ...
        )
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(plain))[1:-1].replace("=Ellipsis", "=")


def describe(name, found):
    """A function's parameters, or those of a class and its public methods, by dotted name.

    A property or a field has None in the place of parameters.
    """
    if not inspect.isclass(found):
        return {name: parameters(found) if inspect.isroutine(found) and callable(found) else None}
    ours = [base for base in found.__mro__ if base.__module__.startswith("evenhand.")]
    # Python knows no signature of its own warnings.
    described = {name: None if issubclass(found, Warning) else parameters(found)}
    for member in sorted({key for base in ours for key in vars(base) if not key.startswith("_")}):
        described |= describe(f"{name}.{member}", getattr(found, member))
    return described


def client_names():
    """The public functions and classes that the client exports."""
    modules = {}
    for path in ("evenhand", "evenhand.sklearn"):
        module = importlib.import_module(path)
        modules[path] = {}
        for name, found in sorted(vars(module).items()):
            if name.startswith("_") or not (inspect.isclass(found) or inspect.isfunction(found)):
                continue
            if found.__module__ == path or name in getattr(module, "__all__", ()):
                modules[path] |= describe(name, found)
    return modules


def freeze(release, folder):
    url = f"sqlite:///{folder}/evenhand.db"
    service = Service(folder, url, api_keys=KEYS).ready()
    try:
        answers = fill(service.client("key"))
        document = service.client().get("/openapi.json").content
    finally:
        service.stop()
    # With no worker, this job is still queued when the database is upgraded.
    service = Service(folder, url, workers=0, api_keys=KEYS).ready()
    headers = {"Prefer": "respond-async"}
    queued = service.client("key").post("/v1/classifier/fits", json=answers["fit"], headers=headers)
    service.stop()
    answers["queued"] = queued.headers["Location"]
    sqlite3.connect(folder / "evenhand.db").execute("VACUUM INTO ?", [str(folder / "copy.db")])
    release.mkdir(parents=True)
    (release / "rule.json").write_text(json.dumps(answers["reads"][answers["rule"]], indent=2))
    (release / "database.sqlite.gz").write_bytes(gzip.compress((folder / "copy.db").read_bytes()))
    (release / "answers.json.gz").write_bytes(gzip.compress(json.dumps(answers).encode()))
    (release / "openapi.json.gz").write_bytes(gzip.compress(document))
    (release / "client.json").write_text(json.dumps(client_names(), indent=2) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        freeze(RELEASES / __version__, Path(scratch))
