"""What a job says where the lot has broken a tie."""

from collections.abc import Sequence

from app.core.text import quote_all
from app.features.selection.shared.population import Population

_MOST_NAMED = 100


def tie_message(tied: Sequence[str], population: Population) -> str:
    """`tied` are the ids of all whom an equally good choice treats differently."""
    message = (
        f"A lot decided among {len(tied):,} people, as another choice among them is just as good: "
        f"{quote_all(tied, _MOST_NAMED)}."
    )
    if population.numbered:
        message += " Without `id_column`, reordering the rows changes the lot."
    return message
