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
    value: Annotated[str | None, _column("An amount, such as pay, in place of a decision.")] = None,
    control: Annotated[_Texts, _column("Also compare people who are alike in this.")] = None,
    favorable: Annotated[
        Literal["yes", "no", "high", "low"] | None,
        Option(help="Which decision, or which amount, is good for the person."),
    ] = None,
    min_impact_ratio: Annotated[float | None, Option(help="A limit, such as 0.8.")] = None,
    max_gap: Annotated[
        _Texts, Option(metavar="CRITERION=GAP", help="A limit, such as equalized_odds=0.05.")
    ] = None,
    max_difference: Annotated[
        float | None, Option(help="A limit on --value, in its own units and not in percent.")
    ] = None,
    min_group_size: Annotated[
        int | None, Option(help="A smaller group can fail a limit, but need not be proven within.")
    ] = None,
    adjusted: Annotated[
        bool, Option("--adjusted", help="Apply the limits among people alike in --control.")
    ] = False,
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
    """Compare decisions or amounts across groups. With a limit, the exit status gates a release."""
    from app.commands import running

    with running.plain_messages():
        if value is None and max_difference is not None:
            raise ValueError("--max-difference needs --value. For decisions, use --max-gap.")
        if value is not None and (min_impact_ratio is not None or max_gap):
            raise ValueError("The limit on --value is --max-difference.")
        limits = {
            "min_impact_ratio": min_impact_ratio,
            "max_gap": _pairs("--max-gap", max_gap) or None,
            "max_difference": max_difference,
            "min_group_size": min_group_size,
            "adjusted": adjusted or None,
        }
        named = {
            "group_columns": group,
            "prediction_column": prediction,
            "label_column": label,
            "score_column": score,
            "threshold": threshold,
            "value_column": value,
            "control_columns": control,
            "favorable": favorable,
            "limits": _given(limits) or None,
        }
        request = _given(named)
        others = running.with_lists(_pairs("--set", fields))
        if twice := request.keys() & others.keys():
            raise ValueError(f"--set gives {min(twice)}, and so does another option.")
        output = running.Output(report, table, as_json)
        route = "classifier/audits" if value is None else "classifier/value-audits"
        status = running.run_job(route, request | others, file, _pairs("--read", read), url, output)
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


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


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
