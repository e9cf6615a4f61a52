"""What a monitor can do."""

from functools import cached_property
from typing import Any, Literal, Self

from evenhand import requests, results
from evenhand.errors import warn
from evenhand.frames import Data
from evenhand.jobs import encode
from evenhand.records import Origin, Reported
from evenhand.tables import to_table
from evenhand.uploads import Uploads, listing_all_columns, to_source

MONITORS = "/v1/classifier/monitors"


class Monitor(results.Monitor, Reported):
    """Its fields are those of the last reading. Its own methods make it read them again."""

    def __init__(
        self, fields: dict[str, Any], origin: Origin, query: dict[str, Any] | None = None
    ) -> None:
        super().__init__(fields, origin)
        self._query = query
        self._id = fields["id"]
        self._settings = {
            name: fields.get(name) for name in requests.MonitorRequest.__annotations__
        }

    @cached_property
    def _fields(self) -> dict[str, Any]:  # type: ignore[override]
        transport = self._connected()
        fields: dict[str, Any] = transport.json("GET", self._address(), params=self._query)
        warn(fields["warnings"])
        return fields

    def _address(self) -> str:
        return f"{MONITORS}/{self._id}"

    def refresh(self) -> Self:
        """Catch up with what others have recorded. The next use of a field reads the monitor."""
        for name in vars(self).pop("_fields", ()):
            vars(self).pop(name, None)
        return self

    def record(
        self,
        data: Data,
        *,
        id_column: str,
        time_column: str | None = None,
        date_order: Literal["day_first", "month_first", "year_first"] | None = None,
        correct_labels: bool = False,
    ) -> results.Recorded:
        """Add decisions, or the labels of earlier ones. A row that is sent again counts once.

        All rows go in one call, so their order does not matter. With `correct_labels`, a label
        replaces a different one that was sent before.
        """
        transport, source = self._connected(), to_source(data)
        uploads = Uploads(transport)
        request = {"id_column": id_column, "time_column": time_column, "date_order": date_order}
        names = set(uploads.names_in(self._settings | request))
        self.refresh()
        with listing_all_columns(source), uploads.passing(source, names) as events:
            body = encode(request | {"data": events, "correct_labels": correct_labels})
            answer = transport.json("POST", f"{self._address()}/events", content=body)
        warn(answer["warnings"])
        return results.Recorded(answer, self._origin)

    def acknowledge(self) -> Self:
        """Keep the open alarms in the history, and start watching afresh."""
        address = f"{self.refresh()._address()}/acknowledge"
        # A second try could acknowledge an alarm that nobody has seen.
        self._connected().send("POST", address, repeatable=False)
        return self

    def table(self) -> Any:
        """Each group over all its events."""
        return to_table(self._fields, "groups", self._origin.library)
