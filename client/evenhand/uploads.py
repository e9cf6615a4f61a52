"""A request's `data`: which columns of a frame or a file to send, and sending them once."""

import difflib
import hashlib
import os
import re
import textwrap
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from evenhand.errors import EvenhandError, invalid
from evenhand.extracts import reader
from evenhand.frames import EVERY_COLUMN, Frame, name_key, require_one_index
from evenhand.records import Record
from evenhand.requests import CHOICE_FIELDS, MAP_FIELDS
from evenhand.transport import Transport

DATASETS = "/v1/datasets"
MOST_INLINE_ROWS = 10_000
_LONGEST_QUERY = 4_000

Json = dict[str, Any]
Mark = tuple[bytes, str]
"""The hash of what was sent, and a file's name."""


class File(NamedTuple):
    """A file, with the options that say how to read it."""

    path: Path
    options: Json


Source = Frame | File | Json

# What these fields refer to may name further columns.
_REFERENCES = {
    "rule_id": "/v1/classifier/rules/{}",
    "outcome_model_id": "/v1/selection/outcome-models/{}",
    "monitor_id": "/v1/classifier/monitors/{}",
    "job_id": "/v1/jobs/{}/request",
}
_NO_COLUMNS = {"data", "validation_data", "name", *CHOICE_FIELDS}
_NO_SUCH_COLUMN = re.compile(r'There is no column "(.*?)"\.(?: Did you mean .*?)? The columns .*')


def to_source(data: Any) -> Source:
    """A frame, a file, or `data` in the form that the service takes."""
    if isinstance(data, str | os.PathLike):
        return File(Path(data).expanduser(), {})
    if isinstance(data, File):
        return data
    if isinstance(data, Record):
        return {"dataset_id": data["id"]}
    if isinstance(data, Mapping) and data.keys() <= {"dataset_id", "columns", "rows", "where"}:
        rows, columns = data.get("rows"), data.get("columns")
        if (
            isinstance(data.get("dataset_id"), str)
            or isinstance(columns, Mapping)
            or (isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows))
        ):
            if isinstance(columns, Mapping):
                require_one_index(columns)
            return dict(data)
    return Frame(data)


class Uploads:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._sent: dict[tuple[str, ...], dict[Mark, str]] = {}
        """Datasets' ids by their columns, and then by their marks."""

    def dataset(self, source: Frame | File, names: Collection[str]) -> Json:
        """A dataset with at least those columns of the frame or the file that `names` mean.

        An earlier one is known by its content, so a frame that was changed is sent again.
        """
        if isinstance(source, File):
            (content, options), name = self._of_file(source, names), source.path.name
            key, mark = (urlencode(options, True),) if options else (), _mark(content, name)
            if dataset := self._earlier(key, mark):
                return dataset
            return self._remember(key, mark, self._post(content, {"name": name[:200]} | options))
        own = source.with_totals_label(source.find(names))
        content = source.file(own)
        if dataset := self._earlier(own, mark := _mark(content)):
            return dataset
        for wider in sorted(self._sent, key=len):
            covers = set(own) < set(wider) <= source.columns.keys()
            if covers and (dataset := self._earlier(wider, _mark(source.file(wider)))):
                return dataset
        return self._remember(own, mark, self._post(content, {"name": _title(source, own)}))

    def upload(self, source: Frame | File, options: Json) -> Json:
        """A new dataset with every column, unless the `options` name some."""
        options = dict(options)
        names, title = options.pop("columns", [EVERY_COLUMN]), options.pop("name", None)
        if isinstance(names, str) or not all(isinstance(each, str) for each in names):
            raise invalid("`columns` must be a list of names.")
        if isinstance(source, File):
            content, options = self._of_file(File(source.path, options), names)
            columns, name, own_title = tuple[str, ...](), source.path.name, source.path.name[:200]
        else:
            columns, name = source.with_totals_label(source.find(names)), ""
            content, own_title = source.file(columns), _title(source, columns)
        dataset = self._post(content, {"name": own_title if title is None else title} | options)
        return dataset if options else self._remember(columns, _mark(content, name), dataset)

    @contextmanager
    def passing(self, source: Source, names: Collection[str]) -> Iterator[Json]:
        """`data` for a call that is no job, and that must leave no dataset behind.

        JSON has no times, so a frame with any goes as a file however small it is.
        """
        if isinstance(source, dict):
            yield source
            return
        if isinstance(source, File):
            content, options = self._of_file(source, names)
        else:
            columns = source.find(names)
            if source.rows <= MOST_INLINE_ROWS and not any(map(source.is_time, columns)):
                yield {"columns": source.inline(columns)}
                return
            # Each row of a frame gets its answer, as it does inline.
            content, options = source.file(columns), {"keep_totals": True}
        dataset_id = self._post(content, options)["id"]
        try:
            yield {"dataset_id": dataset_id}
        finally:
            with suppress(EvenhandError):
                self._transport.send("DELETE", f"{DATASETS}/{dataset_id}")

    def _of_file(self, file: File, names: Collection[str]) -> tuple[bytes, Json]:
        """What to send of a file, and the options to send it with.

        A private service is on this machine already. A client that was installed alone cannot read
        the file, and can only tell the service which columns to keep.
        """
        if EVERY_COLUMN in names:
            return read_file(file.path), file.options
        if not self._transport.private and (local := reader()):
            with _reading(file.path):
                return local.extract(*file, names), {}
        kept = {"columns": sorted(names)}
        fits = len(urlencode(kept, True)) < _LONGEST_QUERY
        return read_file(file.path), file.options | kept if fits else file.options

    def names_in(self, value: Any, field: str = "") -> Iterator[str]:
        """Every text in a request, or in what it refers to, that could be the name of a column.

        The service reads no column that is not named there, so this holds for fields yet to come.
        """
        if isinstance(value, dict):
            yield from value if field in MAP_FIELDS else ()
            for name, inner in value.items():
                if name == "quota_table" and inner:
                    yield EVERY_COLUMN  # Its cells name columns.
                elif field in MAP_FIELDS or name not in _NO_COLUMNS:
                    yield from self.names_in(inner, "" if field in MAP_FIELDS else name)
                elif isinstance(inner, dict):
                    yield from inner.get("where") or ()
        elif isinstance(value, list):
            for item in value:
                yield from self.names_in(item) if isinstance(item, str | dict | list) else ()
        elif isinstance(value, str):
            yield value
            if field in _REFERENCES:
                yield from self.names_in(self._read(_REFERENCES[field].format(quote(value, ""))))

    def _read(self, path: str) -> Json | None:
        try:
            document: Json = self._transport.json("GET", path)
        except EvenhandError as error:
            if error.problem.get("status") not in (404, 422):
                raise
            return None
        return document

    def _post(self, content: bytes, options: Json) -> Json:
        dataset: Json = self._transport.json("POST", DATASETS, content=content, params=options)
        return dataset

    def _earlier(self, columns: tuple[str, ...], mark: Mark) -> Json | None:
        """It is read again, because it may have been deleted since."""
        dataset_id = self._sent.get(columns, {}).get(mark)
        return self._read(f"{DATASETS}/{dataset_id}") if dataset_id else None

    def _remember(self, columns: tuple[str, ...], mark: Mark, dataset: Json) -> Json:
        self._sent.setdefault(columns, {})[mark] = dataset["id"]
        return dataset


def _mark(content: bytes, name: str = "") -> Mark:
    return hashlib.sha256(content).digest(), name


def _title(frame: Frame, columns: Collection[str]) -> str:
    """What tells one frame from another in a list of datasets."""
    rows = f"{frame.rows:,} row{'s' * (frame.rows != 1)}"
    title = f"{rows} of {', '.join(columns) or 'a data frame'}"
    return textwrap.shorten(title, 80, placeholder=" …")


def read_file(path: Path) -> bytes:
    with _reading(path):
        return path.read_bytes()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise invalid(f"Cannot read {path}: {error.strerror}.") from None


@contextmanager
def listing_all_columns(*sources: Source) -> Iterator[None]:
    """The service can list only the columns that it was sent, and the one meant is not there."""
    try:
        yield
    except EvenhandError as error:
        found = _NO_SUCH_COLUMN.search(error.detail)
        frames = [source for source in sources if isinstance(source, Frame)]
        if not found or not (lacking := [f for f in frames if not f.find([found[1]])]):
            raise
        names = {name_key(name): f'"{name}"' for name in lacking[0].columns}
        nearest = difflib.get_close_matches(name_key(found[1]), names, n=1, cutoff=0.5)
        hint = f" Did you mean {names[nearest[0]]}?" if nearest else ""
        more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
        listing = f"The columns are {', '.join(list(names.values())[:20])}{more}."
        detail = f'{error.detail[: found.start()]}There is no column "{found[1]}".{hint} {listing}'
        faults = [fault | {"detail": detail} for fault in error.problem.get("errors", ())]
        raise EvenhandError(error.problem | {"detail": detail, "errors": faults}) from None
