"""Each constraint of a selection, beside how it was met."""

from app.features.selection.shared.schemas.constraints import ConstraintMet
from app.reports import words
from app.reports.parts import Cell, Table, tabulate


def table(constraints: list[ConstraintMet], caption: str = "") -> list[Table]:
    """Nothing where there are no constraints. Those that were missed come first."""
    if not constraints:
        return []
    listed = tabulate(
        "How each rule is met",
        sorted(constraints, key=lambda each: each.met),
        {
            "Rule": lambda each: called(each.name, each.subject),
            "Asked": _asked,
            "Reached": _reached,
            "Met": lambda each: Cell(words.yes_no(each.met), flagged=not each.met),
        },
        caption,
    )
    return [listed]


def sentence_case(text: str) -> str:
    return words.visible(text[:1].upper() + text[1:])


def called(name: str | None, subject: str) -> Cell:
    return Cell(words.name(name), sentence_case(subject)) if name else Cell(sentence_case(subject))


def _asked(each: ConstraintMet) -> str:
    low, high = (_amount(each, end) if end is not None else "" for end in (each.min, each.max))
    if low and high:
        return f"exactly {low}" if low == high else f"{low} to {high}"
    return f"at least {low}" if low else f"at most {high}"


def _reached(each: ConstraintMet) -> str:
    return " to ".join(dict.fromkeys(_amount(each, end) for end in (each.lowest, each.highest)))


def _amount(each: ConstraintMet, value: float) -> str:
    if each.constraint == "parity":
        return f"{words.number(100 * value)} point{'' if value == 0.01 else 's'}"
    return words.number(value, 8)
