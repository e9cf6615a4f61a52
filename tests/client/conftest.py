import pandas as pd
import pytest

import evenhand
from tests.service import ROOT


@pytest.fixture(scope="session")
def connected(service):
    """The Python client, on `service`."""
    with evenhand.connect(service.url) as client:
        yield client


@pytest.fixture
def loans():
    return pd.read_csv(ROOT / "app/examples/loans.csv")


@pytest.fixture
def sent(connected):
    """The requests that `connected` sends during a test."""
    requests, hooks = [], connected.transport.http.event_hooks["request"]
    hooks.append(requests.append)
    yield requests
    hooks.clear()
