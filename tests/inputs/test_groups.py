"""Which names of groups mean that the group is not known."""

import pytest

from app.tabular.groups import may_mean_unknown, means_unknown


@pytest.mark.parametrize(
    "name",
    [
        *("Unknown", "N/A", "#N/A", "?", "NaN", "(blank)", "not_stated", "Unknown/Invalid"),
        *("Sex Not Available", "Prefer not to say", "I don’t wish to answer", "Rather not say"),
        "Decline to self-identify",
        "Information not provided by applicant in mail, Internet, or telephone application",
    ],
)
def test_a_name_that_can_mean_nothing_else(name):
    assert means_unknown(name)


@pytest.mark.parametrize(
    "name", ["NA", "None", "DK", "Asian, unspecified", "Missing limb", "Other/Unknown", "Not sure"]
)
def test_a_name_that_may_be_real(name):
    assert may_mean_unknown(name) and not means_unknown(name)


@pytest.mark.parametrize("name", ["Other", "Not Hispanic or Latino", "No", "Nonbinary", "0", "X"])
def test_a_real_name(name):
    assert not may_mean_unknown(name)
