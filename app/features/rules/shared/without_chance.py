"""What doing without chance costs, and what to say where it cannot be done."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from app.core.errors import Infeasible
from app.core.rules.check import CHECK_SLACK, Fit
from app.core.rules.cutoff_fit import NeedsChance, smallest_tolerance
from app.core.rules.goal import Goal
from app.core.text import points
from app.core.warnings import Code
from app.features.rules.shared.schemas.assessment import DEAR, WithoutChance
from app.services.context import Context

Fitter = Callable[[Goal], Fit]

_ROUND_TOLERANCES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


def cost(found: Fit, goal: Goal, fit: Fitter, constant_loss: float) -> WithoutChance | None:
    """The rule beside the best one that may draw. None where it may draw itself."""
    if goal.randomize:
        return None
    drawing, slack = fit(replace(goal, randomize=True)), CHECK_SLACK * sum(goal.costs)
    # Mixtures under a guarantee or on an index are not quite the best, so they can cost more.
    extra, gain = max(found.loss - drawing.loss, 0.0), constant_loss - drawing.loss
    return WithoutChance(
        cost=extra,
        gain_lost=min(extra / gain, 1.0) if gain > slack else 0.0,
        randomized_share=drawing.outcome.randomized_share,
    )


def advise(
    price: WithoutChance | None,
    found: Fit,
    goal: Goal,
    fit: Fitter,
    constant_loss: float,
    context: Context,
) -> None:
    """Where the `price` is dear, warns, and adds to it a tolerance that would do better."""
    if price is None or price.gain_lost <= DEAR:
        return
    with_chance = found.loss - price.cost
    enough, remedy = (
        with_chance + DEAR * (constant_loss - with_chance),
        "Looser limits may do better",
    )
    for tolerance in (t for t in _ROUND_TOLERANCES if goal.criterion.rates and t > goal.tolerance):
        with suppress(NeedsChance):
            if (loss := fit(replace(goal, tolerance=tolerance)).loss) <= enough:
                price.better_tolerance = tolerance
                remedy = f"`tolerance={tolerance:g}` would give {loss:.4g}"
                break
    context.warn(
        Code.COSTLY_WITHOUT_CHANCE,
        f"Without chance, the rule has a loss of {found.loss:.4g}, where one with chance has "
        f"{with_chance:.4g} and treating everyone alike {constant_loss:.4g}. {remedy}.",
    )


def refusal(failure: NeedsChance, goal: Goal, fit: Fitter, field: str) -> Infeasible:
    """The problem of a goal that no cut-offs meet. `field` is "tolerance" or "tolerances"."""
    smallest = smallest_tolerance(lambda t: fit(replace(goal, tolerance=t)), goal.tolerance)
    if smallest is None:
        return beyond_capacity(failure, goal)
    return Infeasible(
        f"{_no_rule(failure)} meets {goal.criterion.words} within {points(goal.tolerance)} and "
        "keeps to `selection_rate`. The least that "
        f"{'works' if failure.proven else 'was found to work'} is `tolerance={smallest:.7f}`.",
        pointer=f"/{field}",
        smallest_tolerance=smallest,
        amendment={field: smallest if field == "tolerance" else [smallest]},
    )


def beyond_capacity(failure: NeedsChance, goal: Goal) -> Infeasible:
    """The problem where no tolerance helps. With no capacity, selecting nobody would do."""
    least, most = goal.capacity
    ratio = f" with an impact ratio of {goal.min_impact_ratio:g}" if goal.min_impact_ratio else ""
    return Infeasible(
        f"{_no_rule(failure)} selects a share from {100 * least:g}% to {100 * most:g}%{ratio}, at "
        "any tolerance. A cut-off takes all of the people who have one score, or none. Widen "
        f"`selection_rate`{', lower `min_impact_ratio`' if ratio else ''}, or run it with "
        "`randomize=true`.",
        pointer="/selection_rate",
        smallest_tolerance=None,
    )


def _no_rule(failure: NeedsChance) -> str:
    return "No rule without chance" + ("" if failure.proven else " was found that")
