"""The constraints that a round or a draw inherits, as choices of what to drop."""

from contextlib import suppress
from functools import partial
from typing import Any

from app.core.errors import InvalidInput
from app.core.text import as_text, quote, quote_all
from app.features.selection.shared.schemas.constraints import Constraints, Limit, Range
from app.features.selection.shared.schemas.policies import OptimizedPolicy
from app.reports import words
from app.schemas.common import NumberRange, in_words
from app.services.context import Context
from app.web.sections import Section, Start


def _inherited(
    context: Context, start: Start, answers: dict[str, Any], *, replaceable: bool
) -> dict[Any, str]:
    """Where a request's own constraints replace inherited ones, those are not offered."""
    # Imported only now, since the service starts without the mathematics of selection.
    from app.features.selection.shared.inheritance import handed_on

    if not (job_id := answers.get("policy", {}).get("job_id")):
        return {}
    with suppress(InvalidInput):
        spec, _ = handed_on(OptimizedPolicy(kind="optimized", job_id=job_id), context)
        own = answers.get("constraints", {}) if replaceable else {}
        replaced = {"quotas" if name == "quota_table" else name for name in own} - {"exclude"}
        replaced |= {f"exclude/{id_}" for id_ in own.get("exclude", ())}
        return {
            path: text
            for path, text in _in_words(spec).items()
            if not replaced & {path, path.partition("/")[0]}
        }
    return {}


def _in_words(spec: Constraints) -> dict[str, str]:
    found = {}
    if spec.size:
        found["size"] = f"Number of places: {_bounds(spec.size)}"
    if spec.parity is not None:
        found["parity"] = f"Gap between groups: at most {words.number(100 * spec.parity)} points"
    if spec.budget:
        found["budget"] = f"Budget of {quote(spec.budget.column)}: {as_text(spec.budget.max)}"
    for k, quota in enumerate(spec.quotas):
        whose = in_words(quota.column, [quota.value])
        found[f"quotas/{k}"] = f"{quota.name or 'Quota'}: {_bounds(quota)} whose {whose}"
    for k, limit in enumerate(spec.limits):
        text = f"{limit.name or 'Limit'}: {_bounds(limit)} "
        text += f"of {quote(limit.sum)}" if limit.sum else "selected"
        text += "".join(f", where {in_words(*each)}" for each in (limit.where or {}).items())
        text += f", for each {quote_all(limit.each_columns())}" if limit.each else ""
        found[f"limits/{k}"] = text
    found |= {f"include/{id_}": f"{quote(id_)} must be selected" for id_ in spec.include}
    return found | {f"exclude/{id_}": f"{quote(id_)} must not be selected" for id_ in spec.exclude}


def _bounds(bounded: Range | Limit) -> str:
    return str(NumberRange.model_construct(min=bounded.min, max=bounded.max))


SECTION = Section(
    picks={
        "inherited": partial(_inherited, replaceable=False),
        "not_replaced": partial(_inherited, replaceable=True),
    }
)
