"""Drawing the free seats of a panel again."""

from dataclasses import replace

import numpy as np
import orjson

from app.core.errors import InvalidInput
from app.core.types import Bools, Floats
from app.features.selection.shared.lotteries import find_lottery
from app.features.selection.shared.policies import by_candidate, earlier_job, ticket_list
from app.features.selection.shared.schemas.constraints import Range
from app.features.selection.shared.schemas.policies import OptimizedPolicy
from app.features.selection.waiting_list.schemas import Redraw, WaitingListRequest
from app.features.selection.waiting_list.start import Start
from app.services.context import Context


def seed_of_draw(request: WaitingListRequest, context: Context) -> int:
    """With `seed_text` it is 0, so that whoever asks has no say in the list of panels."""
    if request.seed_text is not None:
        return 0
    return request.seed if "seed" in request.model_fields_set else context.draw_seed()


def draw_again(
    request: WaitingListRequest, start: Start, seed: int, context: Context
) -> tuple[Bools, Floats, Redraw | None]:
    """Who is selected, everyone's chance in the last draw that concerned them, and the lottery.

    It adds the draw to `start.terms`.
    """
    assert isinstance(request.policy, OptimizedPolicy)
    if start.terms.copied and request.constraints is None:
        _require_rules_in_draw(request.policy, context)
    population, spec = start.population, start.rules.spec
    chances = by_candidate(request.policy, "probability", population, context).astype(np.float64)
    if not start.amended and (start.kept == start.offered).all():
        return start.kept, chances, None
    if spec.size is None or spec.size.max is None:
        least = spec.size.min if spec.size else None
        size = Range(min=least, max=max(start.terms.places or 0, least or 0))
        spec = spec.model_copy(update={"size": size})
    found = find_lottery(
        replace(start.rules.source, carry_columns=()),
        spec,
        context,
        seed=seed,
        time_limit=request.time_limit,
        merit=start.terms.merit,
        staying=population.ids_of(start.kept),
        declined=population.ids_of(start.declined),
    )
    ticket, sets = None, found.policy.sets
    if request.seed_text is None:
        chosen = np.random.default_rng([seed, 1]).choice(len(sets), p=[s.probability for s in sets])
    else:
        tickets = ticket_list(found.policy)
        chosen = tickets.holder(ticket := tickets.ticket(request.seed_text))
    members = population.mask(sets[chosen].members, "/policy")
    seeking, now = ~start.kept & ~start.declined, found.candidates.frame["probability"].to_numpy()
    if not (hopeful := seeking & (now > 0)).any():
        return members, chances, None
    start.terms.draws.append(
        dict(zip(population.ids_of(hopeful), now[hopeful].tolist(), strict=True))
    )
    chances = np.where(seeking, now, chances)
    if not (pool := seeking & start.rules.constraints.free).any():
        return members, chances, None
    redraw = Redraw(
        equal_chance=found.equal_chance or 0.0,
        min_probability=chances[pool].min(),
        max_probability=chances[pool].max(),
        policy=found.policy,
        commitment=found.commitment,
        ticket=ticket,
    )
    return members, chances, redraw


def _require_rules_in_draw(policy: OptimizedPolicy, context: Context) -> None:
    """Only the first round needs this, as it hands its rules on."""
    job = earlier_job(policy, context)
    if job.kind == "draw" and orjson.loads(job.request).get("constraints") is None:
        raise InvalidInput(
            "This draw was given its lists or chances directly, so the rules and merits behind "
            "them are not known. Draw again from the lottery's job, where the same `seed_text` "
            "gives the same people, and continue that draw. Or give the rules as `constraints`, "
            "left empty if there are none. Free seats then go by chances as equal as those "
            "allow, and not by merit.",
            pointer="/constraints",
        )
