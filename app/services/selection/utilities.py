"""A request's `utility` as a core utility."""

from typing import assert_never

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.utilities import (
    Additive,
    Coverage,
    DenseTable,
    LogLinear,
    Pairwise,
    SparseTable,
    Utility,
)
from app.core.selection.utilities.dense_table import MAX_CANDIDATES
from app.core.types import Floats
from app.schemas.selection.utilities import (
    SMALLEST_OFFSET,
    AdditiveUtility,
    CoverageUtility,
    LogLinearUtility,
    PairwiseUtility,
    TableUtility,
    UtilitySpec,
    ValuedSet,
)
from app.services.context import Context
from app.services.selection.outcome_models import predict_outcomes
from app.services.selection.population import Population, distinct_columns, normalized

# Up to this many candidates, a table of every set is the quicker form of a list of some.
SMALL_TABLE = 12


def build_utility(spec: UtilitySpec, population: Population, context: Context) -> Utility:
    match spec:
        case TableUtility(values=list(values)):
            return _dense_table(values, population)
        case TableUtility():
            return _listed_sets(spec, population, context)
        case AdditiveUtility():
            individual = population.numbers(spec.value_column, "/utility/value_column")
            return Additive(individual, cost=spec.cost)
        case PairwiseUtility():
            return _pairwise(spec, population)
        case LogLinearUtility(outcome_model_id=str(model_id)):
            return _predicted(spec, model_id, population, context)
        case LogLinearUtility():
            return _log_linear(spec, population)
        case CoverageUtility():
            return _coverage(spec, population)
    assert_never(spec)


def build_true_utility(
    spec: UtilitySpec,
    predicted: Utility,
    columns: list[str],
    population: Population,
    context: Context,
    pointer: str,
) -> Utility:
    """The utility of `spec`, reading the `columns` listed at `pointer` in the place of its own.

    `predicted` is what `build_utility` made of the same `spec`.
    """
    if (true_spec := spec.with_columns(columns)) is None:
        detail = f"A {spec.kind} reads no columns, so it has no true outcomes."
        raise InvalidInput(detail, pointer=pointer)
    if len(columns) != (needed := len(predicted.parts()) or 1):
        detail = f"The utility reads {needed} columns, and {len(columns)} true ones are given."
        raise InvalidInput(f"{detail} Give one for each, in its order.", pointer=pointer)
    try:
        return build_utility(true_spec, population, context)
    except InvalidInput as error:
        # The rest of `spec` was accepted for `predicted`, so the fault is in one of the columns.
        position = (error.pointer or "").rpartition("/")[2]
        here = f"{pointer}/{position if position.isdigit() else 0}"
        raise InvalidInput(error.detail, pointer=here, **error.members) from None


def _log_linear(spec: LogLinearUtility, population: Population) -> LogLinear:
    pointer = "/utility/outcome_columns"
    table = population.table(pointer)
    names = distinct_columns(table, spec.outcome_columns or [], pointer)
    outcomes = np.empty((population.size, len(names)), order="F")
    for j, name in enumerate(names):
        here = f"{pointer}/{j}"
        outcomes[:, j] = values = table.numbers(name, here)
        if (negative := values < 0).any():
            table.refuse(name, negative, "is negative, and log_linear needs 0 or more", here)
        if spec.offset == 0 and (tiny := (values > 0) & (values < SMALLEST_OFFSET)).any():
            table.refuse(name, tiny, f"is below {SMALLEST_OFFSET:g}, too small for offset 0", here)
    weights = _weights(spec.weights, len(names), "outcomes")
    return LogLinear(outcomes, weights, offset=spec.offset, cost=spec.cost, names=names)


def _predicted(
    spec: LogLinearUtility, model_id: str, population: Population, context: Context
) -> LogLinear:
    pointer = "/utility/outcome_model_id"
    predicted = predict_outcomes(model_id, population.table(pointer), context, pointer)
    return LogLinear(
        predicted.values,
        _weights(spec.weights, len(predicted.names), "outcomes in the model"),
        offset=spec.offset,
        cost=spec.cost,
        residuals=predicted.residuals,
        names=predicted.names,
    )


def _dense_table(values: list[float], population: Population) -> DenseTable:
    size = population.size
    if size > MAX_CANDIDATES:
        detail = f"`values` serves up to {MAX_CANDIDATES} candidates, not {size:,}. Use `sets`."
        raise InvalidInput(detail, pointer="/utility/values")
    if len(values) != 2**size:
        detail = f"{size} candidates need {2**size:,} values, and there are {len(values):,}."
        raise InvalidInput(detail, pointer="/utility/values")
    return DenseTable(np.fromiter(values, np.float64, len(values)))


def _listed_sets(spec: TableUtility, population: Population, context: Context) -> Utility:
    listed = spec.sets or []
    sets = population.sets([entry.members for entry in listed], "/utility/sets")
    values = np.array([_worth(entry, k, context) for k, entry in enumerate(listed)], np.float64)
    if population.size > SMALL_TABLE:
        return SparseTable(sets, values, default=spec.default)
    table = np.full(2**population.size, spec.default, dtype=np.float64)
    table[np.asarray(sets @ 2.0 ** np.arange(population.size), dtype=np.intp)] = values
    return DenseTable(table)


def _worth(entry: ValuedSet, position: int, context: Context) -> float:
    if entry.value is not None:
        return entry.value
    outcomes = entry.outcomes or []
    pointer = f"/utility/sets/{position}/outcomes"
    chances = normalized([outcome.probability for outcome in outcomes], context, pointer)
    return float(chances @ [outcome.value for outcome in outcomes])


def _pairwise(spec: PairwiseUtility, population: Population) -> Pairwise:
    individual = np.zeros(population.size)
    if spec.value_column is not None:
        individual = population.numbers(spec.value_column, "/utility/value_column")
    sets = population.sets([pair.members for pair in spec.pairs], "/utility/pairs")
    pairs = sets.indices.astype(np.intp).reshape(-1, 2)
    values = np.array([pair.value for pair in spec.pairs], dtype=np.float64)
    return Pairwise(individual, pairs, values, cost=spec.cost)


def _coverage(spec: CoverageUtility, population: Population) -> Coverage:
    pointer = "/utility/skill_columns"
    names = distinct_columns(population.table(pointer), spec.skill_columns, pointer)
    skills = np.stack([population.shares(name, f"{pointer}/{k}") for k, name in enumerate(names)])
    weights = _weights(spec.weights, len(names), "skills")
    return Coverage(skills.T, weights, cost=spec.cost, names=names)


def _weights(weights: list[float] | None, count: int, what: str) -> Floats:
    if weights is None:
        return np.ones(count)
    if len(weights) != count:
        detail = f"There are {len(weights)} weights for {count} {what}."
        raise InvalidInput(detail, pointer="/utility/weights")
    return np.array(weights, dtype=np.float64)
