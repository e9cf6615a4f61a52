"""What `evenhand verify` says of honest bundles, of changed ones, and of what is no bundle."""

import io
import json
import os
import platform
import subprocess
import sys
import zipfile

import pytest

from app.catalog import job_kinds
from app.features.dossiers import bundle
from app.features.dossiers.differences import differences
from app.storage import documents
from app.storage.owned import DATASETS, JOBS
from tests.features.dossiers.bundles import job, make, resealed, verify, write_json, zipped
from tests.service import ROOT

pytestmark = pytest.mark.slow

LOANS, APPLICANTS, REVIEWS = (
    ROOT / f"app/examples/{name}.csv" for name in ("loans", "applicants", "reviews")
)
AUDIT = {
    "group_columns": ["gender"],
    "prediction_column": "approved",
    "limits": {"min_impact_ratio": 0.9},
}
FIT = {"group_columns": ["gender"], "score_column": "score", "label_column": "repaid"}


def delete(run, repository, id_):
    with run.database.transaction() as connection:
        repository.delete(connection, "", id_)


@pytest.fixture(scope="module")
def audited(run):
    """The job and its dataset are both gone by the time the bundle is verified."""
    data = run.upload(LOANS)
    job_id = job(run, "audit", AUDIT | {"data": data})
    delete(run, DATASETS, data["dataset_id"])
    made = make(run, job_id)
    delete(run, JOBS, job_id)
    return made


def changed_result(made, change):
    name = bundle.result_file(made.manifest.job_ids[0])
    change(result := made.json(name))
    return {name: json.dumps(result).encode()}


def test_a_file_is_found_by_its_hash_whatever_it_is_called(audited, tmp_path):
    (copy := tmp_path / "other.txt").write_bytes(LOANS.read_bytes())
    status, output = verify(tmp_path, audited.files, copy, options=["--sha256", audited.sha256])
    assert status == 0, output
    assert audited.sha256 in output and audited.sha256.encode() in audited.files["report.html"]


def test_a_changed_cell_is_another_file(audited, tmp_path):
    (copy := tmp_path / "loans.csv").write_text(LOANS.read_text().replace("0.5", "0.6", 1))
    status, output = verify(tmp_path, audited.files, copy)
    assert status == 2 and "loans.csv is not a file that was used" in output


def test_without_its_file_a_job_is_not_checked(audited, tmp_path):
    status, output = verify(tmp_path, audited.files)
    assert status == 2 and "not checked  Report 1" in output and "All agree" not in output


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda r: r["groups"][0].update(impact_ratio=0.95), "/groups/0/impact_ratio is 0.95 in"),
        (lambda r: r["finding"].update(headline="All is well."), '/finding/headline is "All is'),
        (lambda r: r["verdict"].update(status="pass"), '/verdict/status is "pass"'),
        (lambda r: r.pop("verdict"), "/verdict is absent"),
    ],
)
def test_a_changed_result_is_named_even_with_new_hashes(audited, tmp_path, change, named):
    status, output = verify(tmp_path, resealed(audited, changed_result(audited, change)), LOANS)
    assert status == 1 and named in output, output


def test_a_changed_figure_is_also_a_changed_file(audited, tmp_path):
    changed = changed_result(audited, lambda result: result.update(rows=5))
    status, output = verify(tmp_path, audited.files | changed, LOANS)
    assert status == 1 and "result.json has been changed" in output and "/rows is 5 in" in output


def test_a_changed_document_differs_with_old_hashes_and_with_new_ones(audited, tmp_path):
    def passed(report):
        assert b"Verdict: fail" in report
        return {"report.html": report.replace(b"Verdict: fail", b"Verdict: pass")}

    status, output = verify(tmp_path, audited.files | passed(audited.files["report.html"]))
    assert status == 1 and "report.html has been changed" in output
    status, output = verify(tmp_path, resealed(audited, passed(audited.unsealed_report())), LOANS)
    assert status == 1 and "differs      The document" in output and "Verdict: pass" in output


def test_a_dossier_that_was_written_anew_is_not_the_one_that_was_noted(audited, tmp_path):
    files = resealed(audited, {}, audited.manifest.model_copy(update={"summary": "All is well."}))
    status, output = verify(tmp_path, files, LOANS, options=["--sha256", audited.sha256])
    assert status == 1 and "This is not the dossier whose" in output


def test_other_versions_are_named_and_excuse_no_change(audited, tmp_path):
    versions = audited.manifest.versions | {"evenhand": "0.0.1"}
    manifest = audited.manifest.model_copy(update={"versions": versions})
    changed = changed_result(audited, lambda result: result["provenance"].update(version="0.0.1"))
    status, output = verify(tmp_path, resealed(audited, changed, manifest), LOANS)
    assert status == 0 and "made with evenhand 0.0.1" in output and "by Evenhand 0.0.1" in output
    older = bundle.Bundle(manifest, audited.files | changed)
    changed = changed_result(older, lambda result: result.pop("verdict"))
    assert verify(tmp_path, resealed(audited, changed, manifest), LOANS)[0] == 1
    status, output = verify(tmp_path, resealed(audited, {"report.html": b"Fine"}, manifest), LOANS)
    assert status != 0 and "not checked  The document" in output


@pytest.fixture(scope="module")
def ruled(run):
    data = {"data": run.upload(LOANS)}
    fit = run("fit", FIT | data | {"tolerance": 0})
    assert fit["randomized_share"] > 0
    audit = data | {"group_columns": ["gender"], "rule_id": fit["rule_id"]}
    ids = [run.job_id, job(run, "audit", audit), job(run, "audit", audit | {"id_column": "id"})]
    return make(run, *ids), fit["rule"]


def test_only_decisions_by_lot_need_the_rule_s_own_file(ruled, tmp_path):
    made, rule = ruled
    assert rule["salt"].encode() not in b"".join(made.files.values())
    status, output = verify(tmp_path, made.files, LOANS)
    assert status == 2 and "agrees       Report 2" in output and "not checked  Report 3" in output
    status, output = verify(tmp_path, made.files, LOANS, write_json(tmp_path / "rule.json", rule))
    assert status == 0, output


def test_the_rule_that_was_used_must_be_the_one_that_was_fitted(ruled, tmp_path):
    made, rule = ruled
    name = bundle.document_file(rule["id"])
    other = json.dumps(made.json(name) | {"tolerance": 0.5}).encode()
    status, output = verify(tmp_path, resealed(made, {name: other}), LOANS)
    assert status == 1 and f"{name}/tolerance is 0.5" in output


def test_a_stored_model_comes_with_the_bundle_unless_it_is_gone(run, tmp_path):
    learning = job_kinds()["outcome_model"].example
    model_id = run("outcome_model", learning)["outcome_model_id"]
    learnt = run.job_id
    request = {
        "data": {"columns": {"exam": [55, 70, 90], "school": ["north", "south", "north"]}},
        "utility": {"kind": "log_linear", "outcome_model_id": model_id},
        "constraints": {"size": {"max": 2}},
    }
    job_id = job(run, "optimization", request)
    requests = write_json(tmp_path / "requests.json", [learning, request])
    status, output = verify(tmp_path, make(run, job_id, learnt).files, requests)
    assert status == 0, output
    delete(run, documents.repository("outcome_model"), model_id)
    status, output = verify(tmp_path, make(run, job_id).files, requests)
    assert status == 2 and f"The outcome model {model_id} had been deleted" in output


def test_a_table_that_a_job_made_is_made_again(run, tmp_path):
    rated = run("ratings", job_kinds()["ratings"].showcase.request | {"data": run.upload(REVIEWS)})
    request = {
        "data": {"dataset_id": rated["dataset_id"]},
        "id_column": rated["id_column"],
        "utility": {"kind": "additive", "value_column": "merit"},
        "constraints": {"size": {"max": 5}},
    }
    status, output = verify(tmp_path, make(run, job(run, "optimization", request)).files, REVIEWS)
    assert status == 0 and output.count("agrees ") == 4, output


def test_draws_without_a_seed_and_the_rounds_after_them_are_repeated(run, tmp_path):
    people = {"data": run.upload(APPLICANTS), "id_column": "id"}

    def after(job_id):
        return people | {"policy": {"kind": "optimized", "job_id": job_id}}

    lottery = job(run, "lottery", people | {"constraints": {"size": {"min": 8, "max": 8}}})
    drawn, draw = run("draw", after(lottery))["selected"], run.job_id
    redraw = job(run, "waiting_list", after(draw) | {"declined": drawn[:3]})
    # The letters name the draw, and are written for the round after it.
    letters = job(run, "letters", after(draw))
    made = make(run, letters, draw)
    assert [each.id for each in made.manifest.jobs] == [lottery, draw, redraw, letters]
    assert b"A later round has changed these offers" in made.files["report.html"]
    status, output = verify(tmp_path, made.files, APPLICANTS)
    assert status == 0 and output.count("Its request has no seed") == 2, output
    delete(run, JOBS, lottery)
    status, output = verify(tmp_path, make(run, draw).files, APPLICANTS)
    assert status == 2 and f"job {lottery}, which had been deleted" in output


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names features of x86 processors")
def test_another_processor_agrees(run, ruled, tmp_path):
    made, rule = ruled
    blind = {"data": run.upload(LOANS), "uses_group": False, "feature_columns": ["age_band"]}
    made = make(run, *made.manifest.job_ids, job(run, "fit", FIT | blind | {"tolerance": 0.05}))
    (path := tmp_path / "bundle.zip").write_bytes(made.pack())
    given = ["--data", LOANS, "--data", write_json(tmp_path / "rule.json", rule)]
    older = {
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "OPENBLAS_CORETYPE": "Nehalem",
    }
    command = [sys.executable, "-m", "app.cli", "verify", path, *given]
    done = subprocess.run(command, env=os.environ | older, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr


def test_only_fractions_have_a_tolerance():
    assert not list(differences([0.3, 0.0, 2], [0.1 + 0.2, 1e-12, 2.0]))
    assert len(list(differences([0.3, 10**9, True, None], [0.30001, 10**9 + 1, 1, 0]))) == 4


def test_a_name_in_the_zip_file_is_never_a_path(audited, tmp_path):
    (folder := tmp_path / "inner").mkdir()
    status, output = verify(folder, audited.files | {f"{tmp_path}/new\n.txt": b"x", "../up": b""})
    assert status == 1 and "new\\n.txt has been added" in output
    assert [path.name for path in tmp_path.rglob("*")] == ["inner", "bundle.zip"]


def packed(method, size):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr("dossier.json", b" " * size)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"id,score\n", "cannot be read as a zip file"),
        (zipped({"a.txt": b""}), "it has no dossier.json"),
        (zipped({"dossier.json": b'{"format_version": 2}'}), "from a later version"),
        (packed(zipfile.ZIP_DEFLATED, 20_000), "the limit is 10,000"),
        (packed(zipfile.ZIP_BZIP2, 10), "compressed in a way"),
    ],
    ids=range(5),
)
def test_what_is_no_bundle_is_refused(tmp_path, monkeypatch, content, said):
    monkeypatch.setattr(bundle, "MOST_BYTES", 10_000)
    status, output = verify(tmp_path, content)
    assert status == 2 and said in output
