"""A letter for every candidate."""

from app.features.selection.shared.schemas.constraints import Constraints
from app.features.selection.shared.schemas.letters import Cause, Status
from app.features.selection.shared.schemas.policies import PolicySpec
from app.features.selection.shared.schemas.population import PopulationRequest
from app.features.selection.shared.schemas.utilities import UtilitySpec
from app.schemas.common import NOTHING_RANDOM, Carried, Result, Schema
from app.schemas.records import Records

MOST_LETTERS = 20_000
MOST_SEARCHED = 2_000


class LettersRequest(PopulationRequest):
    utility: UtilitySpec | None = None
    """What a set is worth. A ranking, an assignment and a selection by lot need none."""
    policy: PolicySpec
    """The selection. Where later rounds have changed its offers, the letters follow the latest."""
    constraints: Constraints | None = None
    """The rules of a selection that is given by hand. A job brings its own."""

    def without_effect(self) -> dict[str, str]:
        unused = {} if self.policy.kind == "ranking" else {"seed": NOTHING_RANDOM}
        if self.policy.kind == "optimized":
            unused["constraints"] = "letters follow the rules of the job that selected"
        return unused


class Letter(Schema):
    id: str
    """The candidate."""
    carried: Carried | None = None
    """Their cells in `carry_columns`, such as a name and an address."""
    status: Status
    """Where they stand in the latest round. It is undecided before a draw."""
    decided_by: Cause
    """As in an explanation's `decision`."""
    letter: str
    """Text that can be sent to them. It names nobody else."""


class LettersResult(Result):
    """What to tell each candidate."""

    later_round: str | None
    """The job that the letters follow in place of `policy`, since it has changed the offers."""
    letters: Records[Letter]
    """Everyone, in the population's order."""
