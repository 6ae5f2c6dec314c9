"""Real parts for the tests: PostgreSQL, the model, and the service on a loopback port."""

import itertools
from contextlib import contextmanager

import pytest

from app.model.live import LiveModel
from app.store.embedded import embedded_postgres
from models.local.bundle import Bundle
from models.local.engines import OnnxEngine
from models.local.model import LocalModel
from tests.running import Leadgate, migrate, sql

_NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def starter():
    bundle = Bundle.read()
    return LocalModel(bundle, OnnxEngine(bundle, print))


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """The URL of a migrated database, of which each test gets a copy."""
    with embedded_postgres(tmp_path_factory.mktemp("cluster"), print) as url:
        migrate(url)
        yield url


@pytest.fixture
def database_url(postgres):
    with _copy_of(postgres) as url:
        yield url


@pytest.fixture
def preloaded(starter, monkeypatch):
    """For a test that starts its own service or command."""
    monkeypatch.setattr(LiveModel, "_load", _loader_of(starter))


@pytest.fixture
def leadgate(database_url, tmp_path, preloaded):
    """A running service with an empty database and the example policy."""
    with Leadgate(database_url, tmp_path) as service:
        yield service


@pytest.fixture(scope="module")
def shared_leadgate(postgres, tmp_path_factory, starter):
    """Like `leadgate`, but one for the whole file: for many small cases that do not mind each other's leads."""
    folder = tmp_path_factory.mktemp("leadgate")
    with _copy_of(postgres) as url, pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(LiveModel, "_load", _loader_of(starter))
        with Leadgate(url, folder) as service:
            yield service


@contextmanager
def _copy_of(postgres):
    name = f"test_{next(_NUMBERS)}"
    sql(postgres, f"CREATE DATABASE {name} TEMPLATE leadgate")
    yield postgres.replace("/leadgate?", f"/{name}?")
    sql(postgres, f"DROP DATABASE {name} WITH (FORCE)")


def _loader_of(starter):
    """Loading takes a second, so every test shares the one real starter model."""
    load = LiveModel._load
    return lambda live, bundle: starter if bundle == starter.bundle else load(live, bundle)
