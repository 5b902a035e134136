import json
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from errorbar.store.sql.database import Database
from errorbar.store.sql.migrate import migrate
from tests.servers import ADMIN_KEY, EXAMPLES, READ_ONLY_KEY, ROOT, Api, Server, bearer
from tests.services import Postgres, installed
from tests.stand_in import StandIn

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Reference:
    """Other tools' results, and the data that they rest on. See `tests/reference/README.md`.

    Three data sets may not be passed on. They lie outside the project with all that comes from them, and a test that
    asks for any of that is skipped where their folder is absent.
    """

    inside = ROOT / "tests" / "reference"
    outside = Path(os.environ.get("REFERENCE_FOLDER", ROOT.parent / "shared" / "reference"))
    restricted = frozenset({"asah", "hiv", "pima"})

    def expected(self, name, on=""):
        """`on` is the data set, for results whose name does not tell it."""
        return json.loads((self._folder(name, on) / "expected" / f"{name}.json").read_text())

    def data(self, file_name):
        example = EXAMPLES / file_name
        return example if example.exists() else self._folder(file_name) / "data" / file_name

    def _folder(self, *names):
        if self.restricted.isdisjoint(word for name in names for word in Path(name).stem.split("_")):
            return self.inside
        if not self.outside.is_dir():
            pytest.skip("asah, hiv and pima may not be passed on; set REFERENCE_FOLDER to their folder")
        return self.outside


@pytest.fixture(scope="session")
def reference():
    return Reference()


@pytest.fixture(scope="session")
def listed_peer():
    """A stand-in that the shared server may call. Each test takes paths of its own."""
    with StandIn() as running:
        yield running


@pytest.fixture(scope="session")
def server(tmp_path_factory, listed_peer):
    """Shared by all tests, so each keeps to its own runs and projects."""
    with Server(tmp_path_factory.mktemp("server"), log_level="debug", outbound_origins=listed_peer.origin) as running:
        yield running


@pytest.fixture(scope="session")
def api(server):
    return server.api


@pytest.fixture(scope="session")
def keyed_server(tmp_path_factory, listed_peer):
    """A shared server that asks for keys. Its `api` has one that manages them."""
    settings = {"api_keys": ADMIN_KEY, "read_only_api_keys": READ_ONLY_KEY, "outbound_origins": listed_peer.origin}
    with Server(tmp_path_factory.mktemp("keyed"), **settings) as running:
        yield running


@pytest.fixture(scope="module")
def holder(keyed_server):
    """Makes a stored key on that server, and gives a client that holds it."""

    def make(role, *projects, **fields):
        key = keyed_server.api.new_key(role, *projects, **fields)
        client = stack.enter_context(Api(keyed_server.url, headers=bearer(key["key"])))
        client.key = key
        return client

    with ExitStack() as stack:
        yield make


@pytest.fixture
def start_server(tmp_path):
    """Starts servers with their own settings. Those of one test share a database."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Server(tmp_path, **settings))


@pytest.fixture(scope="session")
def postgres():
    with installed(Postgres) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/errorbar.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(database_url):
    database = Database(database_url)
    migrate(database)
    yield database
    database.close()


def pytest_make_parametrize_id(val, argname):
    """Gzip and xlsx bytes hold the time of their making, and parallel workers must collect the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that drives a browser, or starts a service of its own, is slow without saying so."""
    for item in items:
        if {"browser", "cluster", "start_server"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
