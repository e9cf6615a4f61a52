"""Where two results differ by more than another processor would explain."""

import json
import math
from collections.abc import Iterator
from typing import Any

RELATIVE, ABSOLUTE = 1e-6, 1e-9
"""Two fractional numbers agree within either. Whole numbers and texts must be the same."""

_MOST_SHOWN = 120
_ABSENT = object()
_LEADING = ("finding", "verdict")


def differences(stored: Any, fresh: Any, at: str = "", *, older: bool = False) -> Iterator[str]:
    """A sentence for each. A result of an `older` version may lack fields that came later."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        # The finding and the verdict come first, as only the first few differences are shown.
        names = [n for n in stored | fresh if n in stored or not older or _is_verdict(n, fresh)]
        for name in sorted(names, key=lambda name: name not in _LEADING):
            pair = stored.get(name, _ABSENT), fresh.get(name, _ABSENT)
            yield from differences(*pair, f"{at}/{name}", older=older)
    elif isinstance(stored, list) and isinstance(fresh, list):
        if len(stored) != len(fresh):
            yield f"{at} has {len(stored):,} entries in the bundle, and {len(fresh):,} now."
        for position, pair in enumerate(zip(stored, fresh, strict=False)):
            yield from differences(*pair, f"{at}/{position}", older=older)
    elif not _agree(stored, fresh):
        if isinstance(stored, str) and isinstance(fresh, str):
            stored, fresh = from_first_difference(stored, fresh)
        yield f"{at} is {_brief(stored)} in the bundle, and {_brief(fresh)} now."


def _is_verdict(name: str, result: dict[str, Any]) -> bool:
    """Every version that took limits gave one, so its absence is never excused."""
    return name == "verdict" and result[name] is not None


def from_first_difference(one: str, other: str) -> tuple[str, str]:
    """Both texts, or of long ones the part where they begin to differ."""
    unlike = (k for k, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    start = max(next(unlike, min(len(one), len(other))) - _MOST_SHOWN // 2, 0)
    return _excerpt(one, start), _excerpt(other, start)


def _excerpt(text: str, start: int) -> str:
    end = start + _MOST_SHOWN
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (len(text) > end)}"


def _agree(stored: Any, fresh: Any) -> bool:
    types = {type(stored), type(fresh)}
    if float in types and types <= {int, float}:
        return math.isclose(stored, fresh, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
    return len(types) == 1 and stored == fresh


def _brief(value: Any) -> str:
    if value is _ABSENT:
        return "absent"
    text = json.dumps(value, ensure_ascii=False)
    return text if isinstance(value, str) else _excerpt(text, 0)
