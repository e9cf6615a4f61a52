"""Search half of the people for the subgroups that are treated worst, and test them on the rest."""

from app.features.audits.subgroup_search.schemas import SubgroupSearchRequest, SubgroupSearchResult
from app.kinds import JobKind, Question, Topic, ask

KIND = JobKind(
    package=__name__,
    name="subgroup_search",
    path="/v1/classifier/subgroup-searches",
    summary="Find who is treated worst",
    description="Looks for combinations of features under which a rate is worst, where nobody "
    "named the group. It searches a random half of the rows, and confirms on the other half.",
    request=SubgroupSearchRequest,
    result=SubgroupSearchResult,
    method="search_subgroups",
    question=Question(
        topic=Topic.CHECK,
        title="Who is treated worst?",
        about="Search for a group that nobody thought to check.",
        noun="Subgroup search",
        button="Search",
    ),
    next_steps=lambda job: [ask("audit", "Audit these decisions by group", job=job.id)],
    table="subgroups",
    example={
        "data": {
            "columns": {
                "gender": ["F", "F", "F", "F", "M", "M", "M", "M"],
                "age": ["young", "young", "old", "old"] * 2,
                "hired": [1, 0] * 4,
                "people": [300, 300, 60, 140, 290, 310, 105, 95],
            }
        },
        "feature_columns": ["gender", "age"],
        "prediction_column": "hired",
        "weight_column": "people",
    },
)
