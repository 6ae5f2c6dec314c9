import asyncio
import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import asyncpg
import psutil
import pytest
from sqlalchemy import text
from sqlalchemy.ext.asyncio import create_async_engine

from app.store.embedded import EmbeddedPostgresError, binaries, conda_forge, embedded_postgres
from tests.running import eventually

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")

# Prints the URL, and holds the cluster until its input ends. On Ctrl-C it drains, which takes the database.
COMMAND = """
import asyncio, asyncpg, os, pathlib, signal, sys, time
from app.store.embedded import embedded_postgres

async def drain(url):
    await (await asyncpg.connect(url)).close()

signal.signal(signal.SIGINT, signal.default_int_handler)
if uid := int(sys.argv[2]):
    os.setgid(uid)
    os.setuid(uid)
with embedded_postgres(pathlib.Path(sys.argv[1]), lambda news: None) as url:
    try:
        print(url, flush=True)
        sys.stdin.read()
    except KeyboardInterrupt:
        time.sleep(0.1)
        asyncio.run(drain(url))
        print("drained")
"""


def quiet(news):
    pass


def query(url, sql):
    async def fetch():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetchval(sql)
        finally:
            await connection.close()

    return asyncio.run(fetch())


def answers(url):
    with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
        return query(url, "SELECT true")
    return False


def pid_file(data_dir):
    return data_dir / "postgres/cluster/postmaster.pid"


def postmaster(data_dir):
    return psutil.Process(int(pid_file(data_dir).read_text().split()[0]))


def record_pid(data_dir, pid):
    _, rest = pid_file(data_dir).read_text().split("\n", 1)
    pid_file(data_dir).write_text(f"{pid}\n{rest}")


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("template")
    with embedded_postgres(data_dir, quiet) as url:
        query(url, "CREATE TABLE notes AS SELECT 'first' AS note")
    return data_dir


@pytest.fixture
def data_dir(template, tmp_path):
    """A copy of a stopped cluster, as a restored backup would be."""
    yield shutil.copytree(template, tmp_path / "data")
    shutil.rmtree(tmp_path / "data", ignore_errors=True)


@pytest.fixture
def command():
    """Starts another Leadgate on a data folder, in a process group of its own as a shell would."""
    started = []

    def start(data_dir, uid=0):
        arguments = [sys.executable, "-c", COMMAND, data_dir, str(uid)]
        pipe = subprocess.PIPE
        started.append(subprocess.Popen(arguments, stdin=pipe, stdout=pipe, text=True, process_group=0))
        return started[-1]

    yield start
    for process in started:
        with process:
            pass


def url_of(process):
    return process.stdout.readline().strip()


def test_the_database_is_utf8_durable_and_ours_to_manage(data_dir):
    with embedded_postgres(data_dir, quiet) as url:
        assert query(url, "SHOW server_encoding") == "UTF8"
        assert query(url, "SHOW fsync") == "on"
        query(url, "CREATE DATABASE another")
        query(url, "CREATE ROLE auditor")


def test_nobody_else_can_reach_the_database(data_dir):
    with embedded_postgres(data_dir, quiet) as url:
        assert query(url, "SHOW listen_addresses") == ""
        assert stat.S_IMODE(Path(url.partition("host=")[2]).stat().st_mode) == 0o700


def test_sqlalchemy_takes_the_url_with_its_own_scheme(data_dir):
    async def read(url):
        engine = create_async_engine(url.replace("postgresql://", "postgresql+asyncpg://"))
        async with engine.connect() as connection:
            note = await connection.scalar(text("SELECT note FROM notes"))
        await engine.dispose()
        return note

    with embedded_postgres(data_dir, quiet) as url:
        assert asyncio.run(read(url)) == "first"


def test_a_long_odd_path_and_stray_variables_do_no_harm(tmp_path, monkeypatch):
    monkeypatch.setenv("PGDATA", "/nowhere")
    monkeypatch.setenv("LC_ALL", "xx_XX.UTF-8")
    with embedded_postgres(tmp_path / "Åsa's leads, 100% & more" / ("long" * 30), quiet) as url:
        assert query(url, "SELECT length('Åsa')") == 3
    assert not Path(url.partition("host=")[2]).exists()


def test_the_last_command_to_leave_stops_the_server(data_dir, command):
    first = command(data_dir)
    url = url_of(first)
    with embedded_postgres(data_dir, quiet) as joined:
        first.communicate()
        assert joined == url
        assert answers(url)
    assert not answers(url)
    assert not pid_file(data_dir).exists()


def test_commands_that_start_together_make_one_cluster(tmp_path, command):
    together = [command(tmp_path) for _ in range(3)]
    (url,) = {url_of(process) for process in together}
    assert answers(url)


def test_ctrl_c_leaves_the_database_up_until_leadgate_has_drained(data_dir, command):
    serve = command(data_dir)
    url = url_of(serve)
    os.killpg(serve.pid, signal.SIGINT)
    assert serve.stdout.read() == "drained\n"
    assert not answers(url)


def test_the_server_of_a_killed_leadgate_is_joined_and_then_stopped(data_dir, command):
    killed = command(data_dir)
    url_of(killed)
    orphan = postmaster(data_dir)
    killed.kill()
    killed.wait()
    with embedded_postgres(data_dir, quiet) as url:
        assert postmaster(data_dir) == orphan
    assert not answers(url)


def test_a_killed_server_comes_back_with_all_that_was_committed(data_dir):
    news = []
    with embedded_postgres(data_dir, news.append) as url:
        query(url, "UPDATE notes SET note = 'committed'")
        postmaster(data_dir).kill()
        eventually(lambda: news and answers(url))
        assert query(url, "SELECT note FROM notes") == "committed"
    assert "Starting it again" in news[0]


def test_a_server_whose_socket_was_swept_away_is_restarted(data_dir):
    with embedded_postgres(data_dir, quiet) as url:
        shutil.rmtree(url.partition("host=")[2])
        with embedded_postgres(data_dir, quiet):
            assert answers(url)


def test_a_process_that_reused_the_pid_is_neither_signalled_nor_in_the_way(data_dir, command):
    killed = command(data_dir)
    url_of(killed)
    killed.kill()
    killed.wait()
    postmaster(data_dir).kill()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=pid_file(data_dir).stat().st_uid) as bystander:
        record_pid(data_dir, bystander.pid)
        with embedded_postgres(data_dir, quiet) as url:
            assert answers(url)
            postmaster(data_dir).kill()
            record_pid(data_dir, bystander.pid)
        assert bystander.poll() is None


def test_an_interrupted_initdb_leaves_no_half_cluster(tmp_path, command):
    interrupted = command(tmp_path)
    eventually((tmp_path / "postgres/cluster.draft/PG_VERSION").exists)
    for process in [psutil.Process(interrupted.pid), *psutil.Process(interrupted.pid).children()]:
        process.kill()
    assert not (tmp_path / "postgres/cluster").exists()
    with embedded_postgres(tmp_path, quiet) as url:
        assert answers(url)


def test_a_folder_gets_the_major_version_that_made_it(data_dir, monkeypatch):
    asked_for = []
    monkeypatch.setattr(conda_forge, "install_once", lambda major, prefix, say: asked_for.append(major))
    (data_dir / "postgres/cluster/PG_VERSION").write_text("99\n")
    with pytest.raises(EmbeddedPostgresError, match="install PostgreSQL 99"), embedded_postgres(data_dir, quiet):
        pass
    assert asked_for == [99]


def test_a_failed_download_is_announced_and_names_the_remedy(tmp_path):
    news = []
    (tmp_path / "file").touch()
    with pytest.raises(EmbeddedPostgresError, match=r"(?s)Not a directory.*package manager"):
        conda_forge.install_once(binaries.DOWNLOADED_MAJOR, tmp_path / "file/prefix", news.append)
    assert "conda-forge" in news[0]


def test_a_server_that_cannot_start_shows_its_log(data_dir):
    (data_dir / "postgres/cluster/postgresql.auto.conf").write_text("shared_buffers = 'plenty'\n")
    with pytest.raises(EmbeddedPostgresError, match="shared_buffers"), embedded_postgres(data_dir, quiet):
        pass


def test_a_damaged_cluster_is_reported_and_not_replaced(data_dir):
    (data_dir / "postgres/cluster/PG_VERSION").unlink()
    with pytest.raises(EmbeddedPostgresError, match="damaged"), embedded_postgres(data_dir, quiet):
        pass
    assert (data_dir / "postgres/cluster/base").is_dir()


def test_a_data_folder_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(EmbeddedPostgresError, match="--data-dir"), embedded_postgres(tmp_path / "file", quiet):
        pass


@as_root
def test_root_needs_no_folder_above_the_cluster_opened_up(data_dir):
    data_dir.chmod(0o700)
    with embedded_postgres(data_dir, quiet) as url:
        assert answers(url)
        assert postmaster(data_dir).uids().effective != 0
    assert stat.S_IMODE(data_dir.stat().st_mode) == 0o700


@as_root
def test_an_ordinary_user_runs_the_server_as_themselves_and_root_can_join(command):
    uid = pwd.getpwnam("nobody").pw_uid
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        os.chown(home, uid, uid)
        user = command(home, uid)
        url = url_of(user)
        assert postmaster(Path(home)).uids().effective == uid
        with embedded_postgres(Path(home), quiet) as joined:
            assert joined == url
        user.communicate()
        assert not answers(url)
