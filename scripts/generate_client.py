"""Writes the client's typed methods, requests and results from the service's own schemas.

Run `make generate` after changing a request or a result.
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from app.catalog import job_kinds
from app.features.dossiers.schemas import Dossier
from app.features.monitors.schemas import Monitor, MonitorRequest, MonitorSummary, Recorded
from app.features.rules.shared.schemas.rules import Rule
from app.features.selection.shared.schemas.outcome_models import OutcomeModel
from app.kinds import JobKind
from app.schemas.datasets import Dataset, DatasetDetail, UploadParameters
from app.schemas.jobs import DocumentSummary, JobSummary, ReportSummary

Schema: TypeAlias = dict[str, Any]
Schemas: TypeAlias = dict[str, Schema]
Kind: TypeAlias = JobKind[Any, Any]

PACKAGE = Path(__file__).parents[1] / "client" / "evenhand"

OTHER_REQUESTS: list[type[BaseModel]] = [MonitorRequest, UploadParameters]
OTHER_RESULTS: list[type[BaseModel]] = [Dataset, DatasetDetail, DocumentSummary, JobSummary]
OTHER_RESULTS += [Dossier]
OTHER_RESULTS += [OutcomeModel, Rule, Monitor, MonitorSummary, Recorded, ReportSummary]
BASES = {"Rule": "StoredRule"}

SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
VALUE = "str | bool | int | float"
HEADER = '''"""{} `make generate` writes this file: do not edit it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Required, TypeAlias, TypedDict, TypeVar

from evenhand import requests, results
from evenhand.frames import Data
from evenhand.records import Record, Result
from evenhand.rules import StoredRule
from evenhand.set_functions import SetFunction
'''


def definitions(models: Sequence[type[BaseModel]], mode: JsonSchemaMode) -> Schemas:
    """The schema of each model, and of every model inside one, by the name of its class."""
    found: Schemas = models_json_schema([(model, mode) for model in models])[1]["$defs"]
    # Pydantic tells such classes apart by their modules, so moving one would rename it for users.
    if shared := [name.replace("__", ".") for name in found if "__" in name]:
        raise ValueError(f"These classes share a name. Rename all but one: {', '.join(shared)}.")
    return found


def referred_to(schema: Schema) -> str:
    return str(schema["$ref"]).rpartition("/")[2]


def options_of(schema: Schema) -> list[Schema]:
    return list(schema.get("anyOf") or schema.get("oneOf") or ())


def hint(schema: Schema, *, sent: bool, module: str = "") -> str:
    """A JSON schema as an annotation. What is `sent` may be any sequence or mapping."""

    def inner(part: Schema) -> str:
        return hint(part, sent=sent, module=module)

    if "$ref" in schema:
        name = referred_to(schema)
        return name if name == "Data" else module + name
    if "discriminator" in schema and sent:
        return module + union_name(schema)
    if options := options_of(schema):
        return " | ".join(dict.fromkeys(map(inner, options))).replace(VALUE, f"{module}Value")
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return f"Literal[{', '.join(map(json.dumps, values))}]"
    if schema.get("type") == "array":
        return f"{'Sequence' if sent else 'list'}[{inner(schema.get('items', {}))}]"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        entry = inner(values) if isinstance(values, dict) else "Any"
        return f"{'Mapping' if sent else 'dict'}[str, {entry}]"
    if schema.get("format") == "date-time":
        return "datetime"
    return SCALARS.get(schema.get("type", ""), "Any")


def union_name(union: Schema) -> str:
    """A union of kinds is too long to spell out at each use."""
    members = list(map(referred_to, options_of(union)))
    if members[0].endswith("Policy"):
        return "Policy"
    return "Utility" if "SumUtility" in members else "SingleUtility"


def unions_in(part: Any) -> Iterator[Schema]:
    """Every union of kinds in a part of a schema, at any depth."""
    if isinstance(part, dict) and "discriminator" in part:
        yield part
    elif isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from unions_in(inner)


def union_aliases(sent: Schemas) -> list[str]:
    """Each also takes a record, since a result's `policy` may be sent back as it is."""
    aliases: dict[str, str] = {}
    for union in unions_in(sent):
        members = " | ".join(map(referred_to, options_of(union)))
        if aliases.setdefault(union_name(union), members) != members:
            raise ValueError(f"{members} needs a name of its own in `union_name`.")
    return [f"{name}: TypeAlias = {aliases[name]} | Record" for name in sorted(aliases)]


def is_map(field: Schema) -> bool:
    return any(option.get("type") == "object" for option in field.get("anyOf", [field]))


def is_choice(field: Schema) -> bool:
    options = [each for each in field.get("anyOf", [field]) if each.get("type") != "null"]
    return all("enum" in option or "const" in option for option in options)


def parameter(name: str, request: Schema) -> str:
    field = request["properties"][name]
    text = hint(field, sent=True, module="requests.")
    if text.endswith("| None") and field.get("default") is not None:
        raise ValueError(f"`{name}` takes null and has another default, so None would mean both.")
    text = text.replace("requests.Utility", "requests.Utility | SetFunction")
    if name in request.get("required", ()):
        return f"{name}: {text}"
    return f"{name}: {text.removesuffix(' | None')} | None = None"


def method(kind: Kind, request: Schema) -> list[str]:
    """The data comes first, then the required keywords, and then the others."""
    keywords = [parameter(name, request) for name in request["properties"] if name != "data"]
    keywords.sort(key=lambda text: text.endswith("= None"))
    signature = [parameter("data", request), "*", *keywords, "where: requests.Where | None = None"]
    result = f"results.{kind.result.__name__}"
    return [
        f"    def {kind.method or kind.name}(self, {', '.join(signature)}) -> {result}:",
        f'        """{kind.summary}."""',
        f"        return self._run({result}, locals())",
    ]


def typed_dict(name: str, schema: Schema) -> Iterator[str]:
    yield f"class {name}(TypedDict, total=False):"
    for key, field in schema["properties"].items():
        text = hint(field, sent=True)
        yield f"    {key}: {f'Required[{text}]' if key in schema.get('required', ()) else text}"


def record(name: str, schema: Schema, kind: Kind | None) -> Iterator[str]:
    """`kind` is the job whose result it is, if any."""
    yield f"class {name}({'Result' if kind else BASES.get(name, 'Record')}):"
    if kind:
        yield f'    _route, _table = "{kind.path.removeprefix("/v1/")}", "{kind.table}"'
        if "categorical_columns" in kind.request.model_fields:
            yield "    _takes_categories = True"
    for key, field in schema["properties"].items():
        yield f"    {key}: {hint(field, sent=False)}"


def methods_module(kinds: Sequence[Kind], sent: Schemas) -> list[str]:
    by_kind = ", ".join(f'"{kind.name}": results.{kind.result.__name__}' for kind in kinds)
    return [
        'Found = TypeVar("Found", bound=Result)',
        "class JobMethods:",
        '    """Keywords are the request\'s fields, and None leaves one at its default."""',
        "    def _run(self, result: type[Found], arguments: dict[str, Any]) -> Found:",
        "        raise NotImplementedError",
        *(line for kind in kinds for line in method(kind, sent[kind.request.__name__])),
        f"KINDS: dict[str, type[Result]] = {{{by_kind}}}",
        "RESULTS = {result._route: result for result in KINDS.values()}",
    ]


def requests_module(kinds: Sequence[Kind], sent: Schemas) -> list[str]:
    fields = [pair for schema in sent.values() for pair in schema["properties"].items()]
    maps = {name for name, field in fields if is_map(field)}
    choices = {name for name, _ in fields} - {name for name, f in fields if not is_choice(f)}
    where = hint(sent["Data"]["properties"]["where"], sent=True)
    spelled_out = {"Data", *(kind.request.__name__ for kind in kinds)}
    parts = [name for name in sent if name not in spelled_out]
    return [
        f"CHOICE_FIELDS = {tuple(sorted(choices))!r}",
        '"""The fields that take one of the service\'s own words."""',
        f"MAP_FIELDS = {tuple(sorted(maps))!r}",
        '"""The fields whose keys are the caller\'s own, such as the names of columns."""',
        f"Value: TypeAlias = {VALUE}",
        *(line for name in parts for line in typed_dict(name, sent[name])),
        f"Where: TypeAlias = {where.removesuffix(' | None')}",
        *union_aliases(sent),
    ]


def results_module(kinds: Sequence[Kind]) -> list[str]:
    found = definitions([*(kind.result for kind in kinds), *OTHER_RESULTS], "serialization")
    jobs = {kind.result.__name__: kind for kind in kinds}
    records = (record(name, schema, jobs.get(name)) for name, schema in found.items())
    return [f"Value: TypeAlias = {VALUE}", *(line for lines in records for line in lines)]


def tidy(source: str, path: Path) -> str:
    """The source without the imports that it does not use, and formatted."""
    for step in (["check", "--select=I,F401", "--fix-only"], ["format"]):
        command = [sys.executable, "-m", "ruff", *step, "-q", "--stdin-filename", str(path)]
        done = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
        source = done.stdout
    return source


def generate() -> Iterator[tuple[Path, str]]:
    """Each file's path and text."""
    kinds = sorted(job_kinds().values(), key=lambda kind: kind.path)
    sent = definitions([*(kind.request for kind in kinds), *OTHER_REQUESTS], "validation")
    for name, title, lines in (
        ("methods", "A method for each kind of job.", methods_module(kinds, sent)),
        ("requests", "The parts of requests, as typed dicts.", requests_module(kinds, sent)),
        ("results", "The fields of what the service answers.", results_module(kinds)),
    ):
        path = PACKAGE / f"{name}.py"
        yield path, tidy(HEADER.format(title) + "\n".join(lines) + "\n", path)


if __name__ == "__main__":
    for path, text in generate():
        path.write_text(text)
