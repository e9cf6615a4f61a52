"""The options of `evenhand audit` and `evenhand run`. The client is imported only to run one."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

EXIT_STATUS = "Exit status: 0 done or pass, 1 fail, 2 bad input or another error, 3 inconclusive."

_Texts = list[str] | None
Report = Annotated[Path | None, Option(dir_okay=False, help="Write the report, as HTML.")]
Table = Annotated[Path | None, Option(dir_okay=False, help="Write the table, as .csv or .xlsx.")]
AsJson = Annotated[bool, Option("--json", help="Print the job's result, and nothing else.")]
Url = Annotated[
    str | None,
    Option(help="A running service. By default EVENHAND_URL, or else a private one."),
]
Read = Annotated[
    _Texts, Option(metavar="OPTION=VALUE", help="How to read the file, such as sheet=2.")
]


def _column(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)


def audit(
    file: Annotated[Path, Argument(help="CSV, XLSX, Parquet or JSON Lines, a row per person.")],
    *,
    group: Annotated[list[str], _column("The groups. Repeat it for intersections.")],
    prediction: Annotated[str | None, _column("The yes/no decision.")] = None,
    label: Annotated[str | None, _column("What really happened.")] = None,
    score: Annotated[str | None, _column("A score, in place of --prediction.")] = None,
    threshold: Annotated[float | None, Option(help="The score from which it is a yes.")] = None,
    control: Annotated[_Texts, _column("Also compare people who are alike in this.")] = None,
    favorable: Annotated[
        Literal["yes", "no"] | None, Option(help="Which decision is good for the person.")
    ] = None,
    min_impact_ratio: Annotated[float | None, Option(help="A limit, such as 0.8.")] = None,
    max_gap: Annotated[
        _Texts, Option(metavar="CRITERION=GAP", help="A limit, such as equalized_odds=0.05.")
    ] = None,
    fields: Annotated[
        _Texts,
        Option(
            "--set",
            metavar="FIELD=VALUE",
            help="Any other field of an audit, as text or JSON, such as positive_prediction=Hired.",
        ),
    ] = None,
    read: Read = None,
    report: Report = None,
    table: Table = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Compare a file's decisions across groups. With a limit, the exit status gates a release."""
    from app.commands import running

    with running.plain_messages():
        limits = {"min_impact_ratio": min_impact_ratio, "max_gap": _pairs("--max-gap", max_gap)}
        named = {
            "group_columns": group,
            "prediction_column": prediction,
            "label_column": label,
            "score_column": score,
            "threshold": threshold,
            "control_columns": control,
            "favorable": favorable,
            "limits": limits if min_impact_ratio is not None or max_gap else None,
        }
        request = {name: value for name, value in named.items() if value is not None}
        others = running.with_lists(_pairs("--set", fields))
        if twice := request.keys() & others.keys():
            raise ValueError(f"--set gives {min(twice)}, and so does another option.")
        output = running.Output(report, table, as_json)
        status = running.run_job(
            "classifier/audits", request | others, file, _pairs("--read", read), url, output
        )
    raise typer.Exit(status)


def run(
    kind: Annotated[str, Argument(help="The job's route, such as selection/optimizations.")],
    request: Annotated[Path, Argument(help="The request as JSON, or - for standard input.")],
    *,
    data: Annotated[Path | None, Option(help="A file to use as the request's data.")] = None,
    read: Read = None,
    report: Report = None,
    table: Table = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Run any job."""
    from app.commands import running

    with running.plain_messages():
        output = running.Output(report, table, as_json)
        fields = running.read_request(request)
        status = running.run_job(kind, fields, data, _pairs("--read", read), url, output)
    raise typer.Exit(status)


def _pairs(option: str, entries: _Texts) -> dict[str, Any]:
    """A value is JSON where it can be read as that, and otherwise text."""
    pairs: dict[str, Any] = {}
    for entry in entries or ():
        name, sign, text = entry.partition("=")
        if not sign:
            raise ValueError(f'{option} takes a name, "=" and a value, and not "{entry}".')
        if name in pairs:
            raise ValueError(f"{option} gives {name} twice. Write several values as a JSON list.")
        try:
            pairs[name] = json.loads(text, parse_constant=str)
        except ValueError:
            pairs[name] = text
    return pairs
