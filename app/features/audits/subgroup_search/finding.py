"""What a search for the subgroups that are treated worst says."""

from app.core.stats.rates import RATES
from app.features.audits.subgroup_search.schemas import SubgroupSearchRequest, SubgroupSearchResult
from app.features.rates.report import estimates, sentences
from app.features.rates.report.terms import terms_of
from app.reports import words
from app.schemas.common import Caution, Finding


def find(request: SubgroupSearchRequest, result: SubgroupSearchResult) -> Finding:
    names = [
        f"share {terms_of(request, result.favorable).meaning(result.rate)}",
        RATES[result.rate].words,
    ]
    notes = [sentences.good_outcome(request, result), *sentences.coding(request, result)]
    if untested := [each for each in result.subgroups if each.p_value is None]:
        text = (
            f"Where {estimates.conditions(untested[0].conditions)}, the {names[1]} stood out in "
            f"the search, but could not be tested. {untested[0].difference.reason}"
        )
        notes.insert(0, Caution(text))
    # A share of those with an outcome has a clause too many for a headline.
    names = names[result.rate != "selection_rate" :]
    if not (confirmed := [each for each in result.subgroups if each.confirmed]):
        headline = words.headline(
            *(
                f"The search confirmed no subgroup with a {result.direction} {rate} than the "
                "rest, which does not show that everyone is treated alike."
                for rate in names
            )
        )
        missed = "A small subgroup, or one that these features cannot describe, would be missed."
        return Finding.of(headline, [missed, *notes])
    worst = confirmed[0]
    columns = words.listing(words.quoted(each.column) for each in worst.conditions)
    headline = words.headline(
        *(
            f"{where}, the {rate} is {words.percent(worst.rate.value)}, against "
            f"{words.percent(worst.rest.value)} for everyone else, by more than chance explains."
            for where in (
                f"Where {estimates.conditions(worst.conditions)}",
                f"In a subgroup that is marked out by {columns}",
                "In one subgroup",
            )
            for rate in names
        )
    )
    if (conditions := estimates.conditions(worst.conditions)) not in headline:
        notes.insert(0, Caution(f"The subgroup is everyone for whom {conditions}."))
    justified = Caution(
        "The search shows who is treated differently, and not whether that is justified. A "
        "feature that rightly bears on the decision will be found too."
    )
    return Finding.of(headline, [*notes, justified])
