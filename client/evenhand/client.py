"""A connection to a service, shared or private."""

import json
import os
import warnings
import weakref
from collections.abc import Mapping
from typing import Any, Self, TypeVar

import httpx

from evenhand import jobs, stored
from evenhand.errors import EvenhandWarning, invalid, warn
from evenhand.frames import EVERY_COLUMN, Data, Frame
from evenhand.methods import RESULTS, JobMethods
from evenhand.private import PrivateService
from evenhand.ratings import on_merits
from evenhand.records import Origin, Result
from evenhand.results import EvaluationResult, LotteryResult, OptimizationResult, RatingsResult
from evenhand.set_functions import tabulate
from evenhand.tables import default_library
from evenhand.transport import Transport
from evenhand.uploads import File, Json, Source, Uploads, listing_all_columns, to_source
from evenhand.values import as_float32_shows

Found = TypeVar("Found", bound=Result)

# An upload or a report may take minutes, and no call waits longer than that for a job.
_TIMEOUT = httpx.Timeout(900, connect=10)


def connect(
    url: str | None = None,
    *,
    api_key: str | None = None,
    progress: bool | None = None,
    retry_seconds: float = 120,
) -> "Client":
    """A client of the service at `url`, or else at EVENHAND_URL, or else of a private one.

    `api_key` defaults to EVENHAND_API_KEY. By default, long jobs show `progress` in a terminal and
    in a notebook. A service that is busy or out of reach is tried again for `retry_seconds`.
    """
    if not (url := url or os.environ.get("EVENHAND_URL")):
        service = PrivateService()
        http = httpx.Client(base_url="http://localhost", transport=service.transport, timeout=None)
        client = Client(Transport(http, retry_seconds, private=True), progress, service)
        try:
            service.wait_until_ready(http)
        except BaseException:
            client.close()
            raise
        return client
    key = (api_key or os.environ.get("EVENHAND_API_KEY", "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise invalid("The API key has a character that no key has.")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        http = httpx.Client(base_url=url, headers=headers, timeout=_TIMEOUT)
    except httpx.InvalidURL as error:
        raise invalid(f"The service's address cannot be used. {error}.") from None
    if http.base_url.scheme not in ("http", "https"):
        raise invalid("The service's address must begin with http:// or https://.")
    return Client(Transport(http, retry_seconds), progress)


def _close(http: httpx.Client, service: PrivateService | None) -> None:
    http.close()
    if service:
        service.stop()


class Client(JobMethods):
    """Made by `connect`. A private service ends when it is closed, or when nothing refers to it."""

    def __init__(
        self,
        transport: Transport,
        progress: bool | None = None,
        service: PrivateService | None = None,
    ) -> None:
        self.transport = transport
        self.uploads = Uploads(transport)
        self.progress = progress
        # Results hold the transport, so their reports outlast a client that nobody kept.
        self._finalize = weakref.finalize(transport, _close, transport.http, service)

    def close(self) -> None:
        self._finalize()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def datasets(self) -> stored.Datasets:
        return stored.Datasets(self.transport, self.uploads)

    @property
    def jobs(self) -> stored.Jobs:
        return stored.Jobs(self.transport, self.progress)

    @property
    def rules(self) -> stored.Rules:
        return stored.Rules(self.transport)

    @property
    def outcome_models(self) -> stored.OutcomeModels:
        return stored.OutcomeModels(self.transport)

    @property
    def monitors(self) -> stored.Monitors:
        return stored.Monitors(self.transport)

    @property
    def dossiers(self) -> stored.Dossiers:
        return stored.Dossiers(self.transport)

    def run(self, route: str, data: Data | None = None, /, **fields: Any) -> Result:
        """A job by its route, such as "selection/optimizations", with the request's fields."""
        route = route.strip("/").removeprefix("v1/")
        if route not in RESULTS:
            raise invalid(f'There is no job "{route}". The jobs are {", ".join(RESULTS)}.')
        return self._run(RESULTS[route], fields if data is None else fields | {"data": data})

    def select_on_merit(self, ratings: RatingsResult, **fields: Any) -> OptimizationResult:
        """The valid set with the most merit. The keywords are those of `optimize`."""
        utility = {"kind": "additive", "value_column": "merit"}
        return self.optimize(**on_merits(ratings, {"utility": utility} | fields))

    def lottery_on_merit(self, ratings: RatingsResult, **fields: Any) -> LotteryResult:
        """A lottery that allows for the merits' errors. The keywords are those of `lottery`."""
        merit = {"column": "merit", "error_column": "merit_error"}
        return self.lottery(**on_merits(ratings, {"merit": merit} | fields))

    def _ids(self, request: Json) -> list[Any]:
        """The candidates in the service's order, since only it knows which rows are people."""
        if "candidates" in request:
            return list(request["candidates"])
        asked = {k: request[k] for k in ("data", "id_column", "where") if k in request}
        nothing = {
            "utility": {"kind": "table", "sets": []},
            "policy": {"kind": "set", "members": []},
        }
        with warnings.catch_warnings(action="ignore", category=EvenhandWarning):
            found = self._run(EvaluationResult, asked | nothing | {"stability": False})
        self.jobs.delete(found.job_id)
        is_whole = found._origin.whole_ids or "id_column" not in request
        return [int(each.id) if is_whole else each.id for each in found.candidates]

    def _run(self, result: type[Found], arguments: dict[str, Any]) -> Found:
        request = {k: v for k, v in arguments.items() if v is not None and k != "self"}
        if callable(function := request.get("utility")):
            request["utility"] = tabulate(function, self._ids(request), self.progress)
        given = {k: request.pop(k) for k in ("data", "validation_data") if k in request}
        sources = {name: to_source(data) for name, data in given.items()}
        main = sources.get("data")
        seen: list[Json] = []
        if isinstance(constraints := request.get("constraints"), Mapping):
            request["constraints"] = self._with_quota_table(constraints, seen)
        self._send_second_tables(request, seen)
        # Through JSON and back, so that arrays and earlier results are plain lists and dicts.
        request = json.loads(jobs.encode(request))
        if isinstance(main, Frame) and result._takes_categories:
            _mark_categories(request, main)
        if isinstance(main, Frame):
            _narrow_bounds(request, main)
        to_send = any(not isinstance(source, dict) for source in sources.values())
        names = set(self.uploads.names_in(request)) if to_send else set()
        if result is RatingsResult and isinstance(main, File):
            names = {EVERY_COLUMN}  # Its table of merits keeps what else is known of a candidate.
        for name, source in sources.items():
            request[name] = self._data(source, names, seen)
        if main is not None and (where := request.pop("where", None)) is not None:
            if request["data"].get("where"):
                raise invalid("`where` is given both in `data` and beside it. Give it once.")
            request["data"]["where"] = where
        with listing_all_columns(*sources.values()):
            job = jobs.run(self.transport, result._route, jobs.encode(request), self.progress)
        warn(notice for notice in job["result"]["warnings"] if notice not in seen)
        if not isinstance(main, Frame):
            return result(job["result"], Origin(self.transport, default_library(), job["id"]))
        whole_ids = "id_column" in request and main.is_integer(request["id_column"])
        return result(job["result"], Origin(self.transport, main.library, job["id"], whole_ids))

    def _with_quota_table(self, constraints: Mapping[str, Any], seen: list[Json]) -> Json:
        if (table := constraints.get("quota_table")) is None:
            return dict(constraints)
        return {**constraints, "quota_table": self._data(to_source(table), {EVERY_COLUMN}, seen)}

    def _send_second_tables(self, request: Json, seen: list[Json]) -> None:
        """An assignment's tables, whose columns have fixed names."""
        if isinstance(ratings := request.get("ratings"), RatingsResult):
            request["ratings"] = {"dataset_id": ratings.dataset_id}
        merits = {str(request.get("id_column")), "merit"}
        for name, columns in ("programs", {"program", "places"}), ("ratings", merits):
            if name in request:
                request[name] = self._data(to_source(request[name]), columns, seen)

    def _data(self, source: Source, names: set[str], seen: list[Json]) -> Json:
        if isinstance(source, dict):
            return source
        dataset = self.uploads.dataset(source, names)
        warn(dataset["warnings"])
        seen += dataset["warnings"]
        return {"dataset_id": dataset["id"]}


def _narrow_bounds(part: Any, frame: Frame) -> None:
    """A bound that was taken from a 32-bit column, such as its median, is spelled as that is."""
    if isinstance(part, dict):
        if "threshold" in part and frame.is_float32(str(part.get("score_column"))):
            part["threshold"] = as_float32_shows(part["threshold"])
        if isinstance(where := part.get("where"), dict):
            for name, ends in where.items():
                if isinstance(ends, dict) and frame.is_float32(name):
                    where[name] = {end: as_float32_shows(at) for end, at in ends.items()}
    for inner in part.values() if isinstance(part, dict) else part:
        if isinstance(inner, dict | list):
            _narrow_bounds(inner, frame)


def _mark_categories(request: Json, frame: Frame) -> None:
    """Categories that are numbers are codes, and the service would take them for amounts."""
    lists = [request.get(f"{name}_columns", []) for name in ("control", "feature", "categorical")]
    if all(isinstance(each, list) and all(isinstance(n, str) for n in each) for each in lists):
        controls, features, marked = lists
        unmarked = [name for name in controls + features if name not in marked]
        if found := [name for name in unmarked if frame.is_categorical(name)]:
            request["categorical_columns"] = marked + found
