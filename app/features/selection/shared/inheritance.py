"""What a job on an `optimized` policy takes over from the earlier job: constraints and terms."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import orjson
from pydantic import TypeAdapter

from app.core.errors import InvalidInput
from app.core.selection.constraints import Constraints
from app.core.text import quote_all
from app.features.selection.shared.constraints import build_constraints
from app.features.selection.shared.lotteries import read_merits
from app.features.selection.shared.policies import OFFERING, earlier_job
from app.features.selection.shared.population import Population, population_of
from app.features.selection.shared.quota_table import with_table_quotas
from app.features.selection.shared.schemas.constraints import Constraints as ConstraintsSpec
from app.features.selection.shared.schemas.policies import (
    OptimizedPolicy,
    PolicySpec,
    RankingPolicy,
    SetPolicy,
)
from app.features.selection.shared.schemas.rounds import Terms
from app.schemas.common import Data
from app.services.context import Context, EarlierJob
from app.tabular.groups import Groups

_POINTER = "/policy/job_id"


class Rules(NamedTuple):
    """`constraints` were built from `spec` on `source`: the candidates, with its columns."""

    constraints: Constraints
    spec: ConstraintsSpec
    source: Population

    @property
    def groups(self) -> Groups | None:
        return self.source.groups


def policy_of(job: EarlierJob) -> PolicySpec:
    """The policy that a draw or a waiting list started from."""
    return TypeAdapter(PolicySpec).validate_python(orjson.loads(job.request)["policy"])


def handed_on(policy: PolicySpec, context: Context) -> tuple[ConstraintsSpec, Terms]:
    """The constraints and terms that come with a policy. `data` is where their columns are."""
    if isinstance(policy, RankingPolicy):
        terms = Terms(first_offers="ranking", ranking_column=policy.column, seed=context.seed or 0)
        return ConstraintsSpec(), terms
    if isinstance(policy, SetPolicy):
        return ConstraintsSpec(), Terms(seed=context.seed or 0)
    if not isinstance(policy, OptimizedPolicy):
        return ConstraintsSpec(), Terms(first_offers="draw", by_lot=True, copied=True)
    job = earlier_job(policy, context)
    asked, result = orjson.loads(job.request), job.result
    own = (job.kind != "draw" and result.get("constraints")) or asked.get("constraints")
    spec = ConstraintsSpec.model_validate(own or {})
    if stored := result.get("terms"):
        terms = Terms.model_validate(stored)
    elif job.kind not in OFFERING:
        terms = Terms(
            first_offers="optimization",
            by_lot=job.kind == "lottery",
            merit=asked.get("merit"),
            seed=result["provenance"]["seed"],
            tied=result.get("tied", []),
            group_columns=asked.get("group_columns", []),
        )
    else:
        # A draw, or a waiting list of release 0.2.0, is read with the job that it started from.
        before = policy_of(job)
        inherited, terms = handed_on(before, context)
        drawn_from_job = job.kind == "draw" and isinstance(before, OptimizedPolicy)
        if own is None or drawn_from_job:
            spec = without(inherited, asked.get("drop_constraints", ()))
        else:
            spec = with_table_quotas(spec, context)
            terms.data, terms.group_columns = None, asked.get("group_columns", [])
        if job.kind == "draw" and terms.by_lot and not drawn_from_job:
            # Whoever was given no chance gets none when seats are drawn again.
            barred = [row["id"] for row in result["candidates"] if not row["probability"]]
            spec = spec.model_copy(update={"exclude": sorted({*spec.exclude, *barred})})
        terms.group_columns = terms.group_columns or asked.get("group_columns", [])
        _note_offers(terms, job, from_job=isinstance(before, OptimizedPolicy))
    if terms.data is None:
        terms.data, terms.id_column = asked.get("data"), asked.get("id_column")
    return spec, terms


def without(spec: ConstraintsSpec, paths: Sequence[str]) -> ConstraintsSpec:
    """The constraints, less those at the paths of a request's `drop_constraints`."""
    unknown, kept = set(paths), dict[str, Any]()
    for name, value in spec if paths else ():
        if isinstance(value, list):
            keys = [f"{name}/{v if isinstance(v, str) else k}" for k, v in enumerate(value)]
            kept[name] = [v for key, v in zip(keys, value, strict=True) if key not in paths]
            unknown -= set(keys)
        elif value is not None and name in paths:
            kept[name] = None
            unknown.remove(name)
    if unknown:
        detail = f"The earlier job has no constraint {quote_all(sorted(unknown))} to drop."
        raise InvalidInput(detail, pointer="/drop_constraints")
    return spec.model_copy(update=kept)


def _note_offers(terms: Terms, job: EarlierJob, *, from_job: bool) -> None:
    selected = job.result["selected"]
    if job.kind == "draw":
        terms.places = len(selected)
        if any(0 < row["probability"] < 1 for row in job.result["candidates"]):
            terms.first_offers, terms.tied = "draw", []
        if not terms.draws and (terms.by_lot or terms.first_offers == "draw"):
            rows = job.result["candidates"]
            terms.draws = [{row["id"]: row["probability"] for row in rows if row["probability"]}]
        return
    terms.settled = sorted(set(selected) - set(job.result["added"]))
    if not from_job:
        terms.places = len(terms.settled) + len(job.result["vacated"])


def read_rules(
    spec: ConstraintsSpec, terms: Terms, population: Population, context: Context
) -> Rules:
    """The constraints for these candidates, from this request's columns or from `terms.data`."""
    faults = []
    for source in _with_columns(population, terms, context):
        try:
            columns = terms.group_columns
            groups = source.table(_POINTER).groups(columns, _POINTER) if columns else None
            if terms.merit:
                read_merits(terms.merit, source)
            grouped = replace(source, groups=groups)
            return Rules(build_constraints(spec, grouped), spec, grouped)
        except InvalidInput as error:
            faults.append(error.detail)
    raise InvalidInput(
        "The earlier job's groups and rules cannot be kept, because their columns cannot be "
        f"read from this job's data or from its own. {faults[0]} Give data that has those columns "
        "for the same candidates.",
        pointer=_POINTER,
    )


def inherit(
    policy: PolicySpec, population: Population, context: Context, dropped: Sequence[str] = ()
) -> Rules:
    """The earlier job's groups and constraints."""
    spec, terms = handed_on(policy, context)
    return read_rules(without(spec, dropped), terms, population, context)


def own_rules(spec: ConstraintsSpec | None, population: Population, context: Context) -> Rules:
    """A request's own constraints."""
    spec = with_table_quotas(spec, context)
    return Rules(build_constraints(spec, population), spec, population)


def _with_columns(population: Population, terms: Terms, context: Context) -> Iterator[Population]:
    """These candidates with this request's columns, and then with the earlier job's.

    The earlier job has checked the values that its constraints name, so nobody need have them now.
    But columns that still have them come first, as the others may only spell them differently.
    """
    sources = [population]
    yield population
    with suppress(InvalidInput):
        if terms.data is not None:
            data = Data.model_validate(terms.data)
            table = context.table(data, _POINTER)
            theirs = population_of(table, terms.id_column)
            # Row numbers do not say who someone is, unless the two requests have as many rows.
            if not theirs.numbered or theirs.size == population.size:
                rows = np.array([theirs.position(id_, _POINTER) for id_ in population.ids])
                sources.append(replace(population, data=table.pick(rows), source=data))
                yield sources[-1]
    for source in sources:
        yield replace(source, is_known=lambda column, value: True)
