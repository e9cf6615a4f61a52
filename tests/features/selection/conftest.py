import pytest

from tests.features.selection.rounds import forget_offers


@pytest.fixture(autouse=True)
def rounds_of_its_own(run):
    forget_offers(run)
    yield
    forget_offers(run)
