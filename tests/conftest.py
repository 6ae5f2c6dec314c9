"""Real parts for the tests: PostgreSQL, the model, and the service on a loopback port."""

import itertools
import json
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import pytest
from hypothesis.internal.conjecture import providers
from pgqueuer.core.buffers import JobStatusLogBuffer
from structlog.processors import JSONRenderer

from app.logs import configure_logs
from app.model import cli as model_cli
from app.model.live import LiveModel
from app.store.embedded import embedded_postgres
from models.local.bundle import Bundle
from models.local.engines import OnnxEngine
from models.local.model import LocalModel
from tests.running import EXAMPLE_POLICY, Leadgate, eventually, migrate, sql

_NUMBERS = itertools.count()

# The same examples in every run, and no failure for being slow on a busy machine.
hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("repeatable")
# Hypothesis borrows constants from every module of ours that is loaded, so other tests would change the examples.
_NO_CONSTANTS = providers.Constants()
providers._get_local_constants = lambda: _NO_CONSTANTS


@pytest.fixture(autouse=True)
def logs():
    """An earlier test may have left them on a stream that has since been closed."""
    configure_logs()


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
    _preload(monkeypatch, starter)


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
        _preload(monkeypatch, starter)
        with Leadgate(url, folder) as service:
            yield service


@pytest.fixture
def logged(monkeypatch):
    """The lines that a service in this process logs, its libraries' included."""
    lines, render = [], JSONRenderer.__call__
    monkeypatch.setattr(JSONRenderer, "__call__", lambda *entry: lines.append(line := render(*entry)) or line)
    return lines


@pytest.fixture
def redis():
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is too long a path for a socket
        socket = Path(folder, "redis")
        command = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            eventually(socket.exists)
            yield SimpleNamespace(url=f"unix://{socket}", process=process)
            process.kill()


@pytest.fixture
def one_day():
    """For a test of what is counted by the day, which must not run across midnight in UTC."""
    if (left := -time.time() % 86_400) < 30:
        time.sleep(left + 0.1)


@pytest.fixture
def hurried(monkeypatch):
    """Jobs are picked up sooner."""
    _hurry(monkeypatch)


@pytest.fixture
def configured(database_url, tmp_path, preloaded, hurried):
    """Starts a service with these sections of a --config file, and these further lines of policy."""
    return partial(_configured, database_url, tmp_path)


@pytest.fixture(scope="module")
def shared_configured(postgres, tmp_path_factory, starter):
    """Like `configured`, for a service that many tests share."""

    @contextmanager
    def start(**sections):
        with _copy_of(postgres) as url, pytest.MonkeyPatch.context() as monkeypatch:
            _preload(monkeypatch, starter)
            _hurry(monkeypatch)
            with _configured(url, tmp_path_factory.mktemp("leadgate"), **sections) as service:
                yield service

    return start


def _configured(database_url, folder, policy="", redis_url=None, settings=None, **sections):
    (folder / "config.yaml").write_text(json.dumps({"version": 1, **sections}))
    (folder / "policy.yaml").write_text(f"{EXAMPLE_POLICY}\n{policy}")
    return Leadgate(database_url, folder, config=folder / "config.yaml", redis_url=redis_url, **settings or {})


def _hurry(monkeypatch):
    monkeypatch.setattr("app.jobs.worker.POLL", timedelta(milliseconds=50))
    promptly = partial(JobStatusLogBuffer, timeout=timedelta(milliseconds=10))
    monkeypatch.setattr("pgqueuer.core.buffers.JobStatusLogBuffer", promptly)
    monkeypatch.setattr("app.deciders.retrying.FIRST_WAIT", 0)


@contextmanager
def _copy_of(postgres):
    name = f"test_{next(_NUMBERS)}"
    sql(postgres, f"CREATE DATABASE {name} TEMPLATE leadgate")
    yield postgres.replace("/leadgate?", f"/{name}?")
    sql(postgres, f"DROP DATABASE {name} WITH (FORCE)")


def _preload(monkeypatch, starter):
    """Loading takes a second, so every test shares the one real starter model."""
    load, served = LiveModel._load, model_cli.served
    monkeypatch.setattr(LiveModel, "_load", lambda live, one: starter if one == starter.bundle else load(live, one))
    monkeypatch.setattr(model_cli, "served", lambda one: starter if one == starter.bundle else served(one))
