"""Letters: what decided one person's case, in words that can be sent to them.

A letter is built from the person's own values, from totals over everyone, and from column names and
bounds. A value in a constraint or a target could be somebody's id, so the only one that it quotes
is that of a quota which counts several people.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from app.core.errors import Infeasible, InvalidInput, VerificationFailed
from app.core.selection.constraints import Constraints
from app.core.selection.explanation import obstacles
from app.core.selection.lottery.pressure import pressure
from app.core.selection.optimizers.feasibility import feasible_point
from app.core.selection.prospects import could_differ, prospects, round_figure_above
from app.core.selection.swaps import Swap
from app.core.selection.utilities import Utility
from app.core.text import quote
from app.core.types import Floats
from app.features.selection.explanation.letter_words import (
    criteria,
    figure,
    listing,
    percent,
    rules_named,
)
from app.features.selection.explanation.schemas import ExplanationRequest
from app.features.selection.shared.inheritance import Rules, with_places
from app.features.selection.shared.policies import earlier_job
from app.features.selection.shared.population import Population
from app.features.selection.shared.schemas.policies import (
    OptimizedPolicy,
    RankingPolicy,
    ThresholdPolicy,
)
from app.features.selection.shared.schemas.utilities import LogLinearUtility, SumUtility
from app.services.context import Context

_SEARCH_SECONDS = 5.0
_LIFTED_SECONDS = 1.0
_MOST_OBSTACLES = 3
_MOST_FIGURES = 5
NO_SELECTION = "No selection has been made, so nothing has been decided about you."


@dataclass(frozen=True)
class Case:
    """Candidate `who` under the chances `p`.

    `gains` are those of their swap with each person, and `allowed` is the best within the rules.
    """

    request: ExplanationRequest
    population: Population
    utility: Utility
    rules: Rules
    p: Floats
    who: int
    gains: Floats
    allowed: Swap | None

    def named(self, names: list[str]) -> str:
        return rules_named(names, self.rules)


def write_letter(case: Case, context: Context) -> str:
    policy, p, chance = case.request.policy, case.p, case.p[case.who]
    earlier = earlier_job(policy, context).result if isinstance(policy, OptimizedPolicy) else {}
    if earlier.get("family") == "threshold":
        policy = ThresholdPolicy.model_validate(earlier["policy"])
    is_lottery = "commitment" in earlier
    is_set = not (p * (1 - p)).any() and not is_lottery
    among = f"of the {len(p):,} candidates"
    opening = f"Your chance of being selected is {percent(chance)}. The lottery selects "
    opening += f"{figure(round(p.sum(), 1))} {among}, on average."
    if is_set:
        opening = (
            f"You were {'' if chance else 'not '}selected. Places went to {p.sum():,.0f} {among}."
        )
    constraints = case.rules.constraints
    if isinstance(policy, RankingPolicy):
        reasons = _ranking(case, policy)
    elif isinstance(policy, ThresholdPolicy):
        reasons = _threshold(case, policy)
    elif chance < 1e-20 and not constraints.upper[case.who]:
        reasons = ["You were ruled out by name beforehand, so no score would have changed this."]
    elif chance == 1 and constraints.lower[case.who]:
        reasons = ["Your place was settled by name beforehand."]
    elif is_set:
        reasons = _selected(case) if chance else _left_out(case)
    else:
        reasons = _by_chance(case, is_lottery=is_lottery, optimized=bool(earlier))
    return "\n\n".join([opening, *reasons])


def _ranking(case: Case, policy: RankingPolicy) -> list[str]:
    scores, chosen = case.population.numbers(policy.column, "/policy/column"), case.p == 1
    own = scores[case.who]
    text = f"Candidates were ranked by {quote(policy.column)}, and yours is {figure(own)}."
    if not chosen.any():
        return [text]
    if (scores[chosen != chosen[case.who]] == own).any():
        return [f"{text} That put you in a tie for the last place, which the list's order settled."]
    if chosen[case.who]:
        return [f"{text} That was high enough for a place."]
    enough = _enough(case, {policy.column: scores[chosen].min()}, {policy.column: scores})
    return [f"{text} That was not high enough for a place.", *enough]


def _threshold(case: Case, policy: ThresholdPolicy) -> list[str]:
    terms = [
        f"{quote(name)}, which is {figure(case.population.numbers(name, '/policy')[case.who])} "
        f"(more {'raises' if coefficient > 0 else 'lowers'} the chance)"
        for name, coefficient in policy.coefficients.items()
        if coefficient
    ]
    source = f"works it out from your {listing(terms)}" if terms else "gives everyone that chance"
    return [f"One formula applies to all candidates, and {source}."]


def _selected(case: Case) -> list[str]:
    reasons, allowed = [criteria(case.request.utility)], case.allowed
    if (allowed and allowed.gain > 0) or case.rules.constraints.violations(case.p == 1):
        return [f"{reasons[0]} They do not fully account for this selection."]
    if rules := _in_the_way(case):
        reasons.append(f"The rules also played a part in your place: {rules}.")
    return [*reasons, "By these criteria, nobody who could have taken your place would add more."]


def _left_out(case: Case) -> list[str]:
    members, basis = case.p == 1, criteria(case.request.utility)
    constraints = with_places(case.rules.constraints, case.request.policy, int(members.sum()))
    if constraints.violations(members):
        return [basis, "The selection does not meet its own rules, so they cannot account for it."]
    try:
        found = prospects(case.utility, constraints, members, case.who, _SEARCH_SECONDS)
    except Infeasible as error:
        return [_ruled_out(case, constraints, error)]
    except (InvalidInput, VerificationFailed):
        return [basis, "What would have been enough for a place could not be worked out."]
    verdict = {
        "better": "By these criteria and the rules, a group with you in it would have been better "
        "than the one selected. So they do not account for the decision.",
        "equal": "By these criteria and the rules, a group with you in it would have been just as "
        "good as the one selected. So a tie decided your case, and not your merit.",
        "worse": "By these criteria, every group with you in it that meets the rules is worth less "
        "than the one selected.",
        "unknown": "By these criteria, no group with you in it was found that meets the rules and "
        "is as good as the one selected.",
    }[found.best_with]
    if found.best_with != "better" and (rules := _in_the_way(case)):
        verdict += (
            " You would have added more than someone who was selected, but taking you in their "
            f"place would have broken {rules}."
        )
    thresholds = {name: found.thresholds[name] for name in _only_scores(case, found.thresholds)}
    return [f"{basis} {verdict}", *_enough(case, thresholds, case.utility.own_values())]


def _only_scores(case: Case, columns: Iterable[str]) -> list[str]:
    """Those columns that no rule, target or model reads, so that more in them can only help."""
    utility, table, groups = case.request.utility, case.population.data, case.rules.groups
    parts = [part.utility for part in utility.parts] if isinstance(utility, SumUtility) else []
    if table is None or any(isinstance(u, LogLinearUtility) and u.outcome_model_id for u in parts):
        return []
    read = set()
    for name in (
        *case.rules.spec.columns(),
        *utility.category_columns(),
        *(groups.labels[0] if groups else ()),
    ):
        # An optimization's constraints may name columns that this request's data lacks.
        with suppress(InvalidInput):
            read.add(table.column(name).name)
    return [name for name in columns if name not in read]


def _in_the_way(case: Case) -> str:
    """The fewest rules that forbid a swap which would gain. It is empty if there are none.

    Where that depends on the swap, it names those without which the case would end otherwise.
    """
    members, gaining = case.p == 1, np.flatnonzero(case.gains > 0)
    partners = gaining[np.argsort(-case.gains[gaining], kind="stable")]
    constraints = with_places(case.rules.constraints, case.request.policy, int(members.sum()))
    found = obstacles(constraints, members, case.who, partners)[:_MOST_OBSTACLES]

    def decides(names: list[str]) -> bool:
        lifted = constraints.without(*names)
        with suppress(Infeasible, InvalidInput, VerificationFailed):
            return could_differ(case.utility, lifted, members, case.who, _LIFTED_SECONDS)
        return False

    if len(found) > 1:
        found = list(filter(decides, found)) or found
    return ", or else ".join(dict.fromkeys(map(case.named, found)))


def _ruled_out(case: Case, constraints: Constraints, error: Infeasible) -> str:
    names = [name for name in error.members["conflict"] if name in constraints.descriptions()]
    return (
        f"No group with you in it can meet the rules, because of {case.named(names)}. So the "
        "rules decided your case, and not your merit."
    )


def _enough(case: Case, thresholds: dict[str, float], columns: dict[str, Floats]) -> list[str]:
    # With one place, the figure would tell roughly what a known person has.
    if case.p.sum() == 1:
        return []
    options = []
    for name, threshold in thresholds.items():
        enough, own = round_figure_above(threshold, columns[name]), columns[name][case.who]
        if name in case.request.utility.share_columns():
            enough = min(enough, 1.0)
        options.append((enough / (np.abs(columns[name]).max() or 1), name, enough, own))
    if not options:
        return []
    phrases = [
        f"{figure(enough)} in {quote(name)} (you have {figure(own)})"
        for _, name, enough, own in sorted(options)[:_MOST_FIGURES]
    ]
    return [
        f"With everything else the same, {listing(phrases, 'or')} would have been enough. This is "
        "rounded up, so a little less might have done too."
    ]


def _by_chance(case: Case, *, is_lottery: bool, optimized: bool) -> list[str]:
    constraints, chance = case.rules.constraints, case.p[case.who]
    draw = ["Within these chances, the draw alone decides."] if 0 < chance < 1 else []
    if not is_lottery:
        given = "The chances were set beforehand, and this record does not say how."
        chosen = f"{criteria(case.request.utility)} The chances were chosen to do well by them."
        return [chosen if optimized else given, *draw]
    if not chance:
        forced = replace(constraints, include=np.append(constraints.include, case.who))
        try:
            feasible_point(forced, whole=True)
        except Infeasible as error:
            return [_ruled_out(case, constraints, error)]
    found, totals = pressure(constraints, case.p), constraints.totals
    counted = totals.matrix[:, [case.who]].toarray()[:, 0] > 0
    reasons = [
        "Every possible draw meets the rules, and the aim was chances as equal as they allow."
    ]
    for rows, effect in (found.capped, "too many"), (found.lifted, "too few"):
        owners = np.unique(totals.owners[rows & counted])
        if names := [totals.limits[k].name for k in owners]:
            reasons.append(
                f"With equal chances, draws would hold {effect} of those who count as you do "
                f"toward {case.named(names)}."
            )
    return [" ".join(reasons), *draw]
