"""What an `infeasible` problem offers: the smallest change of bounds that would work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from app.core.errors import Infeasible
from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.loosening import Change, loosen
from app.core.text import first_few
from app.core.types import Floats
from app.features.selection.shared.schemas import constraints as schemas

_MOST_DESCRIBED = 6
_SMALLEST, _ONE = "The smallest change that works is to", "One change that works is to"


@contextmanager
def offering_relaxation(
    constraints: Constraints,
    spec: schemas.Constraints,
    *,
    whole: bool,
    keep_parity: bool = False,
    misses: Callable[[Constraints], Floats | None] = lambda _: None,
) -> Iterator[None]:
    """Adds `relaxation` and `amendment` to an Infeasible that is raised inside.

    `constraints` were built from `spec`, and the options are `loosen`'s.
    """
    try:
        yield
    except Infeasible as error:
        found = loosen(constraints, whole=whole, keep_parity=keep_parity, misses=misses)
        offer: dict[str, Any] = {"relaxation": None}
        advice = "No change to the figures that may be changed was found to work."
        if found and found.changes:
            changes = [_described(change, constraints) for change in found.changes]
            amendment = {"constraints": _amended(spec, found.changes)}
            offer = {"relaxation": changes, "amendment": amendment}
            steps = first_few(map(_for_both, changes), _MOST_DESCRIBED, "; ", of=len(changes))
            advice = f"{_SMALLEST if found.smallest else _ONE} {steps}."
        detail = f"{error.detail} {advice}"
        raise Infeasible(detail, pointer=error.pointer, **error.members | offer) from None


def without_advice(detail: str) -> str:
    """A problem's detail, for a page that shows its `relaxation` by itself."""
    return detail.partition(f" {_SMALLEST}")[0].partition(f" {_ONE}")[0]


def in_words(change: dict[str, Any]) -> str:
    """One entry of `relaxation`, as something to do, in the unit that a form takes."""
    move = "lower the minimum" if change["bound"] == "min" else "raise the maximum"
    subject = change["subject"]
    what = subject.removeprefix("the ") if subject.startswith("the ") else f"of {subject}"
    scale, unit = (100, " points") if _is_parity(change) else (1, "")
    before, after = (f"{scale * change[end]:.15g}" for end in ("from", "to"))
    return f"{move} {what} from {before} to {after}{unit}"


def _for_both(change: dict[str, Any]) -> str:
    """Programs read the problem too, and their requests take parity as a share."""
    return in_words(change) + f" (a share of {change['to']:.12g})" * _is_parity(change)


def _is_parity(change: dict[str, Any]) -> bool:
    return bool(change["constraint"] == "parity")


def _described(change: Change, constraints: Constraints) -> dict[str, Any]:
    name, bound, before, after = change
    limit = next((limit for limit in constraints.limits if limit.name == name), None)
    subject = limit.called() if limit else schemas.PARITY_SUBJECT
    return {"constraint": name, "subject": subject, "bound": bound, "from": before, "to": after}


def _amended(spec: schemas.Constraints, changes: list[Change]) -> dict[str, Any]:
    amended = spec.model_dump(exclude_unset=True, exclude={"quota_table"})
    for name, bound, _, after in changes:
        field, _, position = name.partition("/")
        if field == "parity":
            amended[field] = after
        elif position:
            amended[field][int(position)][bound] = after
        else:
            # A waiting list may have assumed a size that its request does not give.
            amended[field] = (amended.get(field) or {}) | {bound: after}
    return amended
