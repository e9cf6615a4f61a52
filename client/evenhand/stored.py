"""What the service keeps for a caller: datasets, jobs, rules, models, monitors and dossiers."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar, Unpack
from urllib.parse import quote

from evenhand import jobs, requests, results
from evenhand.dossiers import DOSSIERS, Dossier
from evenhand.errors import invalid, warn
from evenhand.frames import Data, Frame
from evenhand.methods import KINDS
from evenhand.monitors import MONITORS, Monitor
from evenhand.records import Origin, Record, Result
from evenhand.tables import default_library, to_table
from evenhand.transport import Transport
from evenhand.uploads import DATASETS, Uploads, listing_all_columns, read_file, to_source

Item = TypeVar("Item", bound=Record)
Summary = TypeVar("Summary", bound=Record)


class Collection(Generic[Item, Summary]):
    _path: ClassVar[str]
    _item: type[Item]
    _summary: type[Summary]

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def _list(self, **filters: str | None) -> list[Summary]:
        query = {name: value for name, value in filters.items() if value is not None}
        return [self._summary(item, Origin(self._transport)) for item in self._pages(query)]

    def list(self, *, name: str | None = None) -> list[Summary]:
        """All of them, or those whose name has `name` in it, newest first."""
        return self._list(name=name)

    def get(self, id: str) -> Item:
        return self._wrap(self._transport.json("GET", self._address(id)))

    def rename(self, id: str, name: str) -> None:
        self._transport.send("PATCH", self._address(id), content=jobs.encode({"name": name}))

    def delete(self, id: str) -> None:
        self._transport.send("DELETE", self._address(id))

    def _pages(self, query: dict[str, str]) -> Iterator[dict[str, Any]]:
        while True:
            page = self._transport.json("GET", self._path, params=query)
            yield from page["items"]
            if page["next_cursor"] is None:
                return
            query = query | {"cursor": page["next_cursor"]}

    def _address(self, id: str) -> str:
        if not id:
            raise invalid("The id is empty.")
        return f"{self._path}/{quote(id, '')}"

    def _wrap(self, fields: dict[str, Any]) -> Item:
        return self._item(fields, Origin(self._transport))

    def _create(self, body: Mapping[str, Any] | Record) -> Item:
        content = jobs.encode(body)
        return self._wrap(
            self._transport.json("POST", self._path, content=content, repeatable=False)
        )


class Datasets(Collection[results.DatasetDetail, results.Dataset]):
    _path, _item, _summary = DATASETS, results.DatasetDetail, results.Dataset

    def __init__(self, transport: Transport, uploads: Uploads) -> None:
        super().__init__(transport)
        self._uploads = uploads

    def upload(
        self, data: Data, **options: Unpack[requests.UploadParameters]
    ) -> results.DatasetDetail:
        """Store a file or a frame, or some `columns` of it. Any job takes the answer as data."""
        if isinstance(source := to_source(data), dict):
            raise invalid("Upload a data frame, a dict of arrays, a list of dicts or a path.")
        given = {name: value for name, value in options.items() if value is not None}
        dataset = self._uploads.upload(source, given)
        warn(dataset["warnings"])
        return self._wrap(dataset)


class Jobs(Collection[results.JobSummary, results.JobSummary]):
    _path, _item, _summary = "/v1/jobs", results.JobSummary, results.JobSummary

    def __init__(self, transport: Transport, progress: bool | None) -> None:
        super().__init__(transport)
        self._progress = progress

    def list(
        self, *, name: str | None = None, kind: str | None = None, status: str | None = None
    ) -> list[results.JobSummary]:
        """Newest first. `name` is a part of theirs, and `kind` and `status` are as listed."""
        return self._list(name=name, kind=kind, status=status)

    def result(self, id: str) -> Result:
        """Wait for a job, whoever started it. Ctrl-C leaves it running."""
        job = jobs.wait(self._transport, self.get(id).to_dict(), self._progress)
        warn(job["result"]["warnings"])
        return KINDS.get(job["kind"], Result)(job["result"], Origin(self._transport, job_id=id))

    def cancel(self, id: str) -> None:
        self._transport.send("POST", f"{self._address(id)}/cancel")


class Rules(Collection[results.Rule, results.DocumentSummary]):
    _path, _item, _summary = "/v1/classifier/rules", results.Rule, results.DocumentSummary

    def upload(self, rule: results.Rule | Mapping[str, Any] | str | PathLike[str]) -> results.Rule:
        """Import a rule, or the file that `rule.save` wrote. The copy makes the same decisions."""
        if not isinstance(rule, str | PathLike):
            return self._create(rule)
        try:
            document = json.loads(read_file(Path(rule).expanduser()))
        except ValueError as error:
            raise invalid(f"{rule} is not JSON. {error}.") from None
        return self._create(document)


class OutcomeModels(Collection[results.OutcomeModel, results.DocumentSummary]):
    _path = "/v1/selection/outcome-models"
    _item, _summary = results.OutcomeModel, results.DocumentSummary

    def predict(
        self,
        id: str,
        data: Data,
        *,
        id_column: str | None = None,
        carry_columns: Sequence[str] = (),
    ) -> Any:
        """A table with a row for each person, and columns such as `outcomes.grade.value`."""
        source, uploads = to_source(data), Uploads(self._transport)
        request = {"id_column": id_column, "carry_columns": list(carry_columns)}
        names = set(uploads.names_in([request, self.get(id).to_dict()]))
        with listing_all_columns(source), uploads.passing(source, names) as people:
            body = jobs.encode(request | {"data": people})
            answer = self._transport.json("POST", f"{self._address(id)}/predictions", content=body)
        warn(answer["warnings"])
        if not isinstance(source, Frame):
            return to_table(answer, "predictions", default_library())
        whole_ids = id_column is None or source.is_integer(id_column)
        table = to_table(answer, "predictions", source.library, whole_ids=whole_ids)
        return table.set_axis(source.index) if source.library == "pandas" else table


class Monitors(Collection[Monitor, results.MonitorSummary]):
    _path, _item, _summary = MONITORS, Monitor, results.MonitorSummary

    def create(self, **fields: Unpack[requests.MonitorRequest]) -> Monitor:
        monitor = self._create({name: value for name, value in fields.items() if value is not None})
        if self._transport.private:
            message = "This monitor is lost when the client closes. Connect to a running service."
            warn([{"code": "private_monitor", "message": message}])
        return monitor

    def get(
        self, id: str, *, every: Literal["day", "week", "month", "quarter", "year"] | None = None
    ) -> Monitor:
        """`every` is the length of its `periods`."""
        query = {"every": every} if every else {}
        fields = self._transport.json("GET", self._address(id), params=query)
        warn(fields["warnings"])
        return Monitor(fields, Origin(self._transport), query)


class Dossiers(Collection[Dossier, results.DocumentSummary]):
    _path, _item, _summary = DOSSIERS, Dossier, results.DocumentSummary

    def create(
        self,
        name: str,
        job_ids: Iterable[str | Result],
        *,
        author: str | None = None,
        summary: str | None = None,
    ) -> Dossier:
        """One document of these jobs, each given by its id or by its result."""
        if isinstance(job_ids, str | Record):
            raise invalid("`job_ids` takes a list, even of one job.")
        ids = [job.job_id if isinstance(job, Result) else job for job in job_ids]
        return self._create({"name": name, "job_ids": ids, "author": author, "summary": summary})
