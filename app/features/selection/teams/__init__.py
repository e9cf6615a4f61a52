"""Teams: everyone in exactly one team, with the teams as good or as even as they can be."""

from app.features.selection.teams import infeasible
from app.features.selection.teams.schemas import TeamsRequest, TeamsResult
from app.features.selection.teams.tables import TABLES
from app.kinds import JobKind, Question, Showcase, Topic

KIND = JobKind(
    package=__name__,
    name="teams",
    path="/v1/selection/teams",
    summary="Split everyone into teams",
    description=(
        "Puts everyone in one of `teams` teams, whose sizes differ by at most one, for the highest "
        "total utility or the strongest weakest team. Up to 20 people the split is proved best, "
        "and otherwise it comes with an upper bound. Rules that cannot hold together give an "
        "`infeasible` problem, whose `conflict` names them."
    ),
    request=TeamsRequest,
    result=TeamsResult,
    method="form_teams",
    question=Question(
        topic=Topic.CHOOSE,
        title="How do we split everyone into teams?",
        about="Make even teams from a class, and say who goes together or apart.",
        noun="Teams",
        button="Form the teams",
    ),
    table="roster",
    tables=TABLES,
    # The main table is for posting, so it comes without anyone's marks.
    workbook="teams",
    describe_failure=infeasible.describe,
    showcase=Showcase(
        file="pupils",
        label="Split a class of 28 into 7 teams",
        request={
            "name": "Example: a class of 28 in 7 teams",
            "id_column": "id",
            "group_columns": ["gender"],
            "teams": 7,
            "utility": {"kind": "log_linear", "outcome_columns": ["math", "writing", "design"]},
            "together": [["P03", "P17"]],
            "apart": [["P05", "P06", "P21"]],
            "never_alone": ["gender"],
        },
    ),
    example={
        "data": {"columns": {"id": list("ABCDEF"), "mark": [9, 8, 6, 5, 4, 2]}},
        "id_column": "id",
        "teams": 2,
        "utility": {"kind": "additive", "value_column": "mark"},
        "apart": [["E", "F"]],
    },
)
