"""The service's JSON as objects with attributes. `evenhand.results` declares their fields."""

import html
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args, get_origin, get_type_hints

from evenhand.errors import EvenhandError, invalid
from evenhand.tables import default_library, to_table
from evenhand.transport import Transport

_LONGEST_SHOWN = 200


@dataclass(frozen=True)
class Origin:
    """The connection that a record came through, and the kind of frame that was given."""

    transport: Transport | None = None
    library: str = field(default_factory=default_library)
    job_id: str = ""
    whole_ids: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        """A record can be pickled, and a connection cannot."""
        return Origin, (None, self.library, self.job_id, self.whole_ids)


class Record:
    """Read a field as `record.name` or as `record["name"]`."""

    def __init__(self, fields: dict[str, Any], origin: Origin) -> None:
        self._fields = fields
        self._origin = origin

    def __getitem__(self, name: str) -> Any:
        """A field is converted when it is first read, as a list may have a million entries."""
        if name not in vars(self):
            vars(self)[name] = convert(
                self._fields[name], _hints(type(self)).get(name), self._origin
            )
        return vars(self)[name]

    # Hidden from type checkers, so that they report a mistyped field.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if not name.startswith("_"):
                if name in self._fields:
                    return self[name]
                # What an earlier release stored lacks the fields that came later.
                if name in _hints(type(self)):
                    return None
            raise AttributeError(f"{type(self).__name__} has no {name!r}", name=name, obj=self)

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._fields})

    def __eq__(self, other: object) -> bool:
        return self._fields == (other._fields if isinstance(other, Record) else other)

    def __repr__(self) -> str:
        shown = [name for name in self if self._fields[name] is not None and name != "salt"]
        return f"{type(self).__name__}({', '.join(f'{n}={self._brief(n)}' for n in shown)})"

    def _brief(self, name: str) -> str:
        """A field in full where it is short, and otherwise only what kind of thing it is."""
        raw = self._fields[name]
        if isinstance(raw, list) and len(raw) > 20:
            return f"[{len(raw):,} items]"
        value = self[name]
        if len(text := repr(value)) <= _LONGEST_SHOWN or isinstance(value, str):
            return text
        if isinstance(value, list):
            return f"[{len(value)} {'item' if len(value) == 1 else 'items'}]"
        return f"{type(value).__name__}(…)"

    def to_dict(self) -> dict[str, Any]:
        """The JSON that the service sent."""
        return self._fields

    def _in_a_request(self) -> Any:
        return self._fields

    def _connected(self) -> Transport:
        if self._origin.transport is None:
            raise EvenhandError.of("unreachable", "This is a copy, which has no connection.")
        return self._origin.transport


_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def convert(value: Any, hint: Any, origin: Origin) -> Any:
    """JSON as the type that `hint` names. What a later service added stays plain JSON."""
    for option in get_args(hint) if isinstance(hint, UnionType) else (hint,):
        outer = get_origin(option)
        if outer is list and isinstance(value, list):
            return [convert(item, get_args(option)[0], origin) for item in value]
        if outer is dict and isinstance(value, dict):
            return {k: convert(item, get_args(option)[1], origin) for k, item in value.items()}
        if option is datetime and isinstance(value, str):
            return datetime.fromisoformat(value)
    if not isinstance(value, dict):
        return value
    kinds = [k for k in get_args(hint) or [hint] if isinstance(k, type) and issubclass(k, Record)]
    if len(kinds) > 1:
        kinds.sort(key=lambda kind: _misfits(value, _hints(kind)))
    return kinds[0](value, origin) if kinds else value


def _misfits(fields: Mapping[str, Any], hints: Mapping[str, Any]) -> int:
    return sum(
        name not in hints or (get_origin(hints[name]) is Literal and v not in get_args(hints[name]))
        for name, v in fields.items()
    )


class Reported(Record):
    """What has a report, which is also how a notebook shows it."""

    def _address(self) -> str:
        raise NotImplementedError

    def report(self) -> str:
        """One page of HTML that needs nothing else."""
        return self._connected().send("GET", f"{self._address()}/report").text

    def save_report(self, path: str | PathLike[str]) -> Path:
        """Write the report, and give the file's full path."""
        file = Path(path).expanduser().absolute()
        file.write_text(self.report(), encoding="utf-8", newline="")
        return file

    def _repr_html_(self) -> str | None:
        """In a frame, so that the report's style and the notebook's leave each other alone."""
        try:
            page = html.escape(self.report())
        except EvenhandError:
            return None
        style = "width: 100%; height: 40rem; border: 0; background: white"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{page}"></iframe>'


class Result(Reported):
    """What a job found."""

    _route: ClassVar[str]
    _table: ClassVar[str]
    _takes_categories: ClassVar[bool] = False

    @property
    def job_id(self) -> str:
        return self._origin.job_id

    def _address(self) -> str:
        return f"/v1/jobs/{self.job_id}"

    def _in_a_request(self) -> Any:
        """A request's `policy` may be the result that found it."""
        return {"kind": "optimized", "job_id": self.job_id}

    def table(self) -> Any:
        """The groups, candidates or policies, in the kind of frame that the job was given.

        It has the columns of the job's table.csv, such as `rates.precision.low`, but no empty ones.
        """
        library, whole_ids = self._origin.library, self._origin.whole_ids
        return to_table(self._fields, self._table, library, whole_ids=whole_ids)

    def save_table(self, path: str | PathLike[str], of: str = "main") -> Path:
        """Write that table to a .csv file, or the job's workbook to an .xlsx file, and give the
        file's full path. `of` names another table, such as "periods"."""
        file = Path(path).expanduser().absolute()
        address = f"{self._address()}/table{table_suffix(file)}"
        file.write_bytes(self._connected().send("GET", address, params={"of": of}).content)
        return file


def table_suffix(file: Path) -> str:
    if (suffix := file.suffix.lower()) not in (".csv", ".xlsx"):
        raise invalid(f"Cannot write {file.name}: a table's name must end in .csv or .xlsx.")
    return suffix
