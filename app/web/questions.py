"""What a person may want to know, and the request that answers each question."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from app.schemas.classifier.monitors import EventsRequest, MonitorRequest
from app.schemas.classifier.rules import DecisionsRequest
from app.schemas.common import Data, Schema
from app.services.catalog import job_kinds
from app.services.classifier import monitors, rules

OUTPUT = (
    "prediction_column",
    "positive_prediction",
    "score_column",
    "score_direction",
    "threshold",
)
"""The fields that say how a file gives the decision."""


@dataclass(frozen=True)
class Question:
    """`noun` names its answer in lists, and `button` sends its form to the route at `path`.

    `python` is the client's call that does the same. Both may hold the id of the `subject`, which
    is the sort of stored thing that the question is about. The form does not ask what is `settled`.
    """

    name: str
    title: str
    about: str
    noun: str
    button: str
    request: type[Schema]
    path: str
    python: str
    subject: str = ""
    settled: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The request's JSON schema. Where it has no data, the form asks for a sample."""
        schema = self.request.model_json_schema()
        schema["properties"].setdefault("data", {"title": Data.__name__, "properties": {}})
        for name in self.settled:
            del schema["properties"][name]
        return schema

    @property
    def scopes(self) -> list[str]:
        return [each.__name__ for each in self.request.__mro__]


def _job(kind: str, title: str, about: str, noun: str, button: str) -> Question:
    job = job_kinds()[kind]
    python = f'run("{job.path.removeprefix("/v1/")}", **request)'
    return Question(kind, title, about, noun, button, job.request, job.path, python)


MONITOR = Question(
    "monitor",
    "Are our decisions still fair?",
    "Watch decisions as they are made, and get an alarm once a limit is really exceeded.",
    "Monitor",
    "Start watching",
    MonitorRequest,
    monitors.PATH,
    "monitors.create(**request)",
)


TOPICS = {
    "Check decisions that were made": [
        _job(
            "audit",
            "Do our decisions treat groups alike?",
            "Compare who is hired, approved or flagged, and how sure the data lets you be.",
            "Audit",
            "Run the audit",
        ),
        _job(
            "impact_ratios",
            "What are our impact ratios?",
            "Four-fifths tables by sex, by ethnicity and by both, in the manner of Local Law 144.",
            "Impact ratios",
            "Make the tables",
        ),
        _job(
            "value_audit",
            "Do pay or prices differ by group?",
            "Compare an amount, also among people in the same job or grade.",
            "Audit of amounts",
            "Run the audit",
        ),
        _job(
            "subgroup_search",
            "Who is treated worst?",
            "Search for a group that nobody thought to check.",
            "Subgroup search",
            "Search",
        ),
        _job(
            "proxy_audit",
            "What if we only have estimates of people's groups?",
            "Audit with chances, such as those from surnames and addresses.",
            "Audit by proxy",
            "Run the audit",
        ),
    ],
    "Make decisions fairer, and keep them so": [
        _job(
            "fit",
            "How do we close the gap?",
            "Find the fair rule that makes the fewest mistakes, and use it on new people.",
            "Fair rule",
            "Find the rule",
        ),
        _job(
            "frontier",
            "What does fairness cost?",
            "See how mistakes grow as the gap is narrowed.",
            "Cost of fairness",
            "Work out the costs",
        ),
        _job(
            "model_comparison",
            "Is there a less discriminatory alternative?",
            "Compare the model in use with others, on the same people.",
            "Comparison of models",
            "Compare the models",
        ),
        MONITOR,
    ],
    "Choose a cohort, a team or a panel": [
        _job(
            "optimization",
            "Whom should we select?",
            "Find the best cohort or team within your places, quotas and budget.",
            "Best selection",
            "Find the best selection",
        ),
        _job(
            "lottery",
            "How do we choose by lot, within quotas?",
            "Give everyone as equal a chance as the quotas allow.",
            "Lottery",
            "Make the lottery",
        ),
        _job(
            "draw",
            "Who is drawn?",
            "Hold the draw of a lottery, in a way that anyone can check.",
            "Draw",
            "Draw",
        ),
        _job(
            "waiting_list",
            "Someone declined. Who is next?",
            "Refill places without taking anyone's offer away.",
            "Waiting list",
            "Make the waiting list",
        ),
    ],
    "Account for a choice": [
        _job(
            "explanation",
            "Why was this person chosen, or not?",
            "Explain one result, with a letter that you can send.",
            "Explanation",
            "Explain",
        ),
        _job(
            "evaluation",
            "What does each person add?",
            "Measure everyone's merit under the way that you choose now.",
            "Merit",
            "Measure merit",
        ),
        _job(
            "comparison",
            "Which way of choosing is best?",
            "Set your ranking beside the best choice and a lottery.",
            "Comparison of choices",
            "Compare",
        ),
        _job(
            "outcome_model",
            "What can past cohorts tell us?",
            "Learn to predict results, and select on those predictions.",
            "Outcome model",
            "Learn from the file",
        ),
    ],
}

_ABOUT_ONE_THING = [
    Question(
        "decisions",
        "What does the rule decide?",
        "Apply the rule to a file of new people. The file needs the columns that the rule reads.",
        "Decisions",
        "Decide",
        DecisionsRequest,
        f"{rules.DOCUMENTS.path}/{{rule}}/decisions",
        'rules.get("{rule}").decide(**request)',
        "rule",
    ),
    replace(
        MONITOR,
        name="rule_monitor",
        title="Does the rule stay fair?",
        about="Choose this monitor whenever the rule decides, and it will watch those decisions.",
        subject="rule",
        settled=dict.fromkeys(OUTPUT) | {"prediction_column": "decision"},
    ),
    Question(
        "events",
        "What was decided, and what happened?",
        "Give new decisions in the order in which they were made, with the monitor's columns. To "
        "add what really happened to earlier ones, a file needs only their ids and outcomes.",
        "Record",
        "Record them",
        EventsRequest,
        f"{monitors.PATH}/{{monitor}}/events",
        'monitors.get("{monitor}").record(**request)',
        "monitor",
    ),
]

QUESTIONS = {each.name: each for topic in [*TOPICS.values(), _ABOUT_ONE_THING] for each in topic}
JOB_NOUNS = {name: each.noun for name, each in QUESTIONS.items() if name in job_kinds()}
