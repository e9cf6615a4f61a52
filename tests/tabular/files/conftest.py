from types import SimpleNamespace

import pytest

from app.core.errors import InvalidInput
from app.settings import Settings
from app.tabular.files.read import read_file
from app.tabular.files.reading import Options, Reading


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
        return SimpleNamespace(
            columns={column.name: column.texts.to_list() for column in columns},
            numbers={
                c.name: c.texts.replace_strict(c.values, c.numbers).to_list() for c in columns
            },
            types={column.name: column.type for column in columns},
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
