"""A form as a tree of fields, and the place in it where each error belongs."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from app.reports.wording import Wording, in_form_words, mentioned
from app.web.choices import Options

ABSENT: Any = object()
"""The value of a field that the request leaves out. None is JSON's null."""

Widget = Literal[
    "group", "rows", "select", "radios", "marks", "checkboxes", "checkbox", "text", "lines", "kept"
]


@dataclass(kw_only=True)
class Field:
    """One control, or a group of them, with what was entered and the request's value for it.

    `name` is the control's name in the form, and `pointer` is its place in the request. They differ
    in lists, where a row keeps its name when an earlier one is removed.
    """

    widget: Widget
    name: str
    pointer: str
    words: Wording
    value: Any = ABSENT
    required: bool = False
    texts: list[str] = field(default_factory=list)
    suggested: list[str] = field(default_factory=list)
    options: Options = field(default_factory=dict)
    children: list["Field"] = field(default_factory=list)
    numeric: bool = False
    can_add: bool = False
    can_remove: bool = False
    error: str = ""
    lost: bool = False
    """Its answer is no longer among the choices."""

    def walk(self) -> Iterator["Field"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def errors(self) -> list["Field"]:
        return [each for each in self.walk() if each.error]

    @property
    def id(self) -> str:
        return f"{self.widget}{self.name.replace('/', '-')}"

    @property
    def shape(self) -> str:
        """Changes where the browser must replace the control, and cannot keep the one it shows."""
        shown = self.options, self.suggested, self.words, [each.name for each in self.children]
        return hashlib.sha256(repr(shown).encode()).hexdigest()[:12]

    @property
    def in_use(self) -> bool:
        """Whether folding it away would hide an answer or an error."""
        return any(each.value is not ABSENT or each.error for each in self.walk())

    @property
    def is_idle(self) -> bool:
        """Whether it has nothing to tick or fill in, and need not be answered."""
        is_empty = self.widget in ("checkboxes", "group") and not (self.options or self.children)
        return is_empty and not self.required

    def clear_errors(self, *, keep_lost: bool = False) -> None:
        for each in self.walk():
            each.error = each.error if keep_lost and each.lost else ""

    def place_problem(self, problem: dict[str, Any], scopes: Sequence[str]) -> None:
        """Put each of a problem's errors beside the field that it points at or first mentions."""
        for error in problem.get("errors") or [{"pointer": "", "detail": problem["detail"]}]:
            pointer, detail = f"{error['pointer']}/", error["detail"]
            around = [each for each in self.walk() if pointer.startswith(f"{each.pointer}/")]
            nearest = max(around, key=lambda each: len(each.pointer))
            inside = {each.pointer.rpartition("/")[2]: each for each in nearest.children}
            at = next((inside[word] for word in mentioned(detail) if word in inside), nearest)
            at.error = f"{at.error} {in_form_words(detail, scopes)}".strip()
