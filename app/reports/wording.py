"""The forms' words for the fields of requests, and the service's messages in those words.

A message is written once. It names a field in backticks: `label_column`, `missing=drop` or
`quotas/1`. The API sends that as it is, and whatever is made for a reader shows the form's label.
An id is written as (id "…"), and a reader is not shown it.
"""

import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from app.core.text import as_number, plain

Shown = TypeVar("Shown")

# A user's own text stands in quotes, or between the isolates that `words.name` puts around it.
_OWN = r'(?<!\w)".*?"(?![\w"])|“.*?”(?![\w”])|\u2068.*?\u2069'
_MENTION = re.compile(
    rf'(?P<id> \(id "[^"]*"\))|(?P<setting> \(EVENHAND_\w+\))|{_OWN}'
    r"|`(?P<path>[a-z][\w./]*)(?:=(?P<value>[^`]*))?`",
    re.DOTALL,
)
# A name before a quote is a column's, as in: label_column "F".
_UNMARKED = re.compile(
    rf'{_OWN}|`[^`]*`|\bset (?P<set>\w+) to (?P<to>"\w+"|\[]|true|false)'
    r'|\b(?P<name>[a-z]+(?:_[a-z]+)+|[a-z]+/\d+)\b(?! ")',
    re.DOTALL,
)
_TICKS = {"true": "ticked", "false": "not ticked", "[]": "set to none"}


@dataclass(frozen=True, kw_only=True)
class Wording:
    """One entry of a wording.toml."""

    label: str
    help: str = ""
    section: str = ""
    position: int = 0
    more: bool = False
    """It is folded away under "More options"."""
    rare: bool = False
    """It appears only where the request that the form starts from has it."""
    ask: bool = False
    """It must be answered, and the form suggests no answer."""
    needs: str = ""
    """It appears once one of these fields beside it has a value, or the value after "="."""
    pick: str = ""
    """What its choices are: column, date, value, id, key, a sort of stored thing, or one of a
    section's `picks`. With yes or result, values are marked, which also fills the `other` field."""
    of: str = ""
    """The fields beside it that name the columns which its choices come from."""
    empty: bool = False
    """An empty cell is one of its choices."""
    choices: dict[str, str] = field(default_factory=dict)
    """The words for each value of an enumeration, in the order to show them."""
    blank: str = ""
    """What it means to choose nothing."""
    none: str = ""
    """The words of a choice that sends null or [], where a blank might be an oversight."""
    typed: str = ""
    """The words of a choice that lets the answer be typed, in a box that `item` names."""
    later: bool = False
    """Values that the file lacks may come later."""
    item: str = ""
    """What one row of a list is called."""
    unit: str = ""
    """With "%" or "points", the form shows 100 times the request's number."""
    carried_from: Sequence[str] | None = None
    """The only kinds of job whose answer a next step takes over. By default it takes any's."""


@cache
def entries() -> dict[str, dict[str, Any]]:
    """The entries of every wording.toml: this folder's, then shared ones, then each kind's.

    A field comes `after` the one that it names, or else after the one before it in its file, or
    else last in its section. "Model.field" stays where "field" is, within that one's section.
    """
    own = Path(__file__).with_suffix(".toml")
    others = set(own.parents[1].rglob(own.name)) - {own}
    found: dict[str, dict[str, Any]] = {}
    order: list[str] = []
    for path in [own, *sorted(others, key=_from_general_to_particular)]:
        for section, fields in tomllib.loads(path.read_text("utf-8")).items():
            if section not in order:
                order.append(section)
            last = order.index(section) + sum(e["section"] == section for e in found.values())
            for key, entry in fields.items():
                assert key not in found, f"{path} repeats {key}"
                if after := entry.pop("after", None):
                    last = order.index(after)
                order.insert(last := last + 1, key)
                found[key] = entry | {"section": section}
    for key, entry in found.items():
        general = key.rpartition(".")[2]
        same = found.get(general, {}).get("section") == entry["section"]
        entry["position"] = order.index(general if same else key)
    return found


def _from_general_to_particular(path: Path) -> tuple[bool, bool, Path]:
    return "features" in path.parts[-4:], path.parent.name != "shared", path


def scopes_of(request: type[BaseModel]) -> list[str]:
    """The schemas whose words hold for a request's fields, the most specific first."""
    return [each.__name__ for each in request.__mro__]


def wording(name: str, scopes: Sequence[str] = ()) -> Wording | None:
    """A field's words within some schemas, of which the first is the most specific.

    An entry for one schema takes what it does not say from the field's general entry, except that
    the general entry's condition holds only in its own section.
    """
    known = entries()
    general = known.get(name, {})
    own = next((known[key] for s in scopes if (key := f"{s}.{name}") in known), {})
    if own and own["section"] != general.get("section"):
        general = general | {"needs": ""}
    return Wording(**general | own) if own or "label" in general else None


def is_needed(words: Wording, answers: Mapping[str, Any]) -> bool:
    """Whether a field's condition holds. `answers` has every field beside it, if only as None."""
    conditions = [each.partition("=") for each in words.needs.split()]
    met = [
        str(answers[key]).lower() == value if value else answers[key] not in (None, [])
        for key, _, value in conditions
        if key in answers
    ]
    return any(met) or not met


def amount(number: float, words: Wording) -> str:
    """A request's number in the form's unit, with all its digits."""
    scaled = 100 * number if words.unit in ("%", "points") else number
    return f"{plain(scaled, 15)} {words.unit}".replace(" %", "%").replace("-", "−").strip()


def label_of(path: str, scopes: Sequence[str] = (), value: str | None = None) -> str | None:
    """What a form calls the field at a path such as limits.max_gap or quotas/1, if it has one."""
    *outer, name = re.split(r"[./]", path)
    if name.isdecimal():
        words = _field(outer[-1], scopes)
        return f"{(words.item or words.label).lower()} {int(name) + 1}" if words else None
    if (words := _field(name, scopes)) is None:
        return None
    label = f"“{words.label or words.section}”"
    if len(outer) > 1 and outer[-1].isdecimal():
        label += f" of {label_of('/'.join(outer), scopes)}"
    if value is None:
        return label
    if not words.choices and value in _TICKS:
        return f"{label} {_TICKS[value]}"
    if not math.isnan(number := as_number(value)):
        return f"{label} set to {amount(number, words)}"
    return f"{label} set to “{words.choices.get(value, value)}”"


def _field(name: str, scopes: Sequence[str]) -> Wording | None:
    """A message may also name a field of a nested schema, or of another form."""
    elsewhere = (key.partition(".")[0] for key in entries() if key.endswith(f".{name}"))
    return wording(name, scopes) or wording(name, list(elsewhere))


def _for_readers(text: str, scopes: Sequence[str]) -> str:
    def put(found: re.Match[str]) -> str:
        if found["id"]:
            return ""
        if found["setting"]:
            return ", which whoever runs the service can change"
        label = found["path"] and label_of(found["path"], scopes, found["value"])
        return label or found[0]

    return _MENTION.sub(put, text) if "`" in text or " (" in text else text


def in_form_words(message: str, scopes: Sequence[str] = ()) -> str:
    """An error or a warning for a reader. What is wrong with a field may be half a sentence."""
    message = _for_readers(as_written_today(message), scopes)
    return message[:1].upper() + message[1:]


def reworded(shown: Shown, scopes: Sequence[str] = ()) -> Shown:
    """A text with labels in place of its fields, or a copy of whatever holds such texts."""

    def copy(part: Any) -> Any:
        if isinstance(part, str):
            return _for_readers(part, scopes)
        if isinstance(part, list | tuple):
            return getattr(part, "_make", type(part))(map(copy, part))
        if isinstance(part, BaseModel):
            return part.model_copy(update={name: copy(each) for name, each in part})
        if is_dataclass(part) and not isinstance(part, type):
            return replace(part, **{name: copy(each) for name, each in vars(part).items()})
        return part

    result: Shown = copy(shown)
    return result


def as_written_today(message: str) -> str:
    """Releases up to 0.2.0 stored messages whose fields had no backticks. This adds them."""

    def mark(found: re.Match[str]) -> str:
        name = found["name"] or found["set"]
        if not name or not label_of(name):
            return found[0]
        if found["to"]:
            return f"run it with `{name}={found['to'].strip(chr(34))}`"
        return name.replace("_", " ") if name in entries()["criterion"]["choices"] else f"`{name}`"

    return _UNMARKED.sub(mark, message)


def mentioned(message: str) -> list[str]:
    """The words of a message that may be fields, the surest first."""
    found = re.findall(r"(`?)([a-z_]+)", re.sub(r'"[^"]*"', "", message))
    return [word for _, word in sorted(found, key=lambda each: not (each[0] or "_" in each[1]))]
