"""The commands, where their output goes to a file in an encoding that lacks a name's letters."""

import json
import subprocess
import sys

import pytest

from tests.features.dossiers import bundles
from tests.service import EVENHAND, environment

pytestmark = pytest.mark.slow
ESCAPED = r"M\u0101ori"


@pytest.fixture
def evenhand(tmp_path, run):
    (tmp_path / "hires.csv").write_text("g,p\n" + "Māori,0\nPākehā,1\nMāori,1\nSámi,1\n" * 30)
    variables = environment(run.settings.database_url.get_secret_value())

    def command(*arguments):
        done = subprocess.run(
            [EVENHAND, *arguments],
            cwd=tmp_path,
            env=variables | {"PYTHONIOENCODING": "cp1252"},
            capture_output=True,
            encoding="cp1252",
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return command


def test_jobs_escape_only_the_letters_that_are_lacking(evenhand, service, tmp_path):
    shown = evenhand("audit", "hires.csv", "--group=g", "--prediction=p", "--url", service.url)
    assert ESCAPED in shown and "Sámi" in shown
    request = json.dumps({"group_columns": ["g"], "prediction_column": "p"})
    (tmp_path / "request.json").write_text(request)
    arguments = ["classifier/audits", "request.json", "--data=hires.csv", "--url", service.url]
    assert ESCAPED in evenhand("run", *arguments)


def test_the_other_commands_do_the_same(evenhand, run, tmp_path):
    data = run.upload(tmp_path / "hires.csv")
    job = bundles.job(
        run, "audit", {"data": data, "group_columns": ["g"], "prediction_column": "p"}
    )
    (tmp_path / "bundle.zip").write_bytes(
        bundles.zipped(bundles.make(run, job, name="Māori").files)
    )
    assert ESCAPED in evenhand("verify", "bundle.zip", "--data=hires.csv")
    assert ESCAPED in evenhand("backup", "Māori.db")


def test_a_minus_sign_stays_one():
    code = "import app.cli; app.cli.main(); print('\\u22125.2 ā')"
    variables = environment("") | {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.check_output([sys.executable, "-c", code], env=variables) == b"-5.2 \\u0101\n"
