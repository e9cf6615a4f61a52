"""The service's lists as data frames."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw


def default_library() -> str:
    """The kind of table for data that was no frame."""
    return next((name for name in ("pandas", "polars") if find_spec(name)), "")


def to_frame(columns: dict[str, Any], library: str) -> Any:
    """Without a library, the columns stay a dict of lists."""
    if not library:
        return columns
    # A count that is whole is written without a point, and a column must have one type.
    for name, values in columns.items():
        if {int, float} <= set(map(type, values)):
            columns[name] = [None if value is None else float(value) for value in values]
    return nw.from_dict(columns, backend=nw.Implementation(library)).to_native()  # type: ignore[arg-type]


def to_table(result: dict[str, Any], field: str, library: str, *, whole_ids: bool = False) -> Any:
    """One of a result's lists, with those columns of table.csv that hold anything."""
    rows = [dict(_flatten(item, field)) for item in result[field]]
    if field == "candidates" and ("selected" in result or "probability" in rows[0]):
        chosen = set(result["selected"]) if "selected" in result else None
        for row in rows:
            certain = {0: False, 1: True}.get(row.get("probability", -1))
            row["selected"] = certain if chosen is None else row["id"] in chosen
    names = list({name: None for row in rows for name in row})
    if "id" not in names:
        names.sort(key=lambda name: not name.startswith("group."))
    columns: dict[str, list[Any]] = {name: [row.get(name) for row in rows] for name in names}
    columns = {name: cells for name, cells in columns.items() if any(c is not None for c in cells)}
    if whole_ids and "id" in columns:
        columns["id"] = list(map(int, columns["id"]))
    return to_frame(columns, library)


def _flatten(value: Any, name: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(inner, f"{prefix}{key}", f"{prefix}{key}.")
    elif not isinstance(value, list):
        yield name, value
