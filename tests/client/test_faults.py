"""Busy services, lost connections and Ctrl-C."""

import json
import socket

import httpx
import pytest

import evenhand
from evenhand import jobs, transport
from evenhand.transport import Transport
from tests.props.jobs import Prop

pytestmark = pytest.mark.filterwarnings("ignore::evenhand.EvenhandWarning")

PEOPLE = {"columns": {"sex": ["F", "M"], "hired": [0, 1]}}
AUDIT = {"group_columns": ["sex"], "prediction_column": "hired"}
KEY = "key-retrier"


class Unreliable(httpx.HTTPTransport):
    """Delivers every request, and puts each of `faults` in the place of one answer."""

    def __init__(self, *faults):
        super().__init__(verify=False)
        self.faults = list(faults)

    def handle_request(self, request):
        response = super().handle_request(request)
        if (fault := self.faults.pop(0) if self.faults else None) is None:
            return response
        response.close()
        if isinstance(fault, int):
            return httpx.Response(fault, headers={"Retry-After": "2"})
        raise fault


@pytest.fixture
def through(keyed_service):
    def connect(*faults, retry_seconds=60):
        http = keyed_service("sqlite").client(KEY)
        http = httpx.Client(
            base_url=http.base_url, headers=http.headers, transport=Unreliable(*faults), timeout=60
        )
        return evenhand.Client(Transport(http, retry_seconds))

    return connect


@pytest.fixture
def pauses(monkeypatch):
    seconds = []
    monkeypatch.setattr(transport, "sleep", seconds.append)
    return seconds


def test_retries_never_make_a_second_job(through, pauses):
    before = len(through().jobs.list())
    client = through(httpx.ReadError("lost"), 429, 503, httpx.ConnectError("restarting"))
    assert client.audit(PEOPLE, **AUDIT).rows == 2
    assert len(client.jobs.list()) == before + 1
    assert pauses == [0.1, 2, 2, 0.8]


def test_retries_end_and_leave_out_what_is_not_safe_to_repeat(through, pauses):
    with pytest.raises(evenhand.EvenhandError, match="503"):
        through(503, retry_seconds=1).jobs.list()
    with pytest.raises(evenhand.EvenhandError, match="does not answer"):
        through(httpx.ReadError("lost")).rules.upload({})
    with socket.socket() as deaf, pytest.raises(evenhand.EvenhandError, match="does not answer"):
        deaf.bind(("127.0.0.1", 0))
        evenhand.connect(f"http://127.0.0.1:{deaf.getsockname()[1]}").jobs.list()
    assert not pauses


@pytest.mark.parametrize("answers", [0, 2], ids=["before any answer", "while waiting"])
def test_ctrl_c_cancels_the_job(through, tmp_path, capsys, answers):
    prop, client = Prop(tmp_path), through(*[None] * answers, KeyboardInterrupt())
    before = len(through().jobs.list())
    with pytest.raises(KeyboardInterrupt):
        jobs.run(client.transport, "classifier/props", json.dumps(prop.body).encode(), True)
    listed = client.jobs.list()
    assert (len(listed), listed[0].status) == (before + 1, "cancelled")
    assert ("prop:" in capsys.readouterr().err) == bool(answers)
    with pytest.raises(evenhand.EvenhandError, match="cancelled"):
        client.jobs.result(listed[0].id)


def test_the_address_and_the_key_come_from_the_environment(keyed_service, monkeypatch):
    monkeypatch.setenv("EVENHAND_URL", keyed_service("sqlite").url)
    monkeypatch.setenv("EVENHAND_API_KEY", f"{KEY}\n")
    with evenhand.connect() as client:
        assert client.outcome_models.list() == []
    with pytest.raises(evenhand.EvenhandError, match="closed"):
        client.jobs.list()
    with pytest.raises(evenhand.EvenhandError) as error:
        evenhand.connect(api_key="wrong").jobs.list()
    assert error.value.type == "/problems/unauthorized"
    with pytest.raises(evenhand.EvenhandError, match="must begin with http"):
        evenhand.connect("no-scheme")
