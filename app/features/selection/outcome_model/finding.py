"""How well an outcome model predicts, and whom it overrates or underrates."""

from app.features.selection.outcome_model.schemas import (
    OutcomeModelRequest,
    OutcomeModelResult,
)
from app.reports import words
from app.schemas.common import Finding


def find(request: OutcomeModelRequest, result: OutcomeModelResult) -> Finding:
    notes = [
        "These figures come from rows that the model had not seen. They describe people like those "
        "whose outcomes are known, and may not hold for applicants who would have been turned "
        "away.",
        *_bias(result),
        *_readings(result),
        _good_outcome(result),
    ]
    return Finding(headline=_headline(result), notes=notes)


def _good_outcome(result: OutcomeModelResult) -> str:
    good = {score.outcome: f"a higher {words.quoted(score.outcome)}" for score in result.scores}
    for each in result.yes_no_outcomes:
        yes, no = (words.listing(map(words.quoted, values)) for values in (each.yes, each.no))
        good[each.outcome] = f"{yes} in {words.quoted(each.outcome)}" + f" (against {no})" * bool(
            no
        )
    return (
        f"The good outcome is taken to be {words.listing(good.values())}: a selection that uses "
        "this model prefers it."
    )


def _readings(result: OutcomeModelResult) -> list[str]:
    notes = []
    if result.found_codes:
        notes.append(
            f"The numbers in {words.listing(map(words.quoted, result.found_codes))} were read as "
            "codes for categories, since that predicts clearly better than reading them as amounts."
        )
    if amounts := [words.quoted(f.column) for f in result.features if f.kind == "numeric"]:
        notes.append(
            f"The numbers in {words.listing(amounts, 12)} were read as amounts. If some are codes, "
            "say so and fit again."
        )
    return notes


def _headline(result: OutcomeModelResult) -> str:
    useful = sorted((s for s in result.scores if s.beats_the_mean), key=lambda s: s.r2 or 0)
    if not useful:
        return "The model is not shown to predict better than giving everyone the average."
    low, high = (words.percent(score.r2) for score in (useful[0], useful[-1]))
    share = low if low == high else f"{low} to {high}"
    count = words.counted(len(useful), "outcome")
    which = words.quoted(useful[0].outcome) if len(useful) == 1 else count
    others = len(result.scores) - len(useful)
    rest = f", and is not shown to predict {words.counted(others, 'other')}" if others else ""
    forms = (f"The model explains {share} of the variation in {w}{rest}." for w in (which, count))
    return words.headline(*forms)


def _bias(result: OutcomeModelResult) -> list[str]:
    known = [
        (abs(s.bias / s.bias_error), s) for s in result.group_scores if s.bias and s.bias_error
    ]
    if not known:
        return []
    _, score = max(known, key=lambda pair: pair[0])
    side = "high" if (score.bias or 0) > 0 else "low"
    return [
        f"The clearest of {words.counted(len(known), 'check')} by group is for "
        f"{words.group_phrase(score.group)}: {words.quoted(score.outcome)} is predicted too {side} "
        f"by {words.number(abs(score.bias or 0), 3)} on average. Chance alone can account for "
        f"about {words.number(2 * (score.bias_error or 0), 2)}, and more where there are many "
        "checks."
    ]
