"""Letters: what decided one person's case, in words that can be sent to them.

A letter is built from the person's own values, from totals over everyone, and from column names and
bounds. A value in a constraint or a target could be somebody's id, so the only one that it quotes
is that of a quota which counts several people.
"""

from app.core.text import quote
from app.features.selection.shared.report.letter_words import (
    criteria,
    figure,
    listing,
    percent,
    rules_named,
)
from app.features.selection.shared.schemas.letters import Decision
from app.features.selection.shared.schemas.policies import (
    RankingPolicy,
    ThresholdPolicy,
)
from app.features.selection.shared.selections import Selection

DECLINED = "You declined or withdrew, so you hold no place and will get no further offer."
_BY_LOT = "The tie was settled by lot."


def write_letter(decision: Decision, selection: Selection) -> str:
    if selection.policy.probabilities is None:
        return "No selection has been made, so nothing has been decided about you."
    if decision.status == "declined":
        return DECLINED
    method = selection.method
    if decision.decided_by == "name":
        reasons = [_by_name(decision, selection)]
    elif isinstance(method, RankingPolicy):
        reasons = [_ranking(decision, method.column, selection)]
    elif isinstance(method, ThresholdPolicy):
        reasons = [_formula(decision, method)]
    elif decision.chance is not None:
        reasons = _chances(decision, selection)
    else:
        reasons = [*_first_offers(decision, selection), _on_merit(decision, selection)]
    return "\n\n".join([_opening(decision, selection), *reasons, *_enough(decision)])


def _opening(decision: Decision, selection: Selection) -> str:
    p = selection.policy.probabilities
    assert p is not None
    among = f"of the {len(p):,} candidates"
    if decision.status == "undecided":
        return (
            f"Your chance of being selected is {percent(decision.chance or 0)}. The lottery "
            f"selects {figure(round(p.sum(), 1))} {among}, on average."
        )
    text = f"You were {decision.status}. Places went to {p.sum():,.0f} {among}."
    if decision.chance is not None:
        first, *later = map(percent, decision.chances)
        text += f" Your chance in the {'first ' * selection.is_round}draw was {first}."
        if later:
            draws = "draws" if later[1:] else "draw"
            text += f" In the {draws} for places that became free, it was {', then '.join(later)}."
    return text


def _by_name(decision: Decision, selection: Selection) -> str:
    if decision.status == "selected" or decision.chance == 1:
        return "Your place was settled by name beforehand."
    if selection.is_round:
        # The name may have been given only after the first offers.
        return "You are ruled out by name, so no place that becomes free can go to you."
    return "You were ruled out by name beforehand, so no score would have changed this."


def _ranking(decision: Decision, column: str, selection: Selection) -> str:
    own = figure(decision.values[column])
    text = f"Candidates were ranked by {quote(column)}, and yours is {own}."
    if decision.decided_by == "lot":
        return f"{text} That put you in a tie for the last place. {_BY_LOT}"
    if not selection.members.any():
        return text
    return (
        f"{text} That was {'' if decision.status == 'selected' else 'not '}high enough for a place."
    )


def _formula(decision: Decision, policy: ThresholdPolicy) -> str:
    terms = [
        f"{quote(name)}, which is {figure(own)} "
        f"(more {'raises' if policy.coefficients[name] > 0 else 'lowers'} the chance)"
        for name, own in decision.values.items()
    ]
    source = f"works it out from your {listing(terms)}" if terms else "gives everyone that chance"
    return f"One formula applies to all candidates, and {source}."


def _chances(decision: Decision, selection: Selection) -> list[str]:
    if decision.decided_by == "rules":
        return [_by_the_rules(decision, selection)]
    decides = "decided" if selection.is_decided else "decides"
    if selection.terms.merit:
        return _chances_on_merit(decision, selection, decides)
    left_to_luck = any(0 < chance < 1 for chance in decision.chances)
    draws = "draws" if decision.chances[1:] else "draw"
    draw = [f"Within these chances, the {draws} alone {decides}."] * left_to_luck
    if any(decision.chances) and not decision.chance:
        draw.append(f"{_no_group(decision, selection)}.")
    if selection.terms.copied:
        first = " in the first draw" * selection.is_round
        text = f"The chances{first} were set beforehand, and this record does not say how."
        if any(decision.chances[1:]):
            text += " Later chances were to be as equal as any rules given for those draws allow."
        return [text, *draw]
    if selection.criteria and not selection.terms.by_lot:
        return [
            f"{criteria(selection.criteria)} The chances were chosen to do well by them.",
            *draw,
        ]
    reasons = [
        "Every possible draw meets the rules, and the aim is chances as equal as they allow."
    ]
    for names, effect in (decision.capped_by, "too many"), (decision.lifted_by, "too few"):
        if names:
            reasons.append(
                f"You count toward {rules_named(names, selection)}, and with equal chances "
                f"{effect} of those who do would be drawn."
            )
    return [" ".join(reasons), *draw]


def _chances_on_merit(decision: Decision, selection: Selection, decides: str) -> list[str]:
    ((column, own),), chance = decision.values.items(), decision.chance or 0
    text = (
        f"Chances follow the scores in {quote(column)}, and yours is {figure(own)}. Each is the "
        "chance of belonging to the best group that meets the rules, allowing for any uncertainty "
        "in the scores."
    )
    cause = "Your score and the rules" if decision.rules else "Your score"
    verdict = f"{cause} set your chance, and within it the draw {decides}."
    if decision.chances[1:]:
        # Who was left to compete with was itself a matter of luck.
        verdict = (
            "Your score and the rules set each chance, beside the offers that stood by then. "
            + (
                "They left you little or no chance in any draw."
                if decision.decided_by == "merit"
                else "Within these chances, the draws decided."
            )
        )
    elif decision.decided_by == "merit":
        level = "high enough for a place" if chance > 0.5 else "too low for a place"
        verdict = f"Your score {decides} your case: it is {level}."
        if decision.rules:
            verdict = f"{cause} {'decided' if selection.is_decided else 'decide'} your case."
        verdict += f" Luck has {'hardly any' if chance % 1 else 'no'} part in it."
    for names in decision.rules:
        when = " in the last draw" if decision.chances[1:] else ""
        verdict += (
            f" Some with no higher score had a better chance{when}, and the highest scores alone "
            f"would not have met {rules_named(names, selection)}."
        )
    return [text, verdict]


def _first_offers(decision: Decision, selection: Selection) -> list[str]:
    """Said of a later round, where the first offers did not follow its criteria."""
    terms = selection.terms
    how = {"ranking": f"by a ranking on {quote(terms.ranking_column or '')}", "draw": "by a draw"}
    if not selection.is_round or terms.first_offers not in how:
        return []
    chance = "".join(f", in which your chance was {percent(each)}" for each in decision.chances)
    return [f"The first offers were made {how[terms.first_offers]}{chance}."]


def _on_merit(decision: Decision, selection: Selection) -> str:
    assert selection.criteria is not None
    if decision.decided_by == "rules":
        return _by_the_rules(decision, selection)
    selected = decision.status == "selected"
    group = "group without you" if selected else "group with you in it"
    by = "By these criteria and the rules"
    if selected and decision.decided_by == "earlier offers":
        return "Your offer was made in an earlier round, and it stands."
    tie = (
        f"{by}, a {group} would have been just as good. So a tie decided your case, and not your "
        "merit."
    )
    verdict = {
        "merit": f"By these criteria, every {group} that meets the rules is worth less than the "
        "one selected."
        if decision.proven
        else f"By these criteria, no {group} was found that meets the rules and is as good as the "
        "one selected.",
        "tie": tie,
        "lot": f"{tie} {_BY_LOT}",
        "adds nothing": "By these criteria you would add nothing to those selected, so the place "
        "stayed empty.",
        "earlier offers": "Offers that had already been made were not taken back. Beside them, no "
        f"{group} was found that meets the rules and is as good as the one selected.",
        "unexplained": "The selection does not meet its own rules, so they cannot account for it."
        if selection.breaks_its_rules
        else f"{by}, a {group} would have been better than the one selected. So they do not "
        "account for the decision.",
    }.get(decision.decided_by, "How they bear on your case could not be worked out.")
    if selected and selection.settled.any() and decision.decided_by == "merit":
        verdict = f"You got a place that became free, and earlier offers stood. {verdict}"
    if rules := ", or else ".join(rules_named(names, selection) for names in decision.rules):
        verdict += (
            f" The rules also played a part in your place: {rules}."
            if selected
            else " You would have added more than someone who was selected, but taking you in "
            f"their place would have broken {rules}."
        )
    return f"{criteria(selection.criteria)} {verdict}"


def _by_the_rules(decision: Decision, selection: Selection) -> str:
    case = "So the rules decided your case, and not your merit."
    if any(0 < chance < 1 for chance in decision.chances):
        case = "So after that draw, the rules decided your case."
    return f"{_no_group(decision, selection)}. {case}"


def _no_group(decision: Decision, selection: Selection) -> str:
    group = "without you" if decision.status == "selected" else "with you in it"
    now = "now " if selection.is_round else ""
    why = "".join(
        f", because of {rules_named(names, selection)}" for names in decision.rules if names
    )
    return f"No group {group} can {now}meet the rules{why}"


def _enough(decision: Decision) -> list[str]:
    phrases = [
        f"{each.value:,.15g} in {quote(each.column)} (you have {figure(each.own)})"
        for each in decision.enough
    ]
    text = (
        f"With everything else the same, {' or '.join(phrases)} would have been enough. This is "
        "rounded up, so a little less might have done too."
    )
    return [text] if phrases else []
