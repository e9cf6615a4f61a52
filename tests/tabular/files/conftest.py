from io import BytesIO
from types import SimpleNamespace

import polars as pl
import pytest

from app.core.errors import InvalidInput
from app.settings import Settings
from app.tabular.files.parts import read_parts, write_parts
from app.tabular.files.read import read_file
from app.tabular.files.reading import Options, Reading
from app.tabular.stored import StoredColumn


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads text or bytes as a file, under a name that a library might take for a pattern."""
    path, settings = tmp_path_factory.mktemp("files") / "upload [*].gz", Settings()

    def read(content, limits=None, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        warnings = {}
        reading = Reading(
            Options(**options), settings.model_copy(update=limits), warnings.setdefault
        )
        columns = sorted(read_file(path, reading), key=lambda column: column.position)
        spool = BytesIO()
        places = {column.cells.name: write_parts(column, spool) for column in columns}
        stored = [
            StoredColumn(name, read_parts(own, spool).get, complete=False)
            for name, own in places.items()
        ]
        return SimpleNamespace(
            columns={column.name: column.texts() for column in stored},
            numbers={
                c.name: pl.Series(c.spread(c.parse()), nan_to_null=True).to_list() for c in stored
            },
            types={column.cells.name: column.type for column in columns},
            stored={column.name: column for column in stored},
            options=reading.options,
            warnings=warnings,
        )

    return read


@pytest.fixture(scope="session")
def refusal(read):
    """The message with which a file is refused."""

    def refusal(content, **options):
        with pytest.raises(InvalidInput) as caught:
            read(content, **options)
        return caught.value.detail

    return refusal
