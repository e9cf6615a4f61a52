"""What every search for a best policy shares: its clock, its bound and its warnings."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from app.core.errors import Infeasible, VerificationFailed
from app.core.selection.constraints import Constraints
from app.core.selection.limits import Limit
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.feasibility import feasible_point
from app.core.selection.optimizers.optimizer import Family, Optimizer
from app.core.selection.optimizers.solution import Solution
from app.core.types import Floats
from app.core.warnings import Code
from app.features.selection.shared.population import Population, distinct_columns
from app.features.selection.shared.ties import tie_message
from app.inputs.features import warn_if_features_are_groups
from app.reports.words import number
from app.services.context import Context


def read_features(columns: list[str] | None, population: Population, pointer: str) -> Floats | None:
    if columns is None:
        return None
    names = distinct_columns(population.table(pointer), columns, pointer)
    groups = list(population.groups.labels[0]) if population.groups else []
    warn_if_features_are_groups(population.table(pointer), names, groups)
    return np.stack([population.numbers(name, f"{pointer}/{k}") for k, name in enumerate(names)]).T


def start_clock(seconds: float, context: Context, *, parts: int = 1) -> Deadline:
    """A job's `parts` searches end well before it would be killed, so that answers are kept."""
    return Deadline(min(seconds, context.limits.max_job_seconds / (2 * parts)))


def certificate(found: Solution, expected_utility: float) -> tuple[float | None, float | None]:
    """The upper bound and the gap. The evaluation may round the value differently."""
    if not np.isfinite(found.bound):
        return None, None
    gap = found.bound - found.value
    return expected_utility + gap, gap


def tied_ids(found: Solution, family: Family, optimizer: Optimizer, drawn: Population) -> list[str]:
    """All among whom the lot decided, in the request's order. The optimizer searched `drawn`."""
    tied = optimizer.tied(family, found)
    if drawn.rows is not None:
        tied = tied[np.argsort(drawn.rows[tied])]
    return [drawn.ids[position] for position in tied.tolist()]


def in_request_order(found: Solution, family: Family, drawn: Population) -> Solution:
    parameters = drawn.restore(found.parameters) if family == "softmax" else found.parameters
    return replace(found, p=drawn.restore(found.p), parameters=parameters)


def cautions(
    found: Solution,
    family: Family,
    optimizer: Optimizer,
    population: Population,
    tied: Sequence[str] = (),
) -> Iterator[tuple[Code, str]]:
    """The code and message of each warning that an answer needs."""
    if optimizer.problem.deadline.cut_short:
        yield (
            Code.TIME_LIMIT,
            "The search stopped at its time limit. This is the best that it had found, and "
            "another run may differ.",
        )
    elif not found.converged:
        yield (
            Code.NOT_CONVERGED,
            "The search ended without showing that no small change gains. The rules are met, "
            "but a slightly better answer may exist.",
        )
    if family == "set" and not found.p.any():
        yield Code.NOBODY_SELECTED, _why_nobody(optimizer.problem.constraints)
    if tied:
        yield Code.TIE, tie_message(tied, population)
    if family == "set" and (lottery := optimizer.far_better_lottery(found)) is not None:
        yield (
            Code.PARITY_NEEDS_LOTTERY,
            "Few selections of whole people have so small a gap between groups, and the best found "
            f"is worth {number(found.value, 6)}. Allow a larger gap, or run it with "
            f"`family=linear`, which meets it on average and is worth {number(lottery, 6)}.",
        )


def _why_nobody(constraints: Constraints) -> str:
    somebody = Limit("somebody", "", np.ones(constraints.count), low=1)
    try:
        with suppress(VerificationFailed):
            feasible_point(replace(constraints, counts=(*constraints.counts, somebody)), whole=True)
    except Infeasible as error:
        words = constraints.descriptions()
        conflict = [name for name in error.members["conflict"] if name in words]
        reason = " and ".join(words[name] for name in conflict)
        text = f"Nobody can be selected, because {reason}."
        if (parity := constraints.parity) and "parity" in conflict and parity.tolerance == 0:
            text += (
                " With groups of these sizes, it takes at least "
                f"{parity.smallest_equal_set:,} people to give them exactly the same rate."
            )
        return text
    return "The best choice found is to select nobody: nothing allowed was found to be worth more."
