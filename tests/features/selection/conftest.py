import pytest

from tests.features.selection.rounds import forget_offers


@pytest.fixture(autouse=True)
def no_earlier_offers(run):
    forget_offers(run)
