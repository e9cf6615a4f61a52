import gc
import json
import os
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from app.catalog import job_kinds
from app.core.types import no_progress
from app.jobs.checks import check_request
from app.jobs.child import Workspace
from app.jobs.compute import compute
from app.schemas.common import MOST_HEADLINE_WORDS
from app.services.context import Context
from app.services.datasets import store_dataset
from app.settings import Settings
from app.storage import jobs
from app.storage.database import Database
from app.storage.migrate import upgrade
from app.storage.owned import new_id
from tests.postgres import Cluster, find_programs
from tests.props.jobs import PROGRAM
from tests.service import CALLERS, MOST_OPEN_JOBS, Service

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# Shared services are idle for most of a run, and together would keep half a core busy polling.
SLOW_POLLS = {"poll_seconds": 1}

# Every fixture that starts a process is one of these, or depends on one.
PROCESS_FIXTURES = {"service", "keyed_service", "start", "start_for_module", "postgres", "browser"}

# With so many libraries loaded, each search for garbage is long, so they are made rarer.
gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that start processes as slow, and say which tests run in one process.

    Those of a file do, and so do all that share a service, so that it is started only once.
    """
    for item in items:
        if PROCESS_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        shared = [name for name in ("keyed_service", "service") if name in item.fixturenames]
        is_shared = shared and "start_for_module" not in item.fixturenames
        group = shared[0] if is_shared else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def shared_data():
    """`shared_data("hsb2.csv")` is the path of a real data file. Skips where it is absent."""

    def find(name):
        path = Path(__file__).parents[2] / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"the real data file ../shared/data/{name} is not here")
        return path

    return find


class Runner:
    """Checks and computes jobs as the service does, but in this process, with no queue or HTTP."""

    def __init__(self, settings):
        self.settings = settings
        self.database = Database(settings)
        upgrade(self.database)
        self.job_id = None

    def context(self, **options):
        return Context(self.database, self.settings, "", **options)

    def upload(self, path):
        """A file as a request's `data`."""
        return {"dataset_id": store_dataset(self.context(), Path(path), "upload").id}

    def __call__(self, kind_name, request):
        """The result as JSON, with the job's id left in `job_id`. Errors are raised as they are."""
        body, job_id = json.dumps(request).encode(), new_id()
        check_request(self.context(), kind_name, body)
        with self.database.transaction() as connection:
            jobs.add(connection, "", job_id, kind_name, body)
            attempt = jobs.start(connection, job_id).attempt
        workspace = Workspace(self.database, self.settings, no_progress)
        assert compute(workspace, job_id, attempt, "", kind_name)
        with self.database.transaction() as connection:
            result = b"".join(jobs.result(connection, job_id))
        finding = job_kinds()[kind_name].result.model_validate_json(result).finding
        assert len(finding.headline.split()) <= MOST_HEADLINE_WORDS, finding.headline
        self.job_id = job_id
        return json.loads(result)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """`run("audit", {...})`, `run.upload(path)` and `run.job_id`."""
    runner = Runner(Settings(database_url=f"sqlite:///{tmp_path_factory.mktemp('run')}/run.db"))
    yield runner
    runner.database.close()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """A running `evenhand serve` on SQLite with no keys, shared by all tests of this process."""
    folder = tmp_path_factory.mktemp("service")
    running = Service(folder, f"sqlite:///{folder}/service.db", workers=2, **SLOW_POLLS)
    try:
        yield running.ready()
    finally:
        running.kill()


@pytest.fixture
def client(service):
    """An httpx client on `service`."""
    with service.client() as client:
        yield client


@pytest.fixture(scope="session")
def require():
    """`require(found, reason)` skips where something is missing, except in CI, where it fails."""

    def check(found, reason):
        if not found:
            (pytest.fail if "EVENHAND_TEST_EVERYTHING" in os.environ else pytest.skip)(reason)
        return found

    return check


@pytest.fixture(scope="session")
def postgres(require):
    cluster = Cluster(require(find_programs(), "PostgreSQL's initdb is not installed"))
    yield cluster
    cluster.remove()


@pytest.fixture(
    scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]
)
def engine(request):
    """Runs a test once on SQLite and once on PostgreSQL."""
    return request.param


@pytest.fixture(scope="module")
def new_database(engine, request):
    """Makes the URL of an empty database, once with each engine."""
    return lambda: empty_database(engine, request)


def empty_database(engine, request):
    if engine == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    return f"sqlite:///{request.getfixturevalue('tmp_path_factory').mktemp('database')}/test.db"


@contextmanager
def launcher(folder):
    """Starts services that take prop jobs, and kills what is left of them afterwards.

    With `lean=False` they take real jobs too.
    """
    started = []

    def launch(url, command="serve", **options):
        started.append(
            Service(folder, url, command, **{"program": PROGRAM, "lean": True} | options)
        )
        return started[-1]

    try:
        yield launch
    finally:
        for running in started:
            running.kill()


@pytest.fixture
def start(tmp_path):
    """`start(url, "worker", workers=2, max_rows=5)` is a service that lasts for one test."""
    with launcher(tmp_path) as launch:
        yield launch


@pytest.fixture(scope="module")
def start_for_module(tmp_path_factory):
    """As `start`, for a service that the tests of one file share."""
    with launcher(tmp_path_factory.mktemp("module")) as launch:
        yield launch


@pytest.fixture(scope="session")
def keyed_service(request, tmp_path_factory):
    """`keyed_service("sqlite")` is a shared service with API keys and one computing process.

    Each name in `CALLERS` has the key "key-" and the name. A file uses names that no other does,
    so that it sees only what it stored.
    """
    keys = ", ".join([*(f"{name}:key-{name}" for name in CALLERS), "owner:next:key"])
    with launcher(tmp_path_factory.mktemp("keyed")) as launch:

        @cache
        def on(engine):
            url = empty_database(engine, request)
            return launch(
                url,
                lean=False,
                api_keys=keys,
                operators="one",
                max_queued_jobs=MOST_OPEN_JOBS,
                **SLOW_POLLS,
            ).ready()

        yield on
