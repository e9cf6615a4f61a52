"""A sheet of reviews in either layout, as one list of scores."""

from typing import NamedTuple

import numpy as np
import polars as pl

from app.core.errors import InvalidInput
from app.core.text import as_text, id_key, quote
from app.core.types import Floats, Ints
from app.core.warnings import Code
from app.features.selection.ratings.schemas import RatingsRequest
from app.features.selection.shared.population import distinct_columns
from app.inputs.features import optional_numbers
from app.tabular.column import InlineColumn
from app.tabular.groups import categorize
from app.tabular.names import candidates
from app.tabular.table import Table


class Reviews(NamedTuple):
    """Score k was given to `ids[candidates[k]]` by `names[reviewers[k]]`.

    Everything is sorted, so the order of the rows changes nothing. `owners` has the candidate of
    each row of the table, and `first_rows` a row for each candidate.
    """

    ids: list[str]
    names: list[str]
    candidates: Ints
    reviewers: Ints
    scores: Floats
    owners: Ints
    first_rows: Ints


def with_row_numbers(table: Table) -> tuple[Table, str]:
    """The table with a column of its rows' numbers, and that column's name."""
    name, numbers = "Row", table.row_numbers()
    while candidates(name, table.names):
        name += " number"
    column = InlineColumn(name, numbers.tolist())
    return Table(
        [name, *table.names],
        table.rows,
        lambda wanted: column if wanted == name else table.column(wanted),
        max_groups=table.max_groups,
        warn=table.warn,
        origin=numbers - 1,
    ), name


def read_reviews(request: RatingsRequest, table: Table) -> Reviews:
    _require_own_columns(request, table)
    read_ids = table.ids if request.score_columns else table.texts
    written = read_ids(id_column := request.id_column or "", "/id_column")
    keys = pl.Series(written if request.score_columns else map(id_key, written), dtype=pl.String)
    owners = keys.rank("dense").to_numpy().astype(np.intp) - 1
    first_rows = np.unique(owners, return_index=True)[1]
    if request.score_columns:
        rows, reviewers, names, scores = _by_column(request.score_columns, table)
    else:
        rows, reviewers, names, scores = _by_row(request, table, owners)
    unrated = first_rows[np.bincount(owners[rows], minlength=len(first_rows)) == 0]
    if len(unrated):
        reason = "has no score, so their merit is not known. Have them reviewed, or take them out"
        table.refuse(id_column, np.isin(np.arange(table.rows), unrated), reason, "/data")
    active, reviewers = np.unique(reviewers, return_inverse=True)
    order = np.lexsort((reviewers, owners[rows]))
    return Reviews(
        [written[row] for row in first_rows.tolist()],
        [names[k] for k in active.tolist()],
        owners[rows][order],
        reviewers[order],
        scores[order],
        owners,
        first_rows,
    )


def role_columns(request: RatingsRequest, table: Table) -> dict[str, str]:
    """The columns that make up the reviews, as the data spells them, by their fields' pointers."""
    named = {f"/{f}_column": getattr(request, f"{f}_column") for f in ("id", "reviewer", "score")}
    named |= {f"/score_columns/{k}": name for k, name in enumerate(request.score_columns or ())}
    return {at: table.column(name, at).name for at, name in named.items() if name is not None}


def _require_own_columns(request: RatingsRequest, table: Table) -> None:
    first: dict[str, str] = {}
    for pointer, name in role_columns(request, table).items():
        if first.setdefault(name, pointer) != pointer:
            raise InvalidInput(f"Column {quote(name)} is named twice.", pointer=pointer)


def _by_column(columns: list[str], table: Table) -> tuple[Ints, Ints, list[str], Floats]:
    names = distinct_columns(table, columns, "/score_columns")
    cells = np.array([_scores(table, n, f"/score_columns/{k}") for k, n in enumerate(names)])
    reviewers, rows = np.nonzero(~np.isnan(cells))
    return rows, reviewers, names, cells[reviewers, rows]


def _by_row(
    request: RatingsRequest, table: Table, owners: Ints
) -> tuple[Ints, Ints, list[str], Floats]:
    assert request.score_column is not None and request.reviewer_column is not None
    scores = _scores(table, request.score_column, "/score_column")
    rows, pointer = np.flatnonzero(~np.isnan(scores)), "/reviewer_column"
    if blank := table.rows - len(rows):
        table.warn(Code.DROPPED_ROWS, f"{blank:,} of {table.rows:,} rows have no score.")
    given = table.pick(rows)
    column = given.complete(request.reviewer_column, pointer)
    reviewers, names = categorize(column, most=table.rows, warn=table.warn, pointer=pointer)
    cells = owners[rows] * len(names) + reviewers
    _, first, cell = np.unique(cells, return_index=True, return_inverse=True)
    if (again := first[cell] != np.arange(len(rows))).any():
        earlier = int(first[cell[again.argmax()]])
        whom = given.column(request.id_column or "").text_at(earlier)
        reason = (
            f"has already scored {quote(whom)}, in row "
            f"{given.row_number(earlier)}. Keep the score that counts, or put in one row for their "
            "mean. If the rows are for several criteria or rounds, choose one with `where`"
        )
        given.refuse(request.reviewer_column, again, reason, pointer)
    return rows, reviewers, names, scores[rows]


def _scores(table: Table, name: str, pointer: str) -> Floats:
    column = table.column(name, pointer)
    text = np.isnan(column.parse()) & ~column.blank()
    if text.any() and not column.number_warning():
        reason = (
            "is not a number. Write each grade as a number, with more for better, and leave the "
            "cell empty where no score was given"
        )
        table.refuse(name, column.spread(text), reason, pointer)
    return optional_numbers(table, name, pointer)


def own_columns(request: RatingsRequest, table: Table, reviews: Reviews) -> list[pl.Series]:
    """Every other column that has one value for each candidate, with a row for each of them.

    Numbers lose their file's own marks, as the new table has no file to tell how to read them.
    """
    roles, found = set(role_columns(request, table).values()), []
    carried = {table.column(n).name: k for k, n in enumerate(request.carry_columns)}
    for name in table.names:
        if name in roles and name not in carried:
            continue
        column = table.column(name)
        plain = {text: as_text(number) for text, number in column.local_numbers().items()}
        values = pl.Series(name, [plain.get(v, v) or None for v in column.values], dtype=pl.String)
        cells = values if column.codes is None else values.gather(column.codes)
        own = cells.gather(reviews.first_rows)
        differs = cells.ne_missing(own.gather(reviews.owners)).to_numpy()
        if differs.any() and name in carried:
            reason = "is not what the candidate's first row has, so the column cannot be carried"
            table.refuse(name, differs, reason, f"/carry_columns/{carried[name]}")
        if not differs.any() and name not in roles:
            found.append(own)
    return found
