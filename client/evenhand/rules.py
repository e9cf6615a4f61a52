"""What a stored rule can do."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw

from evenhand.errors import warn
from evenhand.frames import Data, Frame
from evenhand.jobs import encode
from evenhand.records import Reported
from evenhand.tables import to_frame
from evenhand.uploads import Uploads, listing_all_columns, to_source


class StoredRule(Reported):
    def _address(self) -> str:
        return f"/v1/classifier/rules/{self['id']}"

    def decide(
        self,
        data: Data,
        *,
        id_column: str | None = None,
        monitor_id: str | None = None,
        carry_columns: Sequence[str] = (),
    ) -> Any:
        """A table with each row's `id`, `probability`, `decision` and `step`, in their order.

        It is a frame of the kind that was given, with that frame's own ids and pandas index.
        A rule that leaves nothing to chance needs no `id_column`; `id` is then the row's number.
        With `monitor_id`, that monitor records the decisions. `carry_columns` come after the id.
        """
        transport, source = self._connected(), to_source(data)
        uploads = Uploads(transport)
        request: dict[str, Any] = {"id_column": id_column}
        if monitor_id is not None:
            request["monitor_id"] = monitor_id
        if len(carry_columns):
            request["carry_columns"] = json.loads(encode(carry_columns))
        names = set(uploads.names_in([request, self._fields]))
        with listing_all_columns(source), uploads.passing(source, names) as people:
            body = encode(request | {"data": people})
            answer = transport.json("POST", f"{self._address()}/decisions", content=body)
        warn(answer["warnings"])
        rows = answer["decisions"]
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        if (carried := columns.pop("carried", [None]))[0]:
            shown = {f"carried.{name}": [cells[name] for cells in carried] for name in carried[0]}
            columns = {"id": columns["id"]} | shown | columns
        if not isinstance(source, Frame):
            return to_frame(columns, self._origin.library)
        table = to_frame(columns, source.library)
        if id_column is None:
            return table.set_axis(source.index) if source.library == "pandas" else table
        ids = nw.to_native(source.column(id_column), pass_through=True)
        if source.library == "pandas":
            return table.set_axis(source.index).assign(id=ids.array)
        if not source.library:
            return table | {"id": list(ids)}
        return nw.from_native(table).with_columns(id=source.column(id_column)).to_native()

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the rule's document. It holds the salt, so only its owner may read a new file."""
        file = Path(path).expanduser().absolute()
        file.touch(0o600)
        file.write_text(json.dumps(self._fields, indent=2) + "\n")
        return file
