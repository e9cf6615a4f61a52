"""Writes the client's typed methods, requests and results from the service's own schemas.

Run `make generate` after changing a request or a result.
"""

import json
import subprocess
import sys
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from app.catalog import job_kinds
from app.features.monitors.schemas import Monitor, MonitorRequest, MonitorSummary, Recorded
from app.features.rules.shared.schemas.rules import Rule
from app.features.selection.shared.schemas.outcome_models import OutcomeModel
from app.schemas.datasets import Dataset, DatasetDetail, UploadParameters
from app.schemas.jobs import DocumentSummary, JobSummary, ReportSummary

PACKAGE = Path(__file__).parents[1] / "client" / "evenhand"

OTHER_REQUESTS = [MonitorRequest, UploadParameters]
OTHER_RESULTS = [Dataset, DatasetDetail, DocumentSummary, JobSummary, OutcomeModel, Rule]
OTHER_RESULTS += [Monitor, MonitorSummary, Recorded, ReportSummary]
BASES = {"Monitor": "StoredMonitor", "Rule": "StoredRule"}

SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
HEADER = '''"""{} `make generate` writes this file: do not edit it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Required, TypeAlias, TypedDict, TypeVar

from evenhand import requests, results
from evenhand.frames import Data
from evenhand.monitors import StoredMonitor
from evenhand.records import Record, Result
from evenhand.rules import StoredRule
'''


class Names(GenerateJsonSchema):
    def normalize_name(self, name):
        """Of two classes with one name, each gets its module's name before it."""
        *path, own = super().normalize_name(name).split("__")
        return "".join(word.title() for word in path[-1].split("_")) + own if path else own


def definitions(models, mode):
    pairs = [(model, mode) for model in models]
    return models_json_schema(pairs, schema_generator=Names)[1]["$defs"]


def hint(schema, *, sent, module=""):
    """A JSON schema as an annotation. What is `sent` may be any sequence or mapping."""

    def inner(part):
        return hint(part, sent=sent, module=module)

    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return name if name == "Data" else module + name
    if options := schema.get("anyOf") or schema.get("oneOf"):
        if "discriminator" in schema and sent:
            # Such a union is long, and a result's `policy` may be sent back as it is.
            return module + alias(options)
        parts = list(dict.fromkeys(map(inner, options)))
        text = " | ".join(parts)
        return text.replace("str | bool | int | float", f"{module}Value")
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
    return SCALARS.get(schema.get("type"), "Any")


ALIASES = {}


def alias(options):
    names = [option["$ref"].rpartition("/")[2] for option in options]
    name = "Policy" if names[0].endswith("Policy") else "Utility"
    name = "SingleUtility" if name == "Utility" and "SumUtility" not in names else name
    assert ALIASES.setdefault(name, names) == names, f"{names} need a name of their own"
    return name


def is_map(schema):
    options = schema.get("anyOf", [schema])
    return any(option.get("type") == "object" for option in options)


def is_choice(schema):
    options = [each for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
    return all("enum" in option or "const" in option for option in options)


def write_methods(kinds, sent):
    lines = ['Found = TypeVar("Found", bound=Result)', "class JobMethods:"]
    lines += ['    """Keywords are the request\'s fields, and None leaves one at its default."""']
    lines += ["    def _run(self, result: type[Found], arguments: dict[str, Any]) -> Found:"]
    lines += ["        raise NotImplementedError"]
    for kind in kinds:
        schema = sent[kind.request.__name__]
        required, parameters = schema.get("required", ()), {}
        for name, field in schema["properties"].items():
            text = hint(field, sent=True, module="requests.")
            # Otherwise None would have two meanings.
            assert not text.endswith("| None") or field.get("default") is None, name
            optional = f"{text.removesuffix(' | None')} | None = None"
            parameters[name] = f"{name}: {text if name in required else optional}"
        first = [parameters.pop("data"), "*"]
        rest = sorted(parameters.values(), key=lambda text: text.endswith("= None"))
        signature = ", ".join([*first, *rest, "where: requests.Where | None = None"])
        method, result = kind.method or kind.name, f"results.{kind.result.__name__}"
        lines += [
            f"    def {method}(self, {signature}) -> {result}:",
            f'        """{kind.summary}."""',
            f"        return self._run({result}, locals())",
        ]
    by_kind = ", ".join(f'"{kind.name}": results.{kind.result.__name__}' for kind in kinds)
    lines += [f"KINDS: dict[str, type[Result]] = {{{by_kind}}}"]
    return [*lines, "RESULTS = {result._route: result for result in KINDS.values()}"]


def write_requests(kinds, sent):
    maps = {n for s in sent.values() for n, field in s["properties"].items() if is_map(field)}
    fields = [pair for schema in sent.values() for pair in schema["properties"].items()]
    choices = {n for n, _ in fields} - {n for n, field in fields if not is_choice(field)}
    lines = [
        f"CHOICE_FIELDS = {tuple(sorted(choices))!r}",
        '"""The fields that take one of the service\'s own words."""',
        f"MAP_FIELDS = {tuple(sorted(maps))!r}",
        '"""The fields whose keys are the caller\'s own, such as the names of columns."""',
        "Value: TypeAlias = str | bool | int | float",
        "Where: TypeAlias = Mapping[str, Sequence[Value | None] | Mapping[str, float]]",
    ]
    for name, schema in sent.items():
        if name not in {"Data", *(kind.request.__name__ for kind in kinds)}:
            lines.append(f"class {name}(TypedDict, total=False):")
            for key, field in schema["properties"].items():
                text = hint(field, sent=True)
                text = f"Required[{text}]" if key in schema.get("required", ()) else text
                lines.append(f"    {key}: {text}")
    return lines + [
        f"{name}: TypeAlias = {' | '.join(of)} | Record" for name, of in ALIASES.items()
    ]


def write_results(kinds, sent):
    found = definitions([*(kind.result for kind in kinds), *OTHER_RESULTS], "serialization")
    jobs = {kind.result.__name__: kind for kind in kinds}
    lines = ["Value: TypeAlias = str | bool | int | float"]
    for name, schema in found.items():
        lines.append(f"class {name}({'Result' if name in jobs else BASES.get(name, 'Record')}):")
        if kind := jobs.get(name):
            lines.append(f'    _route, _table = "{kind.path.removeprefix("/v1/")}", "{kind.table}"')
            if "categorical_columns" in kind.request.model_fields:
                lines.append("    _takes_categories = True")
        lines += [f"    {k}: {hint(f, sent=False)}" for k, f in schema["properties"].items()]
    return lines


def tidy(source, path):
    for step in (["check", "--select=I,F401", "--fix-only"], ["format"]):
        command = [sys.executable, "-m", "ruff", *step, "-q", "--stdin-filename", path]
        done = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
        source = done.stdout
    return source


def generate():
    """Each file's path and text."""
    kinds = sorted(job_kinds().values(), key=lambda kind: kind.path)
    sent = definitions([*(kind.request for kind in kinds), *OTHER_REQUESTS], "validation")
    for name, title, write in (
        ("methods", "A method for each kind of job.", write_methods),
        ("requests", "The parts of requests, as typed dicts.", write_requests),
        ("results", "The fields of what the service answers.", write_results),
    ):
        path = PACKAGE / f"{name}.py"
        yield path, tidy(HEADER.format(title) + "\n".join(write(kinds, sent)) + "\n", path)


if __name__ == "__main__":
    for path, text in generate():
        path.write_text(text)
