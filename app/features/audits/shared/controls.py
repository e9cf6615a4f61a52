"""The columns by which people are alike, or by which a subgroup is described."""

from collections.abc import Sequence

from app.core.audits.amounts import Tested
from app.core.audits.regression import Matrix, as_term, indicators
from app.core.errors import InvalidInput
from app.core.text import as_text, quote, quote_all
from app.core.types import Floats
from app.core.warnings import Code
from app.features.rates.measures import describe_estimates, number_or_none
from app.features.rates.schemas import AdjustedDifference, Band, Condition, Controls, Values
from app.inputs.levels import Levels
from app.inputs.predictors import Predictor, read_predictors
from app.inputs.schemas import RowsRequest
from app.tabular.table import Table

MOST_COEFFICIENTS = 1_000
"""Groups, numeric controls and categories together. Least squares takes the cube of this."""

POINTER = "/control_columns"
_AUDITED = ("prediction_column", "value_column")


def read_traits(
    request: RowsRequest, table: Table, names: Sequence[str], coded: Sequence[str], pointer: str
) -> list[Predictor]:
    audited = [table.column(n).name for f in _AUDITED if (n := getattr(request, f, None))]
    taken = dict.fromkeys(audited, "the column that is being audited")
    return read_predictors(table, names, coded, pointer, taken=taken)


def read_controls(request: RowsRequest, controls: Controls, table: Table) -> list[Predictor]:
    return read_traits(
        request, table, controls.control_columns, controls.categorical_columns, POINTER
    )


def describe_levels(column: Levels, levels: Sequence[int]) -> Condition:
    """The condition that a row has one of these levels: a run of bands, or some categories."""
    if levels[0] < (bands := len(column.bands)):
        return Band(
            column=column.name, min=column.bands[levels[0]][0], max=column.bands[levels[-1]][1]
        )
    return Values(column=column.name, values=[column.categories[k - bands] or None for k in levels])


def in_words(condition: Condition) -> str:
    if isinstance(condition, Band):
        low, high = as_text(condition.min), as_text(condition.max)
        return f"{quote(condition.column)} is {low if low == high else f'from {low} to {high}'}"
    values = ["missing" if value is None else quote(value) for value in condition.values]
    return f"{quote(condition.column)} is {' or '.join(values)}"


def as_terms(traits: list[Predictor], table: Table, groups: int) -> list[Matrix]:
    """For least squares: a numeric control is one term, and a category is one for each value."""
    terms = [
        indicators(table.categories(name, pointer).codes) if amounts is None else as_term(amounts)
        for name, pointer, amounts in traits
    ]
    if (width := groups + sum(term.shape[1] for term in terms)) > MOST_COEFFICIENTS:
        raise InvalidInput(
            f"The groups and the controls need {width:,} coefficients, and the limit is "
            f"{MOST_COEFFICIENTS:,}. Merge rare categories, or leave a control out.",
            pointer=POINTER,
        )
    return terms


def describe_adjusted(
    found: Tested,
    raw: Floats,
    names: Sequence[str],
    reference: int,
    controls: Controls,
    table: Table,
) -> list[AdjustedDifference | None]:
    """Each group's adjusted difference, with the refusal and the warnings that go with them."""
    differences = describe_estimates(
        found.intervals, "the controls alone tell this group from the reference"
    )
    others = [g for g in range(len(names)) if g != reference]
    lacking = [g for g in others if differences[g].value is None]
    if others and lacking == others:
        raise InvalidInput(
            f"The controls {quote_all(controls.control_columns)} separate the groups completely: "
            f"nobody in another group is like anybody in {names[reference]}. Leave out the control "
            "that stands in for the group.",
            pointer=POINTER,
        )
    if lacking:
        table.warn(
            Code.FEW_COMPARABLE,
            f"Nobody in {_some([names[g] for g in lacking])} is like anybody in "
            f"{names[reference]}, so there is no adjusted figure for them.",
        )
    value, margin = found.intervals.value, found.intervals.high - found.intervals.low
    # Two figures that are both next to nothing differ in sign by chance.
    turned = (value * raw < 0) & ~(abs(value - raw) < margin / 8)
    if reversed_ := [names[g] for g in others if turned[g]]:
        sure = (found.intervals.low > 0) | (found.intervals.high < 0)
        doubtful = [names[g] for g in others if turned[g] and not sure[g]]
        doubt = (
            f" For {_some(doubtful)} the adjusted difference is within chance, so the controls may "
            "only remove the raw one."
        )
        table.warn(
            Code.REVERSAL,
            f"For {_some(reversed_)}, the difference from {names[reference]} among people who are "
            f"alike in {quote_all(controls.control_columns)} points the other way from the raw "
            "difference. The groups are spread differently over those columns, and neither figure "
            f"alone tells the story.{doubt * bool(doubtful)}",
        )
    return [
        None if g == reference else AdjustedDifference(difference=each, p_value=number_or_none(p))
        for g, (each, p) in enumerate(zip(differences, found.p_value.tolist(), strict=True))
    ]


def _some(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" * (len(names) > most))
