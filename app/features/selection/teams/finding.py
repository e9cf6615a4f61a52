"""How even the teams are, and how near they are to the best split there is."""

from collections.abc import Iterable

from app.features.selection.shared.findings import valued_by
from app.features.selection.teams.schemas import TeamsRequest, TeamsResult
from app.reports import words
from app.schemas.common import Finding

_MOST_COLUMNS = 4


def find(request: TeamsRequest, result: TeamsResult) -> Finding:
    sizes = sorted({len(team.members) for team in result.teams})
    rules = len(result.constraints_met)
    rules += len(request.together) + len(request.apart) + len(request.never_alone)
    other = "other split" + " that the rules allow" * (rules > 0)
    better = "a higher total" if result.objective == "total" else "a stronger weakest team"
    if result.optimality_gap is None:
        claim = f"some {other} may have {better}"
    elif result.optimality_gap == 0:
        claim = f"no {other} has {better}"
    else:
        what = "their total" if result.objective == "total" else "the weakest"
        claim = f"no {other} raises {what} by more than {words.at_most(result.optimality_gap, 2)}"
    teams = f"These {len(result.teams):,} teams of {' or '.join(map(str, sizes))}"
    headline = f"{teams} are worth {_span(team.value for team in result.teams)} each, and {claim}."
    notes = _evenness(result)
    if len(sizes) > 1:
        notes.append(
            "A whole team is valued, and not its average member. So smaller teams may "
            "have been given stronger members, or be worth less."
        )
    if rules:
        notes.append("Every team was checked against every rule.")
    notes.append(
        f"A team's worth is measured by {words.visible(valued_by(request.utility))}. A team that "
        "is worth more is taken to be the good outcome for its members."
    )
    private = "This report says what each member adds, which is private. Hand out the list to post."
    return Finding(headline=headline, notes=[*notes, private])


def _evenness(result: TeamsResult) -> list[str]:
    notes = []
    if columns := list(result.teams[0].means)[:_MOST_COLUMNS]:
        means = (
            f"{_span((team.means[column] for team in result.teams), 3)} in {words.quoted(column)}"
            for column in columns
        )
        notes.append(f"The teams' averages are {words.listing(means)}.")
    if result.random_values:
        notes.append(
            f"Teams drawn at random would typically be worth {_span(result.random_values)}."
        )
    return notes


def _span(values: Iterable[float], digits: int = 4) -> str:
    """The lowest and the highest, or one number where they read the same."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(words.number(ordered[end], digits) for end in (0, -1)))
