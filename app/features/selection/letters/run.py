"""Letters: one for every candidate of a selection."""

from app.core.errors import InvalidInput
from app.features.selection.letters.schemas import (
    MOST_LETTERS,
    MOST_SEARCHED,
    Letter,
    LettersRequest,
    LettersResult,
)
from app.features.selection.shared.decisions import SEARCH_SECONDS, Decisions
from app.features.selection.shared.population import read_population
from app.features.selection.shared.report.letters import write_letter
from app.features.selection.shared.selections import read_selection
from app.schemas.records import Records
from app.services.context import Context

_SEARCHES_A_LETTER = 4


def run(request: LettersRequest, context: Context) -> LettersResult:
    population = read_population(request, context)
    count = population.size
    _require_at_most(MOST_LETTERS, count, "")
    selection = read_selection(
        request.policy, request.utility, request.constraints, population, context
    )
    if selection.lacking:
        raise InvalidInput(selection.lacking, pointer="/policy/job_id")
    # Together the searches end well before the job would be stopped.
    seconds = context.limits.max_job_seconds / (2 * _SEARCHES_A_LETTER * count)
    decisions, found = Decisions(selection, min(seconds, SEARCH_SECONDS)), []
    if decisions.need_searches:
        _require_at_most(MOST_SEARCHED, count, " where each needs a search")
    for who in range(count):
        found.append(decisions.of(who))
        if not who % max(count // 100, 1):
            context.progress(who / count)
    return LettersResult(
        later_round=selection.later_round,
        letters=Records(
            Letter,
            id=population.ids,
            carried=population.carried(),
            status=[each.status for each in found],
            decided_by=[each.decided_by for each in found],
            letter=[write_letter(each, selection) for each in found],
        ),
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _require_at_most(most: int, count: int, where: str) -> None:
    if count > most:
        raise InvalidInput(
            f"There are {count:,} candidates, and one job writes at most {most:,} letters{where}. "
            "An explanation writes one person's letter among any number.",
            pointer="/data",
        )
