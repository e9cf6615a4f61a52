"""A stored rule in plain words. It leaves out the salt, with which one could pick an id."""

from datetime import UTC, datetime

import numpy as np

from app.core.rules.rule import differs_by_group
from app.core.warnings import Code
from app.features.rates.report import rates
from app.features.rules.shared.report import sentences, steps
from app.features.rules.shared.rule_features import read_index
from app.features.rules.shared.rules import DOCUMENTS, prediction_coding, read_rule, read_steps
from app.features.rules.shared.schemas.rule_index import (
    FeatureTerm,
    IndexClass,
    RuleIndex,
    ScoreTerm,
)
from app.features.rules.shared.schemas.rules import Rule
from app.inputs.law import GROUP_USE
from app.reports import words
from app.reports.asked import settings_in
from app.reports.html import report_page
from app.reports.parts import Columns, Report, Table, tabulate
from app.schemas.common import Finding, Notice
from app.services.context import Context
from app.storage import documents
from app.storage.owned import summary_of


def page(context: Context, rule_id: str) -> bytes:
    with context.database.transaction() as connection:
        row = documents.repository(DOCUMENTS.name).get(connection, context.owner, rule_id)
        rule = read_rule(documents.body(connection, context.owner, DOCUMENTS.name, rule_id))
    if name := summary_of(row).get("name"):
        rule = rule.model_copy(update={"name": name})
    finding = Finding(
        headline=sentences.inputs(rule),
        notes=[
            "To be selected is to get a yes, which is taken to be "
            f"{'bad' if rule.favorable else 'good'} for the person.",
            *([sentences.INDEX] if rule.index else []),
            *_readings(rule),
            _draws(rule),
        ],
    )
    report = Report(
        title=f"Decision rule {words.quoted(rule.name)}" if rule.name else "Decision rule",
        charts=[steps.step_chart(rule, [1] * len(rule.groups))],
        tables=[steps.step_table(rule), *_index_tables(rule)],
        method=[_purpose(rule), "This page leaves out the salt, which is the key of the draws."],
    )
    return report_page(
        report,
        finding,
        _warnings(rule),
        date=datetime.fromtimestamp(row.created_at, UTC),
        source="A stored rule",
        settings=settings_in(rule, only=("criterion", "tolerance", "costs")),
        provenance=[("Rule", rule_id), ("Format", str(rule.format_version))],
    )


def _readings(rule: Rule) -> list[str]:
    """How values are read, and which are refused."""
    sentences = []
    if rule.prediction_column is not None:
        yes = words.listing(map(words.quoted, prediction_coding(rule).listed))
        sentences.append(f"The predictions that count as yes are {yes}.")
    if rule.unknown_values:
        values = [
            words.quoted(value) if value else "an empty cell" for value in rule.unknown_values
        ]
        sentences.append(f"These mean that the group is not known: {words.listing(values)}.")
    unseen = "group" if rule.steps is None else "category" if rule.index else ""
    also = f", or with a {unseen} that the rule never saw," if unseen else ""
    return [" ".join([*sentences, f"A person with a missing value{also} gets no decision."])]


def _draws(rule: Rule) -> str:
    if not rule.draws:
        return "Nothing is left to chance, so the rule needs no ids."
    return (
        "A draw is fixed by the person's id, so one person always gets the same answer, while two "
        "who look the same to the rule can get different ones."
    )


def _purpose(rule: Rule) -> str:
    aim = "with no limit on the gap between groups"
    if rule.criterion != "none":
        aim = (
            f"while no two groups differ in the {rates.compares(rule.criterion)} by more than "
            f"{words.number(100 * rule.tolerance)} percentage points"
        )
    return (
        f"The rule's document says that it was fitted for the least cost of mistakes, {aim}. This "
        "page does not check that. The report of the fit has the evidence, and any capacity, "
        "impact ratio or guarantee that was asked for."
    )


def _warnings(rule: Rule) -> list[Notice]:
    if len(chances := {band.probability for own in steps.bands(rule) for band in own}) == 1:
        chance = words.percent(*chances)
        message = f"The rule gives everyone the same chance, {chance}, whatever their data."
        return [Notice.of(Code.CONSTANT_RULE, message)]
    by_group = rule.groups and differs_by_group([read_steps(each.steps) for each in rule.groups])
    if by_group or sentences.group_features(rule):
        message = f"The rule can treat two people differently because of their group. {GROUP_USE}"
        return [Notice.of(Code.USES_PROTECTED_GROUP, message)]
    if rule.index is not None and len({tuple(c.group.values()) for c in rule.index.classes}) > 1:
        message = (
            "The rule estimates a person's group from their features. Deciding through features "
            "that stand in for a protected group can be unlawful too."
        )
        return [Notice.of(Code.PROXY_FEATURES, message)]
    return []


def _index_tables(rule: Rule) -> list[Table]:
    if (index := rule.index) is None:
        return []
    outcomes = {True: "yes", False: "no", None: "not known"}
    classes: Columns[IndexClass] = {
        "Group": lambda each: words.group_name(each.group),
        "Outcome": lambda each: outcomes[each.label],
        "Index": lambda each: words.number(each.value, 3),
    }
    names = [rule.output_column, *rule.feature_columns]
    effects = _effects(index)
    features: Columns[int] = {
        "Column": lambda k: words.name(names[k]),
        "Index at each value": effects.__getitem__,
    }
    alone = (
        "The index of someone whose other columns have their middle value or first category. For "
        "other people it differs. A number beyond either end counts as that end."
    )
    caption = (
        "The index of someone who is sure to be of that group and outcome. A person's own index "
        "is the average of these, weighted by their estimated chances."
    )
    return [
        tabulate("What makes up the index", index.classes, classes, caption, text_columns=2),
        tabulate("What each column does", range(len(names)), features, alone, text_columns=2),
    ]


def _effects(index: RuleIndex) -> list[str]:
    """For the score and each feature, the index as it alone runs through its values."""
    terms: list[ScoreTerm | FeatureTerm] = [index.score, *index.features]
    usual = [term.knots[len(term.knots) // 2] if term.knots else 0 for term in terms]
    compute, texts = read_index(index), []
    for k, term in enumerate(terms):
        values = np.array(term.knots or range(len(term.effects)))
        people = [values if j == k else np.full(len(values), own) for j, own in enumerate(usual)]
        categories = term.categories if isinstance(term, FeatureTerm) else None
        labels = map(words.quoted, categories) if categories else map(words.number, values)
        pairs = zip(compute(people), labels, strict=True)
        texts.append(words.listing((f"{words.number(x, 2)} at {at}" for x, at in pairs), 12))
    return texts
