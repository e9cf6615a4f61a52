"""The forms' words for the fields of requests, and the service's messages in those words."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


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
    """What its choices are: column, value, yes, id, key, or a sort of stored thing."""
    of: str = ""
    """The fields beside it that name the columns which its choices come from."""
    empty: bool = False
    """An empty cell is one of its choices."""
    choices: dict[str, str] = field(default_factory=dict)
    """The words for each value of an enumeration, in the order to show them."""
    blank: str = ""
    """What it means to choose nothing."""
    item: str = ""
    """What one row of a list is called."""
    unit: str = ""
    """With "%" or "points", the form shows 100 times the request's number."""
    carried_from: Sequence[str] | None = None
    """The only kinds of job whose answer a next step takes over. By default it takes any's."""


def _load() -> dict[str, dict[str, Any]]:
    """The entries of every wording.toml: the workbench's, then shared ones, then each kind's.

    A field comes `after` the one that it names, or else after the one before it in its file, or
    else last in its section. "Model.field" stays where "field" is, within that one's section.
    """
    own = Path(__file__).with_suffix(".toml")
    others = set(own.parents[1].rglob(own.name)) - {own}
    entries: dict[str, dict[str, Any]] = {}
    order: list[str] = []
    for path in [own, *sorted(others, key=_from_general_to_particular)]:
        for section, fields in tomllib.loads(path.read_text("utf-8")).items():
            if section not in order:
                order.append(section)
            last = order.index(section) + sum(e["section"] == section for e in entries.values())
            for key, entry in fields.items():
                assert key not in entries, f"{path} repeats {key}"
                if after := entry.pop("after", None):
                    last = order.index(after)
                order.insert(last := last + 1, key)
                entries[key] = entry | {"section": section}
    for key, entry in entries.items():
        general = key.rpartition(".")[2]
        same = entries.get(general, {}).get("section") == entry["section"]
        entry["position"] = order.index(general if same else key)
    return entries


def _from_general_to_particular(path: Path) -> tuple[bool, bool, Path]:
    return "features" in path.parts[-4:], path.parent.name != "shared", path


ENTRIES = _load()
# Text in double quotes is a user's own. Otherwise a field is in backticks or has an underscore.
_MENTION = re.compile(r'"[^"]*"|`(\w+)(?:=([^`]*))?`|\b([a-z]+(?:_[a-z]+)+)\b|\b([a-z]+)/(\d+)\b')


def wording(name: str, scopes: Sequence[str] = ()) -> Wording | None:
    """A field's words within some schemas, of which the first is the most specific.

    An entry for one schema takes what it does not say from the field's general entry, except that
    the general entry's condition holds only in its own section.
    """
    general = ENTRIES.get(name, {})
    own = next((ENTRIES[key] for s in scopes if (key := f"{s}.{name}") in ENTRIES), {})
    if own and own["section"] != general.get("section"):
        general = general | {"needs": ""}
    return Wording(**general | own) if own or "label" in general else None


def in_form_words(message: str, scopes: Sequence[str] = ()) -> str:
    """A message of the service, with the label in place of each field that it names."""

    def replace(found: re.Match[str]) -> str:
        name = found[1] or found[3] or found[4]
        if not name or (words := wording(name, scopes)) is None or not words.label:
            return found[1].replace("_", " ") if found[1] and found[2] is None else found[0]
        if found[5]:
            return f"{words.item.lower()} {int(found[5]) + 1}" if words.item else found[0]
        if name in ENTRIES["criterion"]["choices"]:
            return name.replace("_", " ")
        if found[2] is None:
            return f"“{words.label}”"
        value = words.choices.get(found[2], found[2])
        return f"“{words.label}” " + ("ticked" if value == "true" else f"set to “{value}”")

    message = _MENTION.sub(replace, message)
    return message[:1].upper() + message[1:]


def mentioned(message: str) -> list[str]:
    """The words of a message that may be fields, the surest first."""
    found = re.findall(r"(`?)([a-z_]+)", re.sub(r'"[^"]*"', "", message))
    return [word for _, word in sorted(found, key=lambda each: not (each[0] or "_" in each[1]))]
