"""A request's `utility` as a core utility."""

from itertools import accumulate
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
    Targets,
    Utility,
    WeightedSum,
)
from app.core.selection.utilities.dense_table import MAX_CANDIDATES
from app.core.types import Floats
from app.core.warnings import Code
from app.features.selection.shared.lookup import Lookup
from app.features.selection.shared.population import Population, distinct_columns, normalized
from app.features.selection.shared.predictions import predict_outcome, predict_outcomes
from app.features.selection.shared.schemas.utilities import (
    SMALLEST_OFFSET,
    AdditiveUtility,
    CoverageUtility,
    LogLinearUtility,
    PairwiseUtility,
    SumUtility,
    TableUtility,
    TargetsUtility,
    UtilitySpec,
    ValuedSet,
)
from app.inputs.assumptions import more_is_better
from app.services.context import Context

# Up to this many candidates, a table of every set is the quicker form of a list of some.
SMALL_TABLE = 12


def build_utility(spec: UtilitySpec, population: Population, context: Context) -> Utility:
    match spec:
        case TableUtility(values=list(values)):
            return _dense_table(values, population)
        case TableUtility():
            return _listed_sets(spec, population, context)
        case AdditiveUtility(outcome_model_id=str(model_id)):
            table = population.table("/utility/outcome_model_id")
            predicted, _ = predict_outcome(model_id, spec.outcome, table, context, "/utility")
            return Additive(predicted, cost=spec.cost)
        case AdditiveUtility():
            individual, name = _own_values(spec.value_column, population)
            return Additive(individual, cost=spec.cost, name=name)
        case PairwiseUtility():
            return _pairwise(spec, population)
        case LogLinearUtility(outcome_model_id=str(model_id)):
            return _predicted(spec, model_id, population, context)
        case LogLinearUtility():
            return _log_linear(spec, population)
        case CoverageUtility():
            return _coverage(spec, population)
        case TargetsUtility():
            return _targets(spec, population)
        case SumUtility():
            return _sum(spec, population, context)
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

    `predicted` is what `build_utility` made of the same `spec`. The parts of a sum take the
    columns in turn, and a part that reads none stays as it is.
    """
    specs, utilities = [spec], [predicted]
    if isinstance(spec, SumUtility):
        assert isinstance(predicted, WeightedSum)
        specs, utilities = [part.utility for part in spec.parts], list(predicted.utilities)
    needed = [
        (len(utility.parts()) or 1) if own.with_columns(columns) else 0
        for own, utility in zip(specs, utilities, strict=True)
    ]
    if not any(needed):
        detail = f"With `utility={spec.kind}` no column is valued, so none can have true results."
        raise InvalidInput(detail, pointer=pointer)
    if len(columns) != sum(needed):
        detail = f"{sum(needed)} columns are valued, and {len(columns)} true ones are given."
        raise InvalidInput(f"{detail} Give one for each, in the same order.", pointer=pointer)
    for k, first in enumerate(accumulate(needed[:-1], initial=0)):
        if needed[k] and (true_spec := specs[k].with_columns(columns[first : first + needed[k]])):
            try:
                utilities[k] = build_utility(true_spec, population, context)
            except InvalidInput as error:
                # The rest of `spec` was accepted for `predicted`, so the fault is in a column.
                position = (error.pointer or "").rpartition("/")[2]
                here = f"{pointer}/{first + (int(position) if position.isdigit() else 0)}"
                raise InvalidInput(error.detail, pointer=here, **error.members) from None
    if isinstance(predicted, WeightedSum):
        return _add_up(utilities, predicted.weights, predicted.names)
    return utilities[0]


def _log_linear(spec: LogLinearUtility, population: Population) -> LogLinear:
    pointer = "/utility/outcome_columns"
    table = population.table(pointer)
    names = distinct_columns(table, spec.outcome_columns or [], pointer)
    outcomes = np.empty((population.size, len(names)), order="F")
    for j, name in enumerate(names):
        here = f"{pointer}/{j}"
        outcomes[:, j] = values = table.numbers(name, here)
        if (negative := values < 0).any():
            table.refuse(name, negative, "is negative, and a strength is 0 or more", here)
        if spec.offset == 0 and (tiny := (values > 0) & (values < SMALLEST_OFFSET)).any():
            table.refuse(name, tiny, "is too close to 0 for an `offset` of 0", here)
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
    table = np.fromiter(values, np.float64, len(values))
    if population.rows is not None:
        # Bit k of a set's number is candidate k, and the last axis is bit 0.
        table = table.reshape([2] * size).transpose(size - 1 - population.rows[::-1]).ravel()
    return DenseTable(table)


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
    individual, name = _own_values(spec.value_column, population)
    sets = population.sets([pair.members for pair in spec.pairs], "/utility/pairs")
    pairs = sets.indices.astype(np.intp).reshape(-1, 2)
    values = np.array([pair.value for pair in spec.pairs], dtype=np.float64)
    return Pairwise(individual, pairs, values, cost=spec.cost, name=name)


def _coverage(spec: CoverageUtility, population: Population) -> Coverage:
    pointer = "/utility/skill_columns"
    names = distinct_columns(population.table(pointer), spec.skill_columns, pointer)
    skills = np.stack([population.shares(name, f"{pointer}/{k}") for k, name in enumerate(names)])
    weights = _weights(spec.weights, len(names), "skills")
    return Coverage(skills.T, weights, cost=spec.cost, names=names)


def _targets(spec: TargetsUtility, population: Population) -> Targets:
    lookup = Lookup(table := population.table("/utility/targets"))
    holders, names = np.zeros((len(spec.targets), population.size), dtype=np.bool_), []
    for t, target in enumerate(spec.targets):
        pointer = f"/utility/targets/{t}"
        if len(lookup.rows(target.column, [None], f"{pointer}/column")[0]):
            table.complete(target.column, f"{pointer}/column")
        rows, absent = lookup.rows(target.column, [target.value], f"{pointer}/value")
        if absent:
            population.require_known(target.column, absent, "the target", f"{pointer}/value")
            nobody = table.no_row_has(target.column, absent)
            table.warn(Code.ABSENT_VALUE, f"{nobody} So the target for it adds nothing.")
        holders[t, rows] = True
        names.append(f"{t + 1}. {target.column}: {target.value}")
    counts = np.array([target.count for target in spec.targets], dtype=np.intp)
    weights = np.array([target.weight for target in spec.targets], dtype=np.float64)
    return Targets(holders, counts, weights, cost=spec.cost, names=names)


def _sum(spec: SumUtility, population: Population, context: Context) -> WeightedSum:
    utilities = []
    for k, part in enumerate(spec.parts):
        try:
            utilities.append(build_utility(part.utility, population, context))
        except InvalidInput as error:
            pointer = f"/utility/parts/{k}{error.pointer or ''}"
            raise InvalidInput(error.detail, pointer=pointer, **error.members) from None
    names = [f"{k}. {part.utility.kind}" for k, part in enumerate(spec.parts, start=1)]
    weights = np.array([part.weight for part in spec.parts], dtype=np.float64)
    return _add_up(utilities, weights, names)


def _add_up(utilities: list[Utility], weights: Floats, names: list[str]) -> WeightedSum:
    for k, utility in enumerate(utilities):
        if isinstance(utility, LogLinear):
            utility.offset_pointer = f"/utility/parts/{k}/utility/offset"
    return WeightedSum(utilities, weights, names=names)


def _own_values(column: str | None, population: Population) -> tuple[Floats, str | None]:
    """A column of values and its name in the data, or zeros without one."""
    if column is None:
        return np.zeros(population.size), None
    pointer = "/utility/value_column"
    table = population.table(pointer)
    return more_is_better(table, column, pointer), table.column(column).name


def _weights(weights: list[float] | None, count: int, what: str) -> Floats:
    if weights is None:
        return np.ones(count)
    if len(weights) != count:
        detail = f"There are {len(weights)} weights for {count} {what}."
        raise InvalidInput(detail, pointer="/utility/weights")
    return np.array(weights, dtype=np.float64)
