"""A request's `policy` as a core policy."""

from typing import Any, assert_never

import numpy as np
import orjson
from numpy.typing import NDArray
from scipy.special import expit

from app.core.errors import InvalidInput
from app.core.selection.lot import lot_order
from app.core.selection.policies import (
    Distribution,
    Egalitarian,
    Independent,
    Mixture,
    Policy,
    top_ranked,
)
from app.core.selection.public_draw import TicketList
from app.core.text import quote_all
from app.core.types import Bools, Floats
from app.core.warnings import Code
from app.features.selection.shared.population import Population, normalized
from app.features.selection.shared.schemas.policies import (
    DistributionPolicy,
    EgalitarianPolicy,
    LikelySet,
    LinearPolicy,
    OptimizedPolicy,
    PolicySpec,
    RankingPolicy,
    SetPolicy,
    SoftmaxPolicy,
    ThresholdPolicy,
)
from app.features.selection.shared.ties import tie_message
from app.inputs.assumptions import more_is_better
from app.schemas.common import Data
from app.services.context import Context, EarlierJob
from app.tabular.column import Column
from app.tabular.yes_no import Coding, read_yes_no

OFFERING = ("draw", "waiting_list")
"""The kinds of job whose policy is the set that they selected."""


def build_policy(
    spec: PolicySpec, population: Population, context: Context, pointer: str = "/policy"
) -> Policy:
    match spec:
        case SetPolicy():
            return Independent(_members(spec, population, pointer).astype(np.float64))
        case RankingPolicy():
            return Independent(rank(spec, population, context, pointer)[0].astype(np.float64))
        case LinearPolicy():
            return Independent(_linear(spec, population, pointer))
        case SoftmaxPolicy():
            theta = population.per_candidate(spec.theta, f"{pointer}/theta")
            return Independent(expit(spec.beta * theta))
        case ThresholdPolicy():
            return Independent(_threshold(spec, population, f"{pointer}/coefficients"))
        case DistributionPolicy():
            return _distribution(spec, population, context, f"{pointer}/sets")
        case EgalitarianPolicy():
            return Egalitarian()
        case OptimizedPolicy():
            return _optimized(spec, population, context, f"{pointer}/job_id")
    assert_never(spec)


def policy_job(job_id: str, context: Context, pointer: str = "/policy/job_id") -> EarlierJob:
    return context.job(job_id, ("optimization", "lottery", *OFFERING, "assignment"), pointer)


def assigns_programs(job: EarlierJob) -> bool:
    return job.kind == "assignment" or bool(job.result.get("assignment"))


def earlier_job(
    spec: OptimizedPolicy, context: Context, pointer: str = "/policy/job_id"
) -> EarlierJob:
    """The policy's job, which must have chosen one set or the chances of one."""
    if assigns_programs(job := policy_job(spec.job_id, context, pointer)):
        raise InvalidInput(
            "The earlier job assigned applicants to programs. Only a waiting list, an explanation "
            "and letters can go on from that.",
            pointer=pointer,
        )
    return job


def as_listed(spec: PolicySpec, context: Context) -> DistributionPolicy | None:
    """The sets of a distribution or of a lottery job, as they were written. None for the rest."""
    if not isinstance(spec, OptimizedPolicy):
        return spec if isinstance(spec, DistributionPolicy) else None
    stored = earlier_job(spec, context).result.get("policy")
    if stored is None or stored["kind"] != "distribution":
        return None
    sets = [LikelySet.model_construct(**entry) for entry in stored["sets"]]
    return DistributionPolicy.model_construct(kind="distribution", sets=sets)


def ticket_list(spec: DistributionPolicy) -> TicketList:
    return TicketList([s.members for s in spec.sets], [s.probability for s in spec.sets])


def _members(spec: SetPolicy, population: Population, pointer: str) -> Bools:
    if spec.column is None:
        return population.mask(spec.members or [], f"{pointer}/members")
    pointer = f"{pointer}/column"
    advice = "For chances, run it with `policy=linear`, and for scores with `policy=ranking`."
    return read_yes_no(population.table(pointer), spec.column, pointer, Coding(), advice=advice)[0]


def rank(
    spec: RankingPolicy, population: Population, context: Context, pointer: str
) -> tuple[Bools, list[str]]:
    """Those selected, and the ids of all among whom the lot decided."""
    if spec.size > population.size:
        detail = f"There are {spec.size:,} places, and only {population.size:,} candidates."
        raise InvalidInput(detail, pointer=f"{pointer}/size")
    scores = more_is_better(population.table(at := f"{pointer}/column"), spec.column, at)
    chosen, tied = top_ranked(
        scores, spec.size, lambda level: lot_order([population.ids[i] for i in level], context.seed)
    )
    names = [population.ids[position] for position in tied.tolist()]
    if names:
        context.warn(Code.TIE, tie_message(names, population))
    return chosen, names


def _linear(spec: LinearPolicy, population: Population, pointer: str) -> Floats:
    if spec.column is not None:
        return population.shares(spec.column, f"{pointer}/column")
    if isinstance(spec.probabilities, list):
        return population.per_candidate(spec.probabilities, f"{pointer}/probabilities")
    return np.full(population.size, spec.probabilities, dtype=np.float64)


def _threshold(spec: ThresholdPolicy, population: Population, pointer: str) -> Floats:
    log_odds = np.full(population.size, spec.intercept, dtype=np.float64)
    for column, coefficient in spec.coefficients.items():
        log_odds += coefficient * population.numbers(column, pointer)
    return expit(log_odds)


def _distribution(
    spec: DistributionPolicy, population: Population, context: Context, pointer: str
) -> Distribution:
    sets = population.sets([entry.members for entry in spec.sets], pointer)
    chances = normalized([entry.probability for entry in spec.sets], context, pointer)
    possible = np.flatnonzero(chances)
    return Distribution(sets[possible], chances[possible])


def _optimized(
    spec: OptimizedPolicy, population: Population, context: Context, pointer: str
) -> Mixture:
    """The earlier job's policy, matched to this population by id."""
    job = earlier_job(spec, context, pointer)
    if job.kind in OFFERING:
        selected = by_candidate(spec, "selected", population, context, pointer)
        return Independent(selected.astype(np.float64))
    if job.result["policy"]["kind"] == "threshold":
        if _mismatch(_found(job, population), job, population, context, pointer):
            context.warn(
                Code.OTHER_POPULATION,
                "The formula was found for other candidates. It is applied to these by their own "
                "columns, and the rules that it met there may not hold here.",
            )
        rule = ThresholdPolicy.model_validate(job.result["policy"])
        return Independent(_threshold(rule, population, pointer))
    p = by_candidate(spec, "probability", population, context, pointer).astype(np.float64)
    listed = as_listed(spec, context)
    return _distribution(listed, population, context, pointer) if listed else Independent(p)


def by_candidate(
    spec: OptimizedPolicy,
    field: str,
    population: Population,
    context: Context,
    pointer: str = "/policy/job_id",
) -> NDArray[Any]:
    """A field of the job's candidates in the order of these, who must be the same people."""
    job = earlier_job(spec, context, pointer)
    found = _found(job, population)
    if mismatch := _mismatch(found, job, population, context, pointer):
        detail = f"The earlier job chose among other candidates: {mismatch}."
        raise InvalidInput(detail, pointer=pointer)
    values = np.array([row.get(field) for row in job.result["candidates"]])
    return values[np.argsort(list(found.values()))]


def _found(job: EarlierJob, population: Population) -> dict[str, int]:
    return {row["id"]: population.find(row["id"]) for row in job.result["candidates"]}


def _mismatch(
    found: dict[str, int],
    job: EarlierJob,
    population: Population,
    context: Context,
    pointer: str,
) -> str | None:
    """Why the earlier request's candidates, `found` at these positions, are not these, or None."""
    if strangers := population.ids_of(~np.isin(np.arange(population.size), list(found.values()))):
        return f"it did not have {quote_all(strangers)}"
    if len(found) > population.size:
        return f"it also had {quote_all([i for i in found if i not in population.position_of])}"
    earlier = orjson.loads(job.request)
    numbered = earlier.get("data") is not None and earlier.get("id_column") is None
    if not numbered and not population.numbered:
        return None
    if numbered != population.numbered or not _same_rows(earlier, population, context, pointer):
        return (
            "row numbers stand for ids, and the two jobs do not number the same rows. "
            "Run both with an `id_column`"
        )
    return None


def _same_rows(
    earlier: dict[str, Any], population: Population, context: Context, pointer: str
) -> bool:
    """Whether the two tables agree in the columns that they share, of which there must be some.

    Two uploads of one file may each have kept other columns.
    """
    if population.data is None:
        return False
    source = Data.model_validate(earlier["data"])
    if source == population.source:
        return True
    ours, theirs = population.data, context.table(source, pointer)
    shared = [name for name in ours.names if name in theirs.names]
    if not shared:
        files = {context.source(each).sha256 for each in (source, population.source or source)}
        same_numbers = np.array_equal(ours.row_numbers(), theirs.row_numbers())
        return None not in files and len(files) == 1 and same_numbers
    return all(_same_cells(ours.column(n), theirs.column(n)) for n in shared)


def _same_cells(ours: Column, theirs: Column) -> bool:
    """Whether each row has the same text in both, or else the same number."""
    if (mine := ours.texts()) == (other := theirs.texts()) or len(mine) != len(other):
        return mine == other
    same_text = np.array(mine, dtype=object) == np.array(other, dtype=object)
    return bool((same_text | (ours.spread(ours.parse()) == theirs.spread(theirs.parse()))).all())
