"""An extract: some columns of a file, prepared where the file is, so that no other is sent.

It is `SIGNATURE`, a line of JSON with the `Prepared` file, and the parts to which that points.
"""

import io
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import IO

import orjson

from app.core.errors import InvalidInput
from app.tabular.files.parts import check_parts, read_parts
from app.tabular.files.prepared import PREVIEW_ROWS, Prepared, prepare
from app.tabular.files.read import refusing_damage
from app.tabular.files.reading import Limits, Options, Reading

SIGNATURE = b"\0Evenhand extract 1\n"


def write_extract(path: Path, options: Options, names: Collection[str], limits: Limits) -> bytes:
    """The spool may hold columns that were only looked at, so the wanted ones are copied out."""
    spool, parts = io.BytesIO(), io.BytesIO()
    file = prepare(path, options, names, limits, spool)
    for column in file.columns:
        for name, content in read_parts(column.parts, spool).items():
            column.parts[name] = (start := parts.tell()), start + parts.write(content)
    return b"".join([SIGNATURE, orjson.dumps(file, default=list), b"\n", parts.getbuffer()])


def is_extract(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def read_extract(path: Path, limits: Limits, spool: IO[bytes]) -> Prepared:
    """It comes from a caller, so it is held to the limits, and to the form that jobs rely on."""
    from pydantic import TypeAdapter  # The caller's side starts sooner without it.

    with refusing_damage("an extract"), path.open("rb") as source:
        source.seek(len(SIGNATURE))
        file = TypeAdapter(Prepared).validate_json(source.readline(), strict=True)
        shutil.copyfileobj(source, spool)
        reading, size = Reading(file.options, limits, lambda *_: None), 0
        reading.check_shape(file.rows, len(file.columns))
        reading.check_shape(0, len(names := [c.name for c in file.columns] + file.left_out))
        for column in file.columns:
            reading.check_bytes(size := size + check_parts(column.parts, file.rows, spool))
        rows = [0, *file.totals.certain, *file.totals.doubtful]
        shown = {len(column.first_values) for column in file.columns}
        if (
            len(set(names)) < len(names)
            or not 0 <= min(rows) <= max(rows) < file.rows
            or shown - {min(file.rows, PREVIEW_ROWS)}
        ):
            raise InvalidInput("The extract's account does not fit its columns.")
    return file
