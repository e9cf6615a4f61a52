"""A request as a report shows it: with the form's labels, choices and units, in its order."""

from collections.abc import Container, Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from app.core.text import first_few
from app.reports import words
from app.reports.wording import Wording, amount, is_needed, label_of, scopes_of, wording
from app.schemas.common import Data, JobRequest, in_words

Names = Mapping[str, str]
"""What to call each file, job, rule and model, by its id. One that is not here has been deleted."""

_MOST_LISTED = 12
_INDENT = "\N{EM SPACE}"
_GONE = "One that has since been deleted"
_STORED = ("file", "job", "rule", "model", "monitor")


def what_was_asked(request: JobRequest, names: Names) -> list[tuple[str, str]]:
    """With the defaults that have an effect. A setting with several parts has a line for each."""
    fields = type(request).model_fields
    idle = [n for n in request.without_effect() if getattr(request, n) == fields[n].default]
    return settings_in(request, fields.keys() - {"name", "seed", *idle}, names)


def settings_in(
    model: BaseModel, only: Container[str], names: Names | None = None
) -> list[tuple[str, str]]:
    answers = _answers(model, only)
    return [(own.label, "\n".join(_lines(each, own, names or {}))) for own, each in answers]


def _answers(model: BaseModel, only: Container[str] | None = None) -> Iterator[tuple[Wording, Any]]:
    """The fields that say something. The parts of one that has no label stand in its place."""
    schema, values = type(model), dict(model)
    found = {name: wording(name, scopes_of(schema)) for name in values if not only or name in only}
    worded = {name: own for name, own in found.items() if own and name != "kind"}
    for name, own in sorted(worded.items(), key=lambda each: each[1].position):
        value, field = values[name], schema.model_fields[name]
        is_default = value == field.get_default(call_default_factory=True)
        if value is None or (is_default and (_is_blank(value, own) or not is_needed(own, values))):
            continue
        if isinstance(value, BaseModel) and not own.label:
            yield from _answers(value)
        elif isinstance(value, dict) and _has_fixed_keys(field.annotation):
            yield own, _Parts((wording(key) or own, each) for key, each in value.items())
        else:
            yield own, value


def _is_blank(value: Any, own: Wording) -> bool:
    if isinstance(value, BaseModel):
        return not any(_answers(value))
    return value in ([], {}) or (value is False and not own.choices)


def _has_fixed_keys(annotation: Any) -> bool:
    return get_origin(annotation) is dict and get_origin(get_args(annotation)[0]) is Literal


class _Parts(list[tuple[Wording, Any]]):
    """Values that each have a label of their own."""


def _lines(value: Any, own: Wording, names: Names, *, inline: bool = False) -> list[str]:
    """With `inline` the lines will be joined, so brackets and not indents show what is nested."""
    if isinstance(value, Data):
        file = names.get(value.dataset_id, _GONE) if value.dataset_id else "Given in the request"
        conditions = (in_words(*each) for each in (value.where or {}).items())
        return [file, *(f"Only where {words.visible(each)}" for each in conditions)]
    if isinstance(value, BaseModel):
        kind = own.choices.get(getattr(value, "kind", ""))
        parts = _lines(_Parts(_answers(value)), own, names, inline=inline)
        return [kind, *parts] if kind else parts or ["Yes"]
    if isinstance(value, _Parts):
        inner = ((part, _lines(each, part, names, inline=inline)) for part, each in value)
        return [line for part, lines in inner for line in _labelled(part, lines, inline=inline)]
    if isinstance(value, dict):
        entries = (f"{words.quoted(k)}: {_in_a_line(v, own, names)}" for k, v in value.items())
        return first_few(entries, _MOST_LISTED, "\n", of=len(value)).split("\n")
    if isinstance(value, list):
        separator = "\n" if value and isinstance(value[0], BaseModel | list) else ", "
        items = (_in_a_line(each, own, names) for each in value)
        return (first_few(items, _MOST_LISTED, separator, of=len(value)) or "none").split("\n")
    return [_single(value, own, names)]


def _in_a_line(value: Any, own: Wording, names: Names) -> str:
    return "; ".join(_lines(value, own, names, inline=True))


def _labelled(own: Wording, lines: list[str], *, inline: bool) -> list[str]:
    label = own.label if own.label.endswith(("?", "At least", "At most")) else f"{own.label}:"
    if len(lines) == 1:
        return [f"{label} {lines[0]}"]
    return [f"{label} ({'; '.join(lines)})"] if inline else [label, *(_INDENT + e for e in lines)]


def _single(value: Any, own: Wording, names: Names) -> str:
    if value is None:
        return "an empty cell" if own.pick else "none"
    if isinstance(value, bool):
        return own.choices.get(str(value).lower(), "Yes" if value else "No")
    if isinstance(value, int | float):
        return amount(value, own)
    if own.pick in _STORED:
        return names.get(value, _GONE)
    if own.pick in ("inherited", "not_replaced") and (label := label_of(value)):
        return label
    return own.choices.get(value) or words.quoted(str(value))
