"""Running one job for a command: its output, its errors and its exit status."""

import json
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

import evenhand
from app.commands import terminal
from evenhand.records import Origin, table_suffix
from evenhand.results import ReportSummary
from evenhand.uploads import File, read_file

STATUS_OF_VERDICT = {"pass": 0, "fail": 1, "inconclusive": 3}
ERROR, INTERRUPTED = 2, 130


@dataclass(frozen=True)
class Output:
    report: Path | None
    table: Path | None
    as_json: bool


@contextmanager
def plain_messages() -> Iterator[None]:
    """A gate takes the status 1 for `fail`, so no fault may end with it, as a traceback would."""

    shown = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        # A job repeats some of its upload's warnings.
        if str(message) not in shown:
            shown.add(str(message))
            typer.echo(f"warning: {terminal.printable(str(message))}", err=True)

    # A CI job is stopped with SIGTERM, which must cancel the job too.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings(action="always", category=evenhand.EvenhandWarning):
            warnings.showwarning = show
            yield
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
    except (Exception, SystemExit) as error:
        known = isinstance(error, evenhand.EvenhandError | OSError | ValueError)
        message = terminal.printable(str(error)) if known else repr(error)
        typer.echo(f"evenhand: {message}", err=True)
        raise typer.Exit(ERROR) from None
    finally:
        signal.signal(signal.SIGTERM, before)


def read_request(path: Path) -> dict[str, Any]:
    try:
        request = json.loads(sys.stdin.buffer.read() if str(path) == "-" else read_file(path))
    except ValueError as error:
        raise ValueError(f"{path} is not JSON. {error}.") from None
    if not isinstance(request, dict):
        raise ValueError(f"{path} must hold one JSON object, with the request's fields.")
    return request


def with_lists(fields: dict[str, Any]) -> dict[str, Any]:
    """An audit's fields, where a single value stands for a list of one."""
    types = evenhand.Client.audit.__annotations__ | evenhand.Client.value_audit.__annotations__
    lists = [name for name, written in types.items() if written.startswith("Sequence[")]
    return fields | {n: [v] for n, v in fields.items() if n in lists and not isinstance(v, list)}


def run_job(
    route: str,
    request: dict[str, Any],
    file: Path | None,
    reading: dict[str, Any],
    url: str | None,
    output: Output,
) -> int:
    """The exit status."""
    for target in filter(None, (output.report, output.table)):
        if not target.parent.is_dir():
            raise ValueError(f"Cannot write {target}: there is no folder {target.parent}.")
        if file and target.resolve() == file.resolve():
            raise ValueError(f"{target} is the data, and would be overwritten. Name another file.")
    if output.table:
        table_suffix(output.table)
    if reading and not file:
        raise ValueError("--read needs --data.")
    with evenhand.connect(url) as client:
        if file:
            earlier = request.get("data")
            where = earlier.get("where") if isinstance(earlier, dict) else None
            request = {"where": where} | request | {"data": File(file, reading)}
        result = client.run(route, **request)
        if output.report:
            result.save_report(output.report)
        if output.table:
            result.save_table(output.table)
        verdict = result.to_dict().get("verdict")
        if output.as_json:
            typer.echo(json.dumps(result.to_dict(), indent=2))
        else:
            summary = client.transport.send("GET", f"/v1/jobs/{result.job_id}/summary").json()
            terminal.show(ReportSummary(summary, Origin()))
    return STATUS_OF_VERDICT[verdict["status"]] if verdict else 0
