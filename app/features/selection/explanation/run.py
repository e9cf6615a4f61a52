"""Explanations: one candidate's merit, where it comes from, and what stands in their way."""

import numpy as np

from app.core.selection import explanation as core
from app.core.selection.constraints import Constraints
from app.core.selection.merit import Merit, measure, shapley_values
from app.core.selection.policies import Egalitarian, Policy
from app.core.selection.stability import NOISE
from app.core.selection.swaps import Swap, SwapGains, strongest
from app.core.selection.utilities import Utility
from app.core.text import quote, quote_all
from app.core.types import Floats, stage
from app.core.warnings import Code
from app.features.selection.explanation.in_programs import explain_applicant
from app.features.selection.explanation.schemas import (
    Change,
    ExplanationRequest,
    ExplanationResult,
    JudgedSwap,
    Named,
    Part,
    Partner,
)
from app.features.selection.shared.assignments.rounds import assignment_of
from app.features.selection.shared.constraints import MOST_WARNED, describe_violations
from app.features.selection.shared.decisions import Decisions
from app.features.selection.shared.inheritance import own_rules
from app.features.selection.shared.merit import describe_swap
from app.features.selection.shared.population import Population, read_population
from app.features.selection.shared.report.letters import write_letter
from app.features.selection.shared.rounds import keeping
from app.features.selection.shared.selections import read_selection
from app.reports import words
from app.services.context import Context

PARTNERS = 10


def run(request: ExplanationRequest, context: Context) -> ExplanationResult:
    if asked := assignment_of(request.policy, context):
        return explain_applicant(request, asked, context)
    population = read_population(request, context)
    who = population.position(request.candidate, "/candidate")
    selection = read_selection(
        request.policy, request.utility, request.constraints, population, context
    )
    utility, policy, population = selection.utility, selection.policy, selection.population
    p, noise, valued = policy.probabilities, NOISE * utility.scale, selection.criteria is not None
    constraints = selection.rules.constraints
    if request.constraints is not None:
        constraints = own_rules(request.constraints, population, context).constraints
    constraints = keeping(constraints, selection.settled, selection.declined)
    _warn_if_broken(constraints, p, context)
    decision = Decisions(selection).of(who)

    merit = measure(utility, policy, stage(context.progress, 0, 0.4))
    emc, contribution = float(merit.emc[who]), float(merit.contribution[who])
    best = allowed = shapley = None
    if isinstance(policy, Egalitarian):
        shapley, interactions = emc, utility.shapley_interactions(who)
    else:
        gains = SwapGains(utility, policy, merit.contribution)
        interactions = gains.interactions(who)
        if request.stability and valued:
            best, allowed = core.best_swaps(gains, who, constraints, noise=noise)
        if request.shapley:
            shapley = float(shapley_values(utility, stage(context.progress, 0.4, 1))[who])
    _warn_of_infinite(interactions, population, context)

    rank, groups = core.rank_of(merit.contribution, who, noise=noise), population.groups
    carried = population.carried()
    result = ExplanationResult(
        id=population.ids[who],
        summary="",
        carried=None if carried is None else carried[who],
        letter=write_letter(decision, selection),
        decision=decision,
        later_round=selection.later_round,
        valued=valued,
        group=groups.labels[groups.codes[who]] if groups else None,
        probability=None if p is None else float(p[who]),
        emc=emc + 0.0,
        contribution=contribution,
        shapley=shapley,
        rank=rank.place,
        tied_with=rank.tied,
        emc_rank=core.rank_of(merit.emc, who, noise=noise).place,
        population_size=population.size,
        by_outcome=_parts(utility, policy, who),
        cost=utility.cost,
        complements=_partners(interactions, 1, population, p, noise),
        substitutes=_partners(interactions, -1, population, p, noise),
        candidates=[],
        adding=_change(constraints, p, who, 1.0, emc),
        dropping=_change(constraints, p, who, 0.0, emc - contribution),
        best_swap=_judged(best, constraints, p, population),
        best_allowed_swap=_judged(allowed, constraints, p, population),
        warnings=context.warnings,
        provenance=context.provenance(),
    )
    result.summary = " ".join([_status(result), *_prospects(result, noise)])
    result.candidates = _named(result, population, merit, p, interactions)
    return result


def _warn_if_broken(constraints: Constraints, p: Floats | None, context: Context) -> None:
    if p is not None and (broken := constraints.violations(core.selection_after(p, {}))):
        context.warn(
            Code.CONSTRAINTS_BROKEN,
            "The selection breaks its rules before any change: "
            f"{'; '.join(violation.message for violation in broken[:MOST_WARNED])}.",
        )


def _parts(utility: Utility, policy: Policy, who: int) -> list[Part]:
    merits = ((name, measure(part, policy)) for name, part in utility.parts().items())
    return [
        Part(column=name, emc=float(merit.emc[who]), contribution=float(merit.contribution[who]))
        for name, merit in merits
    ]


def _partners(
    interactions: Floats, sign: int, population: Population, p: Floats | None, noise: float
) -> list[Partner]:
    # Among many candidates, real interactions are as small as 1/N² of the utility's scale.
    noise *= min(1.0, (1000 / population.size) ** 2)
    return [
        Partner(
            id=population.ids[other],
            probability=None if p is None else float(p[other]),
            interaction=float(interactions[other]),
        )
        for other in strongest(sign * interactions, PARTNERS, noise=noise).tolist()
    ]


def _named(
    result: ExplanationResult,
    population: Population,
    merit: Merit,
    p: Floats | None,
    interactions: Floats,
) -> list[Named]:
    ids = [result.id, *(partner.id for partner in result.complements + result.substitutes)]
    for swap in filter(None, (result.best_swap, result.best_allowed_swap)):
        ids += [swap.remove, swap.add]
    named, groups, carried = [], population.groups, population.carried()
    for id_ in dict.fromkeys(ids):
        i = population.position_of[id_]
        interacts = id_ != result.id and np.isfinite(interactions[i])
        named.append(
            Named(
                id=id_,
                carried=None if carried is None else carried[i],
                probability=None if p is None else float(p[i]),
                emc=float(merit.emc[i]) + 0.0,
                contribution=float(merit.contribution[i]),
                interaction=float(interactions[i]) if interacts else None,
                group=groups.labels[groups.codes[i]] if groups else None,
            )
        )
    return named


def _warn_of_infinite(interactions: Floats, population: Population, context: Context) -> None:
    if others := population.ids_of(np.isinf(interactions)):
        context.warn(
            Code.INFINITE_INTERACTION,
            "With an `offset` of 0, a total can be 0 without both this candidate and "
            f"{quote_all(others)}. Their overlap is infinite, so it is not listed.",
        )


def _change(
    constraints: Constraints, p: Floats | None, who: int, probability: float, gain: float
) -> Change | None:
    if p is None or p[who] == probability:
        return None
    after = core.selection_after(p, {who: probability})
    return Change(gain=gain, forbidden_by=describe_violations(constraints, after, supposed=True))


def _judged(
    swap: Swap | None, constraints: Constraints, p: Floats | None, population: Population
) -> JudgedSwap | None:
    if swap is None or p is None:
        return None
    broken = describe_violations(constraints, core.selection_after_swap(p, swap), supposed=True)
    return JudgedSwap(**dict(describe_swap(swap, population)), forbidden_by=broken)


def _status(result: ExplanationResult) -> str:
    match result.probability:
        case None:
            status = "is weighed like everyone else"
        case 0:
            status = "is not selected"
        case 1:
            status = "is selected"
        case chance:
            status = f"has a chance of {words.percent(chance)} in a draw"
    if result.decision and result.decision.status == "declined":
        status = "has declined"
    if not result.valued:
        return f"{quote(result.id)} {status}."
    level = f", level with {result.tied_with:,} more" if result.tied_with else ""
    adds = "Their contribution is"
    if result.probability is not None and result.probability < 1:
        adds = "If they were selected, their contribution would be"
    return (
        f"{quote(result.id)} {status}. {adds} {words.number(result.contribution)}, which "
        f"ranks {result.rank:,} of {result.population_size:,}{level}."
    )


def _prospects(result: ExplanationResult, noise: float) -> list[str]:
    """A sentence for each change that would gain, and for the best swap even if it would not."""
    sentences = []
    for action, change in ("Always", result.adding), ("Never", result.dropping):
        if change and change.gain > noise:
            sentences.append(f"{action} selecting them would {_effect(change)}.")
    if swap := result.best_swap:
        people = f"{quote(swap.add)} in place of {quote(swap.remove)}"
        sentences.append(f"Their best swap, {people}, would {_effect(swap)}.")
    return sentences


def _effect(change: Change | JudgedSwap) -> str:
    amount = f"{'gain' if change.gain > 0 else 'lose'} {words.number(abs(change.gain))}"
    effect = amount if change.gain else "change nothing"
    reasons = ", and ".join(broken.message for broken in change.forbidden_by)
    return f"{effect}, and is forbidden: {reasons}" if reasons else effect
