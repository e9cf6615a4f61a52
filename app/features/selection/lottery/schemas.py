"""A lottery in which every set meets the constraints, with chances as equal as those allow."""

from pydantic import field_validator

from app.features.selection.shared.schemas.constraints import Constraints
from app.features.selection.shared.schemas.lotteries import FoundLottery, Merit
from app.features.selection.shared.schemas.population import PopulationRequest
from app.features.selection.shared.schemas.search import Seconds
from app.schemas.common import Result


class LotteryRequest(PopulationRequest):
    constraints: Constraints
    """What every set must meet. It needs `size`."""
    merit: Merit | None = None
    """With it, each chance is the probability of belonging to the valid set with the most merit.
    Without it, chances are as equal as they can be."""
    time_limit: Seconds = 120
    """Seconds of search, after which the lottery so far is returned with its bound or its error."""

    @field_validator("constraints")
    @classmethod
    def _has_a_size(cls, constraints: Constraints) -> Constraints:
        if constraints.size is None or constraints.size.max is None:
            raise ValueError("a lottery needs a maximum in `size`")
        return constraints


class LotteryResult(FoundLottery, Result):
    """Everyone's chance, and the sets that give it."""
