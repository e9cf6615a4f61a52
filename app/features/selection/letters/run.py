"""Letters: one for every candidate of a selection."""

from app.core.errors import InvalidInput
from app.features.selection.letters.schemas import (
    MOST_LETTERS,
    MOST_SEARCHED,
    Letter,
    LettersRequest,
    LettersResult,
)
from app.features.selection.shared.assignments import letters as applicants
from app.features.selection.shared.assignments.rounds import assignment_of, resume
from app.features.selection.shared.decisions import SEARCH_SECONDS, Decisions
from app.features.selection.shared.population import Population, read_population
from app.features.selection.shared.report.letters import write_letter
from app.features.selection.shared.rounds import follow_latest
from app.features.selection.shared.schemas.letters import Decision
from app.features.selection.shared.selections import read_selection
from app.schemas.records import Records
from app.services.context import Context

_SEARCHES_A_LETTER = 4


def run(request: LettersRequest, context: Context) -> LettersResult:
    if asked := assignment_of(request.policy, context):
        return _for_applicants(request, asked, context)
    population = read_population(request, context)
    count = population.size
    _require_at_most(MOST_LETTERS, count, "")
    selection = read_selection(
        request.policy, request.utility, request.constraints, population, context
    )
    # Together the searches end well before the job would be stopped.
    seconds = context.limits.max_job_seconds / (2 * _SEARCHES_A_LETTER * count)
    decisions, found = Decisions(selection, min(seconds, SEARCH_SECONDS)), []
    if decisions.need_searches:
        _require_at_most(MOST_SEARCHED, count, " where each needs a search")
    for who in range(count):
        found.append(decisions.of(who))
        if not who % max(count // 100, 1):
            context.progress(who / count)
    letters = [write_letter(each, selection) for each in found]
    return _result(population, selection.later_round, found, letters, context)


def _for_applicants(request: LettersRequest, asked: str, context: Context) -> LettersResult:
    latest = follow_latest(asked, context)
    assigned, first, _ = resume(latest, request, context)
    population = assigned.applications.population
    _require_at_most(MOST_LETTERS, population.size, "")
    found = [applicants.decide(assigned, who) for who in range(population.size)]
    letters = [applicants.write(each, first) for each in found]
    return _result(population, None if latest == asked else latest, found, letters, context)


def _result(
    population: Population,
    later_round: str | None,
    found: list[Decision],
    letters: list[str],
    context: Context,
) -> LettersResult:
    return LettersResult(
        later_round=later_round,
        letters=Records(
            Letter,
            id=population.ids,
            carried=population.carried(),
            status=[each.status for each in found],
            decided_by=[each.decided_by for each in found],
            letter=letters,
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
