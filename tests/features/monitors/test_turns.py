"""What others can do on SQLite while a call is being worked out."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import sqlalchemy as sa

from app.core.errors import NotFound
from app.features.monitors import events, monitors
from app.storage import monitors as storage
from app.storage import workers
from app.storage.tables import monitor_events
from tests.features.monitors.test_monitors import Watched, stream


@pytest.fixture
def meanwhile(monkeypatch):
    """`meanwhile(action)` runs it once, after the next call's last computation."""

    def arrange(action):
        actions, raise_alarms = [action], events.raise_alarms

        def then_act(*arguments):
            raise_alarms(*arguments)
            if actions:
                actions.pop()()

        monkeypatch.setattr(events, "raise_alarms", then_act)

    return arrange


def test_a_heartbeat_does_not_wait_for_a_call(run, meanwhile):
    def beat():
        with run.database.transaction() as connection:
            workers.beat(connection, "worker", 1)

    meanwhile(beat)
    assert Watched(run).send(stream(300, [0.9, 0.1])).status == "alarm"
    with run.database.transaction() as connection:
        assert workers.living(connection) == {"worker": 1}


def test_a_second_sender_waits_for_its_turn(run, meanwhile):
    monitor, second = Watched(run), []

    def send_too():
        second.append(threads.submit(monitor.send, stream(150, [1, 1])))
        assert not wait(second, timeout=0.1).done

    with ThreadPoolExecutor() as threads:
        meanwhile(send_too)
        assert monitor.send(stream(150, [1, 1])).added == 150
    assert second[0].result().repeated == monitor.read().events == 150


def test_a_call_to_a_monitor_that_is_deleted_meanwhile_stores_nothing(run, meanwhile):
    monitor = Watched(run)
    meanwhile(lambda: monitors.delete_monitor(run.context(), monitor.id))
    with pytest.raises(NotFound):
        monitor.send(stream(10, [0.5, 0.5]))
    with run.database.transaction() as connection:
        own = sa.select(monitor_events).where(monitor_events.c.id == monitor.id)
        assert not connection.execute(own).all()


def test_a_call_that_fails_in_its_last_write_stores_nothing(run, monkeypatch):
    monitor, rows = Watched(run), stream(10, [0.5, 0.5])
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr(storage, "count", lambda *_: 1 / 0)
        monitor.send(rows)
    assert monitor.read().events == 0
    assert monitor.send(rows).added == 10
