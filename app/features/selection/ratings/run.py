"""Ratings: each candidate's merit, from the scores of reviewers who differ in harshness."""

import numpy as np
import polars as pl
from scipy import special

from app.core.errors import InvalidInput
from app.core.selection.ratings import model
from app.core.selection.ratings.line import cut_line, review_values
from app.core.text import first_few, quote, quote_all
from app.core.types import Floats, Ints, stage
from app.core.warnings import Code
from app.features.selection.ratings.reviews import (
    Reviews,
    own_columns,
    read_reviews,
    with_row_numbers,
)
from app.features.selection.ratings.schemas import (
    MERIT,
    MERIT_ERROR,
    Deviations,
    RatedCandidate,
    RatedReviewer,
    RatingsRequest,
    RatingsResult,
)
from app.schemas.common import MAX_NAME
from app.schemas.records import Records
from app.services.context import Context
from app.services.datasets import save_dataset

_Z = float(special.ndtri(0.975))


def run(request: RatingsRequest, context: Context) -> RatingsResult:
    table = context.table(request.data)
    if (id_column := request.id_column) is None:
        table, id_column = with_row_numbers(table)
        request = request.model_copy(update={"id_column": id_column})
    reviews = read_reviews(request, table)
    _require_enough(reviews, request.places)
    others = own_columns(request, table, reviews)
    who, by, scores = reviews.candidates, reviews.reviewers, reviews.scores
    fit = model.fit_ratings(who, by, scores, stage(context.progress, 0.05, 0.95))
    # Rounding errors must not decide between people whose reviews are alike.
    digits = 8 - int(np.ceil(np.log10(np.ptp(scores))))
    merit, error = fit.merit.round(digits), fit.relative_error.round(digits)
    line = None if request.places is None else cut_line(merit, request.places)
    standing = value = None
    if line is not None:
        sides = [merit - _Z * error > line, merit + _Z * error < line]
        standing = np.select(sides, ["above", "below"], "close").tolist()
        value = review_values(merit, fit.relative_error, fit.noise_deviation, line)
    candidates = Records(
        RatedCandidate,
        id=reviews.ids,
        carried=table.pick(reviews.first_rows).carried(request.carry_columns),
        reviews=np.bincount(who),
        mean=_means(who, scores),
        merit=_estimates(merit, fit.merit_error),
        merit_error=error,
        reviewer_effect=_means(who, fit.effect[by]),
        standing=standing,
        review_value=value,
    )
    reviewers = Records(
        RatedReviewer,
        id=reviews.names,
        reviews=np.bincount(by),
        mean=_means(by, scores),
        effect=_estimates(fit.effect, fit.effect_error),
        panel=_panels(reviews, context),
    )
    candidates.frame = candidates.frame[np.argsort(-merit, kind="stable")]
    reviewers.frame = reviewers.frame[np.argsort(fit.effect, kind="stable")]
    ids = pl.Series(table.column(id_column).name, reviews.ids)
    merits = _table_of_merits([ids, *others], merit, error)
    source = request.name or (request.data.dataset_id and context.source(request.data).name)
    return RatingsResult(
        dataset_id=save_dataset(context, merits, f"Merits from {source or 'reviews'}"[:MAX_NAME]),
        id_column=merits.columns[0],
        places=request.places,
        line=line,
        deviations=Deviations(
            candidates=fit.candidate_deviation,
            reviewers=fit.reviewer_deviation,
            noise=fit.noise_deviation,
        ),
        candidates=candidates,
        reviewers=reviewers,
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _require_enough(reviews: Reviews, places: int | None) -> None:
    count, names, scores = len(reviews.ids), len(reviews.names), reviews.scores
    size = f"There are {len(scores):,} scores of {count:,} candidates by {names:,} reviewers."
    problem = None
    if count < 2:
        problem = "There is only one candidate, so there is nobody to compare them with."
    elif len(scores) - count < model.LEAST_REPEATS:
        problem = (
            f"{size} Merit can be told from chance only where candidates are scored more than "
            f"once, so this needs at least {count + model.LEAST_REPEATS:,} scores."
        )
    elif np.ptp(scores) < 1e-100:
        problem = "All the scores are the same, so they tell nobody apart."
    elif min(count, names) > model.MOST_LEVELS:
        problem = f"{size} Either the candidates or the reviewers must be {model.MOST_LEVELS:,} "
        problem += "or fewer."
    elif (pairs := model.pairs(reviews.candidates, reviews.reviewers)) > model.MOST_PAIRS:
        problem = f"{size} They form {pairs:,} pairs, and the limit is {model.MOST_PAIRS:,}."
    if problem:
        raise InvalidInput(problem, pointer="/data")
    if places is not None and places >= count:
        detail = f"{places:,} places leave none of the {count:,} candidates out. Give fewer."
        raise InvalidInput(detail, pointer="/places")


def _means(codes: Ints, values: Floats) -> Floats:
    return np.asarray(np.bincount(codes, values) / np.bincount(codes))


def _estimates(values: Floats, errors: Floats) -> pl.Series:
    ends = {"value": values, "low": values - _Z * errors, "high": values + _Z * errors}
    return pl.DataFrame(ends).with_columns(reason=None).to_struct()


def _panels(reviews: Reviews, context: Context) -> Ints:
    codes = model.reviewer_sets(reviews.candidates, reviews.reviewers)
    if (count := int(codes.max()) + 1) > 1:
        members = (np.flatnonzero(codes == panel).tolist() for panel in range(count))
        panels = (quote_all([reviews.names[k] for k in each], 3) for each in members)
        context.warn(
            Code.SEPARATE_REVIEWERS,
            f"The reviewers form {count:,} panels that share no candidate: "
            f"{first_few(panels, 4, '; ', of=count)}. Have each panel score a few of another's "
            "candidates, or give each its own places.",
        )
    return codes + 1


def _table_of_merits(columns: list[pl.Series], merit: Floats, error: Floats) -> pl.DataFrame:
    """The ids come first. A column that has the name of a new one is marked as the original."""
    frame = pl.DataFrame(columns)
    for name in frame.columns:
        if name.casefold() in (MERIT, MERIT_ERROR):
            if (other := f"{name} (original)") in frame.columns:
                raise InvalidInput(f"Rename the column {quote(name)}.", pointer="/data")
            frame = frame.rename({name: other})
    return frame.insert_column(1, pl.Series(MERIT, merit)).insert_column(
        2, pl.Series(MERIT_ERROR, error)
    )
