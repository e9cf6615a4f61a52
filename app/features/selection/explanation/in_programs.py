"""One applicant's case in an assignment to programs, where no set is valued."""

from app.features.selection.explanation.schemas import ExplanationRequest, ExplanationResult, Named
from app.features.selection.shared.assignments import letters
from app.features.selection.shared.assignments.rounds import resume
from app.features.selection.shared.rounds import follow_latest
from app.services.context import Context


def explain_applicant(
    request: ExplanationRequest, asked: str, context: Context
) -> ExplanationResult:
    latest = follow_latest(asked, context)
    assigned, first, _ = resume(latest, request, context)
    population = assigned.applications.population
    who = population.position(request.candidate, "/candidate")
    decision, groups, carried = (
        letters.decide(assigned, who),
        population.groups,
        population.carried(),
    )
    letter = letters.write(decision, first)
    person = Named(
        id=population.ids[who],
        carried=None if carried is None else carried[who],
        group=groups.labels[groups.codes[who]] if groups else None,
        probability=float(assigned.placed[who]),
        emc=0,
        contribution=0,
        interaction=None,
    )
    return ExplanationResult(
        **person.model_dump(exclude={"interaction"}),
        summary=letter.partition("\n")[0],
        letter=letter,
        decision=decision,
        later_round=None if latest == asked else latest,
        valued=False,
        shapley=None,
        rank=1,
        tied_with=population.size - 1,
        emc_rank=1,
        population_size=population.size,
        by_outcome=[],
        cost=0,
        complements=[],
        substitutes=[],
        candidates=[person],
        adding=None,
        dropping=None,
        best_swap=None,
        best_allowed_swap=None,
        warnings=context.warnings,
        provenance=context.provenance(),
    )
