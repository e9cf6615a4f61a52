"""Marking each value of a column as yes, no or leave out."""

from dataclasses import replace
from typing import Any

from app.core.text import as_text, quote_all, value_key, yes_no_key
from app.reports.wording import Wording
from app.web.controls import Posted, Slot, control
from app.web.fields import ABSENT, Field

Marks = dict[str, str]
"""Each value's mark."""

_MARKS = {"yes": "Yes", "no": "No", "leave_out": "Leave out"}
_TYPED = {
    "yes": "Values that mean yes",
    "no": "Values that mean no",
    "leave_out": "Values to leave out",
}
_MOST_CODES = 12
"""A column with more different numbers than this holds amounts."""


def mark_values(slot: Slot, given: dict[str, Any], posted: Posted) -> Field:
    """The group's `value` has the request's field for yes, and the one for the other values.

    `given` is the object that the form starts from. A value has no mark until it is given one,
    unless the column has only the usual spellings of yes and no.
    """
    yes_key = slot.pointer.rpartition("/")[2]
    other_key = f"other_{yes_key.removeprefix('positive_')}s"
    earlier = {key: given[key] for key in (yes_key, other_key) if key in given}
    group, (values, is_optional) = slot.field("group"), _values(slot)
    group.required = not is_optional
    if is_optional and not values and not earlier:
        return group
    start = _starting_marks(values, earlier.get(yes_key), earlier.get(other_key))
    if is_optional and not earlier:
        start = {}
    marks: Marks = {}
    for value in values:
        group.children.append(child := _mark(slot, value, start.get(value), posted))
        marks |= {value: child.texts[0]} if child.texts else {}
    if slot.words.later or not values:
        group.children.append(typed := _typed(slot, start, values, posted))
        lists = zip(_TYPED, typed.children, strict=True)
        pairs = [(value, mark) for mark, each in lists for value in each.texts]
        if twice := [value for value, mark in pairs if marks.setdefault(value, mark) != mark]:
            group.error = f"Give {quote_all(twice)} only one meaning."
    if is_optional:
        group.words = replace(slot.words, more=True)
        if not marks:
            return group
    if unmarked := [value for value in values if value not in marks]:
        group.error = f"Mark {quote_all(unmarked)} as yes, no or leave out."
    elif marks and marks == _plain(list(marks)):
        group.value = earlier if marks == start and earlier else ABSENT
    elif "yes" not in marks.values():
        group.error = "Say which value means yes."
    elif slot.words.later and "no" not in marks.values():
        group.error = "Say which value means no."
    elif marks == start and not slot.words.later:
        group.value = earlier
    else:
        yes = [value for value, mark in marks.items() if mark == "yes"]
        others = {value: mark for value, mark in marks.items() if mark != "yes"}
        group.value = {yes_key: yes[0] if len(yes) == 1 else yes, other_key: others}
    return group


def _values(slot: Slot) -> tuple[list[str], bool]:
    """The values to mark, and whether they may stay unmarked, as results that are numbers may."""

    def of(columns: list[str]) -> list[str]:
        return [value for value in slot.offered.values(columns) or () if value]

    columns = slot.columns_of()
    if slot.pick == "yes":
        return of(columns), False
    worded = [name for name in columns if slot.offered.holds_words(name)]
    if worded := [name for name in worded if not _plain(of([name]))]:
        return of(worded), False
    codes = of(columns)
    return codes if len(codes) <= _MOST_CODES else [], True


def _plain(values: list[str]) -> Marks:
    """The marks of values that can mean only yes or no, if all of them are such."""
    keys = {value: yes_no_key(value) for value in values}
    is_plain = all(isinstance(key, bool) for key in keys.values())
    return {value: "yes" if key else "no" for value, key in keys.items()} if is_plain else {}


def _starting_marks(values: list[str], yes: Any, others: Marks | None) -> Marks:
    """Those of the starting request, with each value spelled as in the file."""
    if yes is None:
        return _plain(values)
    said = dict.fromkeys(map(as_text, yes if isinstance(yes, list) else [yes]), "yes")
    said |= others or {}
    by_key = {yes_no_key(value): mark for value, mark in said.items()}
    marks = {value: by_key[yes_no_key(value)] for value in values if yes_no_key(value) in by_key}
    if others is None and len(values) == 2 and marks:
        marks = dict.fromkeys(values, "no") | marks
    present = set(map(yes_no_key, values))
    return marks | {value: mark for value, mark in said.items() if yes_no_key(value) not in present}


def mark_name(field: str, column: str, value: str) -> str:
    """A mark holds for the same column of another file, and not for another column."""
    return f"{field}/{column.encode().hex()}-{value_key(value).encode().hex()}"


def _mark(slot: Slot, value: str, start: str | None, posted: Posted) -> Field:
    own = Slot(
        name=mark_name(slot.name, slot.columns_of()[0], value),
        pointer=f"{slot.pointer}/mark",
        schema={"type": "string"},
        words=Wording(label=value, choices=_MARKS, ask=True),
        offered=slot.offered,
        initial=start or ABSENT,
    )
    return replace(control(own, posted), widget="marks")


def _typed(slot: Slot, start: Marks, values: list[str], posted: Posted) -> Field:
    """Values that the file does not show."""
    words = Wording(label="Values that this file lacks", more=True)
    if not values:
        words = Wording(label="", help="Type them as they will be written, such as 1 and 0.")
    group = Field(widget="group", name=f"{slot.name}/typed", pointer=slot.pointer, words=words)
    for mark, label in _TYPED.items():
        own = Slot(
            name=f"{slot.name}/{mark}",
            pointer=f"{slot.pointer}/{mark}",
            schema={"type": "array", "items": {"type": "string"}},
            words=Wording(label=label),
            offered=slot.offered,
            initial=[v for v, its in start.items() if its == mark and v not in values] or ABSENT,
        )
        group.children.append(control(own, posted))
    return group
