"""Leadgate as its users meet it: over HTTP, on the command line and in SQL."""

import asyncio
import socket
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from datetime import timedelta
from io import BytesIO, StringIO, TextIOWrapper
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import asyncpg
import httpx
import pytest
import uvicorn

from app.audit.chain import SEALER_LOCK
from app.cli.main import main
from app.http.application import create_app
from app.keys.service import Keys
from app.settings import Settings
from app.store.database import open_database
from app.store.tables import metadata

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
EXAMPLE_POLICY = (ROOT / "tests" / "example-policy.yaml").read_text()
ADMIN_KEY = "test-admin-key"
_BRIEFLY_KEPT = httpx.Limits(keepalive_expiry=1)
"""By default both sides keep a connection for five seconds, and the server may close it under a request."""
# To wait for a row that the worker has locked could end in a deadlock with it.
_WAITING_JOBS = "SELECT id FROM pgqueuer WHERE execute_after > now() FOR UPDATE SKIP LOCKED"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data is not beside this checkout")


def sql(url, query, *arguments):
    async def fetch():
        connection = await asyncpg.connect(url)
        try:
            return [tuple(row) for row in await connection.fetch(query, *arguments)]
        finally:
            await connection.close()

    return _run(fetch())


def _run(coroutine):
    with ThreadPoolExecutor(1) as thread:  # Playwright keeps a loop running in the test's own.
        return thread.submit(asyncio.run, coroutine).result()


def until_no_rows(url, query, seconds=60):
    """Like `eventually`, on one connection: a new one for each look would cost more than the work waited for."""

    async def look():
        connection = await asyncpg.connect(url)
        try:
            while await connection.fetch(query):  # noqa: ASYNC110 - another process does the work
                await asyncio.sleep(0.01)
        finally:
            await connection.close()

    _run(asyncio.wait_for(look(), seconds))


def give_up_on_workers(url):
    """Spares the wait until the jobs and leases of workers that have ended go to the next one."""
    sql(url, "UPDATE pgqueuer SET heartbeat = heartbeat - interval '1 hour'")
    sql(url, "UPDATE leases SET until = until - interval '1 hour'")


def migrate(url):
    async def prepare():
        async with open_database(url) as database:
            await Keys(database).ensure_first(ADMIN_KEY)

    asyncio.run(prepare())


def eventually(check, seconds=60, pause=0.05):
    """Waits until `check` returns something true, and returns that. The limit only ends a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(pause)
    return result


def at_once(act, cases):
    """Runs `act` on every case, each in a thread of its own, and all from the same instant."""
    start = threading.Barrier(len(cases))

    def run(case):
        start.wait()
        return act(case)

    with ThreadPoolExecutor(len(cases)) as threads:
        return list(threads.map(run, cases))


def command(*arguments):
    """Runs `leadgate ...` in this process, which saves a second of imports."""
    out, err, status = TextIOWrapper(BytesIO(), "utf-8", write_through=True), StringIO(), 0
    argv = ["leadgate", *map(str, arguments)]
    with redirect_stdout(out), redirect_stderr(err), patch.object(sys, "argv", argv), patch("signal.signal"):
        try:
            with patch("app.cli.main.configure_logs"), patch("os.nice"):
                main()
        except SystemExit as stop:
            status = stop.code or 0
    return SimpleNamespace(status=status, out=out.buffer.getvalue().decode(), err=err.getvalue())


class ThreadsApart(httpx.BaseTransport):
    """A pool for each thread. In a shared one, httpx can close a connection that another thread has just taken."""

    def __init__(self):
        self._pools = defaultdict(lambda: httpx.HTTPTransport(verify=False, trust_env=False, limits=_BRIEFLY_KEPT))

    def handle_request(self, request):
        return self._pools[threading.get_ident()].handle_request(request)

    def close(self):
        for pool in self._pools.values():
            pool.close()


def client(base_url, **options):
    return httpx.Client(base_url=base_url, transport=ThreadsApart(), timeout=120, trust_env=False, **options)


class Leadgate:
    """The service in a thread of this process, on a port of its own."""

    def __init__(self, database_url, folder, **settings):
        self.folder, self.policy_file = folder, folder / "policy.yaml"
        if not self.policy_file.exists():
            self.policy_file.write_text(EXAMPLE_POLICY)
        self.settings = Settings(database_url, folder, self.policy_file, **settings)

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self._app = create_app(self.settings)
        self._server = uvicorn.Server(uvicorn.Config(self._app, lifespan="on", log_config=None, access_log=False))
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started or not self._thread.is_alive())
        assert self._server.started, "the service did not start"
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.http = client(self.url, headers={"Authorization": f"Bearer {ADMIN_KEY}"})
        return self

    def __exit__(self, *_):
        self.http.close()
        self._server.should_exit = True
        self._thread.join()

    def restart(self):
        self.__exit__()
        self.__enter__()

    @property
    def app(self):
        return self._app.app.app

    @property
    def services(self):
        return self.app.state.services

    def send(self, **lead):
        return SimpleNamespace(**self.post("/v1/leads", **lead))

    def review(self, decision, action, **rest):
        return SimpleNamespace(**self.post(f"/v1/decisions/{decision.id}/review", action=action, **rest))

    def decisions(self, **filters):
        return [SimpleNamespace(**item) for item in self.get("/v1/decisions", **{"limit": 1000} | filters)["items"]]

    def get(self, path, /, **query):
        return _ok(self.http.get(path, params=query))

    def post(self, path, /, **body):
        return _ok(self.http.post(path, json=body))

    def save_policy(self, text):
        """In one step, so that the service never reads the empty file of a test that was held up."""
        (whole := self.policy_file.with_suffix(".saving")).write_text(text)
        whole.replace(self.policy_file)

    def edit_policy(self, old, new):
        """Saves an edit, and waits until it is live."""
        text, before = self.policy_file.read_text(), self.get("/v1/policy")
        assert old in text
        self.save_policy(text.replace(old, new))
        eventually(lambda: self.get("/v1/policy") != before)
        assert self.get("/v1/policy")["refused"] is None

    def run(self, *arguments):
        """A command on the same database."""
        config = ("--config", self.settings.config) if self.settings.config else ()
        return command(*arguments, *config, "--database-url", self.settings.database_url, "--data-dir", self.folder)

    def new_key(self, name, role):
        return self.run("keys", "create", name, "--role", role).out.strip()

    def calls(self, decision):
        return [SimpleNamespace(**call) for call in self.get(f"/v1/decisions/{decision.id}/calls")["items"]]

    def finish_jobs(self):
        until_no_rows(self.settings.database_url, "SELECT id FROM pgqueuer")

    def skip_waits(self):
        """Like `finish_jobs`, but a job that waits for its next try has it at once."""
        due_now = f"UPDATE pgqueuer SET execute_after = now() WHERE id IN ({_WAITING_JOBS})"
        until_no_rows(self.settings.database_url, f"WITH due AS ({due_now}) SELECT id FROM pgqueuer")

    def let_pass(self, **time):
        """For events, deliveries and waiting jobs, it is now so much later. A running job keeps its lease."""
        span = timedelta(**time)
        self.sql("UPDATE events SET received_at = received_at - $1::interval", span)
        self.sql("UPDATE deliveries SET queued_at = queued_at - $1::interval", span)
        self.sql(
            f"UPDATE pgqueuer SET execute_after = execute_after - $1::interval WHERE id IN ({_WAITING_JOBS})", span
        )

    def forget_leads(self):
        """Leaves a shared service as it started, in a fraction of the time that a new one takes."""
        self.skip_waits()
        kept = ("api_keys", "model_", "policy_", "secrets")
        emptied = "; ".join(f"DELETE FROM {table}" for table in metadata.tables if not table.startswith(kept))
        alone = f"PERFORM pg_advisory_xact_lock({SEALER_LOCK}); SET LOCAL session_replication_role = replica"
        self.sql(f"DO $$ BEGIN {alone}; {emptied}; END $$")

    def dump(self, *patterns):
        """As text, every table or those whose names are LIKE these."""
        named = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename LIKE ANY ($1)"
        tables = [table for (table,) in self.sql(named, patterns or ["%"])]
        return str(self.sql(" UNION ALL ".join(f"SELECT t::text FROM {table} t" for table in tables)))

    def counts(self):
        """The rows of each table, once the log is sealed and so none changes by itself."""
        until_no_rows(self.settings.database_url, "TABLE unsealed")
        return dict(self.sql(" UNION ALL ".join(f"SELECT '{name}', count(*) FROM {name}" for name in metadata.tables)))

    def count(self, table):
        return self.sql(f"SELECT count(*) FROM {table}")[0][0]

    def sql(self, query, *arguments):
        return sql(self.settings.database_url, query, *arguments)


def _ok(response):
    assert response.status_code == 200, response.text
    return response.json()
