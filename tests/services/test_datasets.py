import pytest

from app.core.errors import InvalidInput
from app.schemas.common import Data
from app.services.datasets import store_dataset


def test_a_job_refuses_a_doubtful_column_only_when_it_uses_it(run, tmp_path):
    (path := tmp_path / "a.csv").write_text("id;score;pay\nA;0,1;5\n\nB;0,30000000000000004;#N/A\n")
    table = run.context().table(Data(**run.upload(path)))
    assert table.numbers("score").tolist() == [0.1, 0.1 + 0.2]
    with pytest.raises(InvalidInput, match='Column "pay", row 2: "#N/A"'):
        table.numbers("pay")


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [
        ("dropout.csv", 4424, 37),
        ("compas.csv", 7214, 8),
        ("fico.csv", 1578, 4),
        ("hsb2.csv", 200, 11),
    ],
)
def test_published_files_are_read_as_they_are(run, shared_data, name, rows, columns):
    dataset = store_dataset(run.context(), shared_data(name), name)
    assert (dataset.rows, len(dataset.columns), dataset.warnings) == (rows, columns, [])
