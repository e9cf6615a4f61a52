"""What a search for the subgroups that are treated worst says."""

from app.core.stats.rates import RATES
from app.features.audits.subgroup_search.schemas import SubgroupSearchRequest, SubgroupSearchResult
from app.features.rates.report import estimates, sentences
from app.reports import words
from app.schemas.common import Finding


def find(request: SubgroupSearchRequest, result: SubgroupSearchResult) -> Finding:
    rate = RATES[result.rate].words
    reading = [sentences.good_outcome(request, result), *sentences.coding(request, result)]
    if untested := [each for each in result.subgroups if each.p_value is None]:
        reading.insert(
            0,
            f"Where {estimates.conditions(untested[0].conditions)}, the {rate} stood out in the "
            f"search, but could not be tested. {untested[0].difference.reason}",
        )
    if not (confirmed := [each for each in result.subgroups if each.confirmed]):
        return Finding(
            headline=f"The search confirmed no subgroup with a {result.direction} {rate} than the "
            "rest, which does not show that everyone is treated alike.",
            notes=[
                "A small subgroup, or one that these features cannot describe, would be missed.",
                *reading,
            ],
        )
    worst, *others = confirmed
    conditions = estimates.conditions(worst.conditions)
    columns = words.listing(words.quoted(each.column) for each in worst.conditions)
    figures = (
        f"the {rate} is {words.percent(worst.rate.value)}, against "
        f"{words.percent(worst.rest.value)} for everyone else, by more than chance explains."
    )
    more = f" {words.counted(len(others), 'more subgroup is', 'more subgroups are')} confirmed."
    return Finding(
        headline=words.headline(
            f"Where {conditions}, {figures}",
            f"In a subgroup that is marked out by {columns}, {figures}",
            f"In one subgroup, {figures}",
        ),
        notes=[
            f"The subgroup is the {words.counted(worst.size, 'person', 'people')} for whom "
            f"{conditions}. Its rate was measured on {words.count(worst.tested)} whom the search "
            f"did not see. The difference is {estimates.span(worst.difference, estimates.points)} "
            f"points, at {words.level(result.confidence)} confidence.{more * bool(others)}",
            "The search shows who is treated differently, and not whether that is justified. A "
            "feature that rightly bears on the decision will be found too.",
            *reading,
        ],
    )
