"""Lotteries: chances as equal as the constraints allow, over sets that each meet all of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.constraints import Constraints
from app.core.selection.lottery.best_sets import size_bounds
from app.core.selection.lottery.leximin import Lottery, leximin_lottery, possible_people
from app.core.selection.lottery.merit import MOST_CANDIDATES, merit_lottery
from app.core.selection.lottery.mixing import never_together
from app.core.selection.lottery.pressure import equal_chance, pressure
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.feasibility import conflict
from app.core.selection.policies import Distribution
from app.core.text import first_few, quote, quote_all
from app.core.types import Floats
from app.core.warnings import Code
from app.features.selection.shared.constraints import build_constraints, describe_constraints
from app.features.selection.shared.drawing import warn_if_numbered
from app.features.selection.shared.merit import describe_groups
from app.features.selection.shared.policies import ticket_list
from app.features.selection.shared.population import Population
from app.features.selection.shared.relaxations import offering_relaxation
from app.features.selection.shared.schemas import constraints as schemas
from app.features.selection.shared.schemas.lotteries import Chance, FoundLottery, LimitEffect, Merit
from app.features.selection.shared.schemas.policies import DistributionPolicy, LikelySet
from app.features.selection.shared.search import start_clock
from app.schemas.records import Records
from app.services.context import Context


def find_lottery(
    population: Population,
    spec: schemas.Constraints,
    context: Context,
    *,
    seed: int,
    time_limit: float,
    merit: Merit | None = None,
    staying: Sequence[str] = (),
    declined: Sequence[str] = (),
) -> FoundLottery:
    """With `staying` and `declined`, it is a lottery over the free seats of a drawn panel.

    Every set then holds all who stay and nobody who declined, even where `spec` includes them.
    """
    # Faults are reported in the order of the rows, and the search sees the order of the ids.
    build_constraints(spec, population)
    merits = merit and read_merits(merit, population)
    order = population.order_by_id()
    pool = population.pick(order)
    rules = build_constraints(spec, pool)
    stay, gone = pool.positions(staying, "/policy"), pool.positions(declined, "/declined")
    constraints = replace(
        rules,
        include=np.setdiff1d(np.union1d(rules.include, stay), gone),
        exclude=np.union1d(rules.exclude, gone),
    )
    rng, deadline = np.random.default_rng(seed), start_clock(time_limit, context)
    figures: dict[str, Any] = {}
    with offering_relaxation(constraints, spec, whole=True):
        if merits:
            values, errors = (each[order] for each in merits)
            lottery, figures = _on_merit(constraints, values, errors, rng, deadline, context)
            figures["merits"] = merits[0].tolist()
        else:
            lottery = leximin_lottery(constraints, rng, deadline, context.progress)
            _warn_if_unproven(lottery, context, cut_short=deadline.cut_short)
    chances = lottery.chances[np.argsort(order)]
    impossible = np.flatnonzero(~lottery.possible & constraints.free)
    if len(impossible):
        _warn_of_impossible([pool.ids[i] for i in impossible], impossible[0], constraints, context)
    warn_if_numbered(population, context)
    policy = _as_policy(lottery.distribution, pool)
    groups, parity_gap = describe_groups(population, chances, context)
    size, named = float(lottery.chances.sum()), (len(constraints.include), len(constraints.exclude))
    standing = replace(rules, include=np.setdiff1d(rules.include, gone))
    return FoundLottery(
        constraints=spec,
        constraints_met=describe_constraints(standing, lottery.distribution.sets),
        min_probability=float(chances.min()),
        min_probability_bound=lottery.bound if lottery.possible.all() else 0.0,
        converged=lottery.proven,
        expected_size=round(size, 6),
        equal_chance=round(equal_chance(size, pool.size, *named), 12),
        never_together=never_together(lottery.distribution, rng),
        impossible=[population.ids[i] for i in np.sort(order[impossible])],
        commitment=ticket_list(policy).commitment,
        limits=_effects(constraints, lottery.chances),
        groups=groups,
        parity_gap=parity_gap,
        candidates=Records(
            Chance,
            id=population.ids,
            carried=population.carried(),
            probability=chances,
            group=population.group_of_each(),
        ),
        policy=policy,
        **figures,
    )


def read_merits(merit: Merit, population: Population) -> tuple[Floats, Floats]:
    """Each candidate's merit, and its standard error."""
    if population.size > MOST_CANDIDATES:
        raise InvalidInput(
            f"There are {population.size:,} candidates, and a lottery on merit takes up to "
            f"{MOST_CANDIDATES:,}. Leave out those who are far below the line with `where`.",
            pointer="/merit",
        )
    values, pointer = population.numbers(merit.column, "/merit/column"), "/merit/error_column"
    if merit.error_column is None:
        return values, np.zeros(population.size)
    errors = population.numbers(merit.error_column, pointer)
    if (negative := errors < 0).any():
        reason = "is negative, and a standard error is 0 or more"
        population.table(pointer).refuse(merit.error_column, negative, reason, pointer)
    return values, errors


def _on_merit(
    constraints: Constraints,
    values: Floats,
    errors: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    context: Context,
) -> tuple[Lottery, dict[str, Any]]:
    """The lottery, and the fields of the result that only such a lottery has."""
    found = merit_lottery(constraints, values, errors, rng, deadline, context.progress)
    if cut_short := deadline.cut_short:
        message = f"Time ran out after {found.draws:,} simulations, so another run may differ."
        context.warn(Code.TIME_LIMIT, f"{message} Every draw meets the rules.")
    possible = possible_people(constraints, found.chances > 0, deadline)
    bound = min(size_bounds(constraints)[1] / constraints.count, 1.0)
    return Lottery(found.distribution, found.chances, possible, bound, not cut_short), {
        "expected_merit": float(values @ found.chances),
        "best_merit": float(values @ found.best),
        "simulations": found.draws,
        "simulation_error": found.simulation_error,
    }


def _warn_of_impossible(
    ids: list[str], first: int, constraints: Constraints, context: Context
) -> None:
    forced = replace(constraints, include=np.append(constraints.include, first))
    words = constraints.descriptions()
    names = [name for name in conflict(forced, whole=True).descriptions() if name in words]
    reasons = [words[name] for name in names]
    context.warn(
        Code.IMPOSSIBLE_CANDIDATES,
        f"No selection that meets the rules holds {quote_all(ids)}, so their chance is 0. "
        f"{quote(ids[0])} is ruled out because {first_few(reasons, 8, ', and ', of=len(reasons))}.",
    )


def _warn_if_unproven(lottery: Lottery, context: Context, *, cut_short: bool) -> None:
    if lottery.proven:
        if cut_short:
            message = "The chances are the most equal, but another run may list other selections."
            context.warn(Code.TIME_LIMIT, f"Part of the search ran out of time. {message}")
        return
    ended = "stopped at its time limit, and another run may differ" if cut_short else "ended early"
    context.warn(
        Code.TIME_LIMIT if cut_short else Code.NOT_CONVERGED,
        f"The search {ended}. Every draw meets the rules, but chances might be made more "
        "equal. Among those who can be selected, the lowest chance is "
        f"{lottery.chances[lottery.possible].min():.4%}, and no lottery gives more than "
        f"{lottery.bound:.4%}.",
    )


def _as_policy(distribution: Distribution, population: Population) -> DistributionPolicy:
    ids, sets = np.array(population.ids, dtype=object), distribution.sets
    members = np.split(ids[sets.indices], sets.indptr[1:-1])
    # These lists can hold millions of ids that need no validation.
    listed = [
        LikelySet.model_construct(members=names.tolist(), probability=chance)
        for names, chance in zip(members, distribution.chances.tolist(), strict=True)
    ]
    return DistributionPolicy.model_construct(kind="distribution", sets=listed)


def _effects(constraints: Constraints, chances: Floats) -> Records[LimitEffect]:
    found = pressure(constraints, chances)
    limits = [limit for limit in constraints.limits for _ in range(limit.height)]
    return Records(
        LimitEffect,
        constraint=[limit.name for limit in limits],
        name=[limit.title for limit in limits],
        subject=[subject for limit in constraints.limits for subject in limit.subjects()],
        candidates=found.people,
        min=[limit.low if np.isfinite(limit.low) else None for limit in limits],
        max=[limit.high if np.isfinite(limit.high) else None for limit in limits],
        expected=found.expected,
        if_equal=found.if_equal,
        mean_probability=[
            m if n else None for m, n in zip(found.mean_chance.tolist(), found.people, strict=True)
        ],
        binding=[
            "max" if capped else "min" if lifted else None
            for capped, lifted in zip(found.capped, found.lifted, strict=True)
        ],
    )
