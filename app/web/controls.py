"""The control for one value or one list of values, and how what is entered becomes JSON."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

from app.core.text import as_number, as_text, quote, quote_all, value_key
from app.reports.wording import Wording
from app.reports.words import day, visible
from app.tabular.dates import possible_days
from app.web.choices import Choices, Options
from app.web.fields import ABSENT, Field, Widget
from app.web.sections import collections, picks

Posted = Mapping[str, list[str]]
"""A form as it was sent. Beside each control, `name~` says that the person saw it."""

_MOST_LINES = 5_000
NONE, TYPED = " none", " typed"
"""Choices beside a file's own, which never begin with a space."""


@dataclass(frozen=True, kw_only=True)
class Slot:
    """A place in a request: its JSON schema, its words, and the value that the form starts from.

    `beside` has the values of the fields before it in the same object.
    """

    name: str
    pointer: str
    schema: dict[str, Any]
    words: Wording
    offered: Choices
    initial: Any = ABSENT
    required: bool = False
    beside: dict[str, Any] = field(default_factory=dict)

    def field(self, widget: Widget, **more: Any) -> Field:
        return Field(
            widget=widget,
            name=self.name,
            pointer=self.pointer,
            words=self.words,
            required=self.required,
            **more,
        )

    def columns_of(self) -> list[str]:
        """What the fields that `words.of` lists have named."""
        named = [self.beside[name] for name in self.words.of.split() if name in self.beside]
        return [each for one in named for each in ([one] if isinstance(one, str) else one)]

    @property
    def pick(self) -> str:
        key = self.pointer.rpartition("/")[2]
        return self.words.pick or ("column" if key.endswith(("column", "_columns")) else "")

    @property
    def scale(self) -> int:
        return 100 if self.words.unit in ("%", "points") else 1


def alternatives(schema: dict[str, Any]) -> list[dict[str, Any]]:
    """What a value may be, other than null."""
    if (members := schema.get("anyOf") or schema.get("oneOf")) is None or "discriminator" in schema:
        return [] if schema.get("type") == "null" else [schema]
    return [each for member in members for each in alternatives(member)]


def control(slot: Slot, posted: Posted) -> Field:
    """An answer that is left as it was keeps the request's own value, or stays out of it."""
    forms = alternatives(slot.schema)
    listed = next((each for each in forms if each.get("type") == "array"), None)
    item = alternatives(listed["items"])[0] if listed else forms[0]
    start = slot.initial
    if start is ABSENT and not slot.words.ask and slot.schema.get("default") is not None:
        start = slot.schema["default"]
    unchanged = _to_texts(start, slot, item)
    if len(unchanged) > _MOST_LINES:
        return slot.field("kept", value=start)
    options = _options(slot, item)
    if options is not None and slot.words.none:
        options = options | {NONE: slot.words.none}
        unchanged = [NONE] if start == [] else unchanged
    dates = slot.offered.dates() if slot.pick == "date" else []
    shown = slot.field(_widget(slot, item, options, many=bool(listed)), texts=unchanged)
    shown.numeric = item.get("type") in ("number", "integer")
    if options is None:
        shown.texts = unchanged = [visible(text.strip()) for text in unchanged if text.strip()]
    else:
        shown.options = _with_given(options, unchanged, slot)
        shown.texts = unchanged = [_as_offered(text, shown.options) for text in unchanged]
    if f"{slot.name}~" in posted:
        _read(shown, posted.get(slot.name, []), slot, typed=options is None)
    if dates:
        # Without their dates, the decisions of several months would all count as today's.
        shown.required, shown.suggested = True, dates if len(dates) == 1 else []
        shown.texts = shown.texts or shown.suggested
    if not shown.texts:
        shown.value = [] if listed and slot.required and not listed.get("minItems") else ABSENT
        if shown.required and shown.value is ABSENT:
            way_out = f" If there is none, choose “{slot.words.none}”." * bool(slot.words.none)
            shown.error = shown.error or _NEEDED[shown.widget] + way_out
    elif NONE in shown.texts or TYPED in shown.texts:
        shown.value = [] if listed else None
        if len(shown.texts) > 1:
            shown.error = f"Tick either some of these or “{slot.words.none}”."
    elif shown.texts == unchanged or (options and set(shown.texts) == set(unchanged)):
        shown.value = slot.initial
    else:
        try:
            values = [_to_value(text, slot, item) for text in shown.texts]
        except ValueError as error:
            shown.error, values = str(error), [*shown.texts]
        is_one = listed is None or (len(forms) > 1 and len(values) == 1)
        shown.value = values[0] if is_one else values
    return shown


def chosen_or_typed(slot: Slot, posted: Posted) -> Field:
    """A list whose last choice brings up a box for any other answer."""
    item = alternatives(slot.schema)[0]
    if (options := _options(slot, item)) is None:
        return control(slot, posted)
    is_own = any(
        _as_offered(t, options) not in options for t in _to_texts(slot.initial, slot, item)
    )
    if is_own and f"{slot.name}~" not in posted:
        posted = {**posted, f"{slot.name}~": [], slot.name: [TYPED]}
    # What a section offers is there to be weighed, so no default stands in for it.
    ask = slot.pick in picks()
    words = replace(slot.words, choices=options | {TYPED: slot.words.typed}, ask=ask)
    initial = ABSENT if is_own else slot.initial
    chosen = control(replace(slot, words=words, initial=initial, required=ask), posted)
    group = replace(slot, words=replace(slot.words, label="", help="")).field("group")
    group.children.append(chosen)
    if chosen.texts == [TYPED]:
        box = replace(
            slot,
            name=f"{slot.name}/typed",
            pointer=f"{slot.pointer}/typed",
            words=Wording(label=slot.words.item, unit=slot.words.unit, ask=True),
            initial=slot.initial if is_own else ABSENT,
            required=True,
        )
        group.children.append(control(box, posted))
    group.value = group.children[-1].value
    return group


_NEEDED = {
    "select": "Choose one.",
    "radios": "Choose one.",
    "checkboxes": "Tick at least one.",
    "text": "Fill this in.",
    "lines": "Fill this in.",
}


def _options(slot: Slot, item: dict[str, Any]) -> Options | None:
    """None where the answer is typed."""
    offered, pick = slot.offered, slot.pick
    if slot.words.choices:
        return slot.words.choices
    if "enum" in item:
        return {value: value.replace("_", " ").capitalize() for value in item["enum"]}
    if item.get("type") == "boolean":
        return {"true": "Yes", "false": "No"}
    if pick == "key" or (pick == "column" and slot.words.of):
        return {name: name for name in slot.columns_of()}
    if pick in ("column", "date"):
        return offered.columns()
    if pick == "id":
        return offered.ids()
    if pick == "value":
        values = offered.values(slot.columns_of())
        return values and {v: words for v, words in values.items() if v or slot.words.empty}
    if pick in picks():
        found = offered.from_section(pick, slot.beside)
        return found and {_to_texts(value, slot, item)[0]: words for value, words in found.items()}
    return offered.stored(pick, [slot.initial] * isinstance(slot.initial, str)) if pick else None


def _widget(slot: Slot, item: dict[str, Any], options: Options | None, *, many: bool) -> Widget:
    if options is None:
        return "lines" if many else "text"
    if many:
        return "checkboxes"
    if item.get("type") == "boolean" and not slot.words.choices:
        return "checkbox"
    always_answered = slot.words.ask or slot.schema.get("default") is not None
    return "radios" if always_answered and len(options) <= 7 else "select"


def _with_given(options: Options, given: list[str], slot: Slot) -> Options:
    """The options, and any value of the starting request that is not among them."""
    strays = [text for text in given if _as_offered(text, options) not in options]
    if slot.pick in collections():
        return options | dict.fromkeys(strays, f"A {slot.pick} that has been deleted")
    return options | {text: f"{text or 'An empty cell'} (not in the file)" for text in strays}


def _as_offered(text: str, options: Options) -> str:
    """The option that a request means, as a request may differ from the file in case."""
    if text in options:
        return text
    return next((option for option in options if value_key(option) == value_key(text)), text)


def _read(shown: Field, sent: list[str], slot: Slot, *, typed: bool) -> None:
    if typed:
        lines = [line for text in sent for line in text.splitlines()]
        shown.texts = [line.strip() for line in lines if line.strip()]
    elif shown.widget == "checkbox":
        shown.texts = ["true" if sent else "false"]
    else:
        # Options are percent-encoded, because a browser would change the line breaks in them.
        chosen = [unquote(text) for text in sent if text or shown.widget == "checkboxes"]
        shown.texts = [text for text in chosen if text in shown.options]
        if gone := [text for text in chosen if text not in shown.options]:
            shown.lost = True
            what = f"That {slot.pick}" if slot.pick in collections() else quote_all(gone)
            what = "An earlier choice" if slot.pick in picks() else what
            shown.error = f"{what} can no longer be chosen, so check this answer."


def _to_texts(value: Any, slot: Slot, item: dict[str, Any]) -> list[str]:
    if value is ABSENT or value is None:
        return []
    values = value if isinstance(value, list) else [value]
    if item.get("type") in ("number", "integer"):
        return ["none" if each is None else _shown(each, slot) for each in values]
    return [each if isinstance(each, str) else as_text(each) for each in values]


def _shown(number: float, slot: Slot) -> str:
    scaled = (Decimal(repr(number)) * slot.scale).normalize()
    return f"{scaled:f}" if abs(scaled.adjusted()) < 16 else f"{scaled:e}"


def _to_value(text: str, slot: Slot, item: dict[str, Any]) -> Any:
    if item.get("type") == "boolean":
        return text == "true"
    if item.get("format") == "date":
        return _to_date(text)
    if item.get("type") not in ("number", "integer"):
        return text or None
    if text.lower() == "none" and {"type": "null"} in slot.schema.get("items", {}).get("anyOf", ()):
        return None
    plain = text.removesuffix("%" if slot.scale > 1 else "").strip().replace("−", "-")
    if not abs(as_number(plain)) <= 1e100 or len(plain.lower().partition("e")[2]) > 4:
        raise ValueError(f"{quote(text)} is not a number. Write it like 1250 or 0.5.")
    exact = Decimal(plain) / slot.scale
    whole = exact == exact.to_integral_value()
    if item["type"] == "integer" and not whole:
        raise ValueError(f"{quote(text)} is not a whole number.")
    number = int(exact) if whole and abs(exact) < 2**63 else float(exact)
    for key, words, wrong in (
        ("minimum", "at least", operator.lt),
        ("exclusiveMinimum", "more than", operator.le),
        ("maximum", "at most", operator.gt),
        ("exclusiveMaximum", "less than", operator.ge),
    ):
        if key in item and wrong(number, item[key]):
            bound = f"{_shown(item[key], slot)} {slot.words.unit}".strip().replace(" %", "%")
            raise ValueError(f"It must be {words} {bound}, and is {text}.")
    return number


def _to_date(text: str) -> str:
    if not (days := possible_days(text)):
        raise ValueError(f"{quote(text)} is not a date. Write it like 31 March 2025.")
    if len(days) > 1:
        raise ValueError(
            f"{quote(text)} could be {' or '.join(map(day, days))}. Write the one that you mean, "
            "with the month's name and the whole year."
        )
    return days[0].isoformat()
