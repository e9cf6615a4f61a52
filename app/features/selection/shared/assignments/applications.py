"""Reading who applies to what, and with which score, from either shape of data."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import orjson
import polars as pl

from app.core.errors import InvalidInput
from app.core.selection.assignment import NONE, Market
from app.core.selection.lot import lot_order
from app.core.text import quote, quote_all, value_key
from app.core.types import Floats, Ints
from app.features.selection.shared.assignments.reserves import Held, read_reserves
from app.features.selection.shared.assignments.schemas import AssignmentRequest
from app.features.selection.shared.population import (
    Population,
    distinct_columns,
    population_of,
    require_within_limit,
)
from app.features.selection.shared.predictions import predict_outcome
from app.inputs.assumptions import more_is_better
from app.services.context import Context
from app.tabular.column import Column
from app.tabular.table import Table

_LARGEST_COUNT = 10**9


@dataclass(frozen=True)
class Applications:
    """`rank` and `score` follow the market's applications, and `reserves` its reserved pools."""

    population: Population
    programs: list[str]
    reserves: list[Held]
    market: Market
    rank: Ints
    score: Floats
    sha256: str

    @cached_property
    def score_by_priority(self) -> Floats:
        return np.sort(self.score)

    def columns(self, held: Ints) -> tuple[pl.Series, pl.Series]:
        """Each person's program and its rank, as columns for `Records`."""
        at = pl.Series(held).replace(NONE, None)
        programs = pl.Series(self.programs).gather(pl.Series(self.market.applied_to).gather(at))
        return programs, pl.Series(self.rank).gather(at)


class _Choices(NamedTuple):
    """For each application, its row of the data, its program and its rank."""

    row: Ints
    program: Ints
    rank: Ints


def read_applications(request: AssignmentRequest, table: Table, context: Context) -> Applications:
    """`table` holds the request's data. Nothing that decides depends on the order of its rows."""
    with _within("programs"):
        programs, places = _programs(context.table(request.programs, "/programs"))
    population, person_of_row = _people(request, table, context)
    if request.choice_columns:
        choices = _from_columns(request.choice_columns, table, programs)
    else:
        choices = _from_rows(request, table, programs, person_of_row)
    row, program, rank = choices
    person = person_of_row[row]
    score = _scores(request, table, population, person_of_row, context)[row]
    reserves, pool = read_reserves(
        request.reserves, table, programs, places, row, program, person_of_row
    )
    lot = lot_order(population.ids, request.seed)
    ticket = np.argsort(lot)[person]
    order = np.lexsort((-ticket, score))
    priority = np.empty_like(order)
    priority[order] = np.arange(len(order))
    market = Market(
        people=population.size,
        person=person,
        pool=pool,
        priority=priority,
        program=np.array([*range(len(programs)), *(each.program for each in reserves)]),
        reserved=np.array([0] * len(programs) + [each.places for each in reserves]),
        places=places,
    )
    digest = hashlib.sha256(orjson.dumps([population.ids[i] for i in lot.tolist()]))
    for values in ticket, rank, pool, score + 0.0:
        digest.update(values[order].data)
    return Applications(population, programs, reserves, market, rank, score, digest.hexdigest())


@contextmanager
def _within(field: str) -> Iterator[None]:
    """An error in a second table says which one it is in."""
    try:
        yield
    except InvalidInput as error:
        detail = f"In `{field}`: {error.detail}"
        raise InvalidInput(detail, pointer=f"/{field}", **error.members) from None


def _programs(table: Table) -> tuple[list[str], Ints]:
    if table.rows > table.max_groups:
        raise InvalidInput(f"There are {table.rows:,}, and the limit is {table.max_groups:,}.")
    names = table.texts("program")
    keys = np.unique([value_key(name) for name in names], return_inverse=True)[1]
    _refuse_repeats(table, "program", keys, "is listed twice", None)
    return names, _whole_numbers(table, "places", 0, None)


def _whole_numbers(table: Table, name: str, least: int, pointer: str | None) -> Ints:
    numbers = table.numbers(name, pointer)
    if (wrong := (numbers < least) | (numbers > _LARGEST_COUNT) | (numbers % 1 > 0)).any():
        reason = f"is not a whole number from {least} to {_LARGEST_COUNT:,}"
        table.refuse(name, wrong, reason, pointer)
    return numbers.astype(np.intp)


def _refuse_repeats(table: Table, name: str, keys: Ints, reason: str, pointer: str | None) -> None:
    if (repeats := ~pl.Series(keys).is_first_distinct().to_numpy()).any():
        earlier = table.row_number(int((keys == keys[repeats.argmax()]).argmax()))
        table.refuse(name, repeats, f"{reason}, here and in row {earlier}", pointer)


def _first_rows(column: Column) -> Ints:
    """For each row, the first that has the same text."""
    texts = pl.Series(column.values, dtype=pl.String)
    rows = pl.DataFrame({"text": texts if column.codes is None else texts.gather(column.codes)})
    first = rows.with_row_index().select(pl.col("index").first().over("text"))
    return first.to_series().to_numpy().astype(np.intp)


def _people(request: AssignmentRequest, table: Table, context: Context) -> tuple[Population, Ints]:
    """The applicants in the order of their first rows, and whose each row is."""
    people, person_of_row = table, np.arange(table.rows)
    if request.program_column is not None and request.id_column is not None:
        first = _first_rows(table.complete(request.id_column, "/id_column"))
        for field in "group_columns", "carry_columns":
            for name in getattr(request, field):
                same = _first_rows(table.column(name, f"/{field}"))
                if (differs := same != same[first]).any():
                    row = table.row_number(first[differs.argmax()])
                    reason = f"is not what this applicant has in row {row}"
                    table.refuse(name, differs, reason, f"/{field}")
        is_first = first == person_of_row
        people, person_of_row = table.take(is_first), (np.cumsum(is_first) - 1)[first]
    require_within_limit(people.rows, context, "/data")
    columns = request.group_columns
    population = replace(
        population_of(people, request.id_column),
        groups=people.groups(columns, "/group_columns") if columns else None,
        carry_columns=request.carry_columns,
    )
    return population, person_of_row


def _find_programs(table: Table, name: str, programs: list[str], pointer: str) -> Ints:
    """Each row's program, or NONE for an empty cell."""
    column = table.column(name, pointer)
    found = column.spread(column.find(programs))
    if (unknown := (found == NONE) & ~table.missing(name)).any():
        reason = f"is not one of the programs, which are {quote_all(programs)}"
        table.refuse(name, unknown, reason, pointer)
    return found


def _from_rows(
    request: AssignmentRequest, table: Table, programs: list[str], person: Ints
) -> _Choices:
    names, ranks = request.program_column, request.rank_column
    assert names is not None and ranks is not None
    table.complete(names, "/program_column")
    program = _find_programs(table, names, programs, "/program_column")
    rank = _whole_numbers(table, ranks, 1, "/rank_column")
    if rank.min() > 1:
        detail = f"No row has 1 in column {quote(ranks)}, and that is the rank of a first choice."
        raise InvalidInput(detail, pointer="/rank_column")
    by_program, by_rank = person * len(programs) + program, person * rank.max() + rank
    _refuse_repeats(table, names, by_program, "is ranked twice by one applicant", "/program_column")
    _refuse_repeats(table, ranks, by_rank, "is one applicant's rank twice", "/rank_column")
    row = np.argsort(by_rank)
    return _Choices(row, program[row], rank[row])


def _from_columns(columns: list[str], table: Table, programs: list[str]) -> _Choices:
    names = distinct_columns(table, columns, "/choice_columns")
    chosen = np.empty((len(names), table.rows), dtype=np.intp)
    for k, name in enumerate(names):
        chosen[k] = _find_programs(table, name, programs, pointer := f"/choice_columns/{k}")
        same = (chosen[:k] == chosen[k]) & (chosen[k] != NONE)
        if (repeats := same.any(axis=0)).any():
            earlier = quote(names[same[:, repeats.argmax()].argmax()])
            table.refuse(name, repeats, f"is ranked twice, here and in column {earlier}", pointer)
    row, position = np.nonzero(chosen.T != NONE)
    if not len(row):
        raise InvalidInput("Nobody has chosen a program.", pointer="/choice_columns")
    return _Choices(row, chosen[position, row], position + 1)


def _scores(
    request: AssignmentRequest, table: Table, people: Population, person: Ints, context: Context
) -> Floats:
    """The score of each row of the data."""
    if request.score_column is not None:
        return more_is_better(table, request.score_column, "/score_column")
    if request.outcome_model_id is not None:
        return predict_outcome(request.outcome_model_id, request.outcome, table, context, "")[0]
    assert request.ratings is not None and request.id_column is not None
    with _within("ratings"):
        ratings = context.table(request.ratings, "/ratings")
        rows = np.array(list(map(population_of(ratings, request.id_column).find, people.ids)))
    if (unrated := rows == NONE).any():
        people.table("/data").refuse(request.id_column, unrated, "is not in `ratings`", "/ratings")
    with _within("ratings"):
        return ratings.pick(rows).numbers("merit")[person]
