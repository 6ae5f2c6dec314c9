"""Real parts for the tests: PostgreSQL, the model, and the service on a loopback port."""

import itertools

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
    name = f"test_{next(_NUMBERS)}"
    sql(postgres, f"CREATE DATABASE {name} TEMPLATE leadgate")
    yield postgres.replace("/leadgate?", f"/{name}?")
    sql(postgres, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def leadgate(database_url, tmp_path, starter, monkeypatch):
    """A running service with an empty database and the example policy."""
    load = LiveModel._load
    # Loading takes a second, so every test shares the one real starter model.
    monkeypatch.setattr(
        LiveModel, "_load", lambda live, bundle: starter if bundle == starter.bundle else load(live, bundle)
    )
    with Leadgate(database_url, tmp_path) as service:
        yield service
