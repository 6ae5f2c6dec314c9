"""`leadgate serve`."""

import asyncio
import os
import socket
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import click

from app.cli.options import option, settings_from, store_options
from app.cli.terminal import err, out, say
from app.errors import UnavailableError
from app.keys.service import Keys
from app.model import versions
from app.policy.cli import say_untrained
from app.policy.files import PolicyFile, default_policy
from app.policy.live import LivePolicy
from app.settings import RATE_LIMIT, Settings
from app.store.database import open_database
from models.local.cache import ModelUnavailableError
from models.local.engines import prepare_engine

_LEAD = '{"name": "Mira Holt", "email": "mira@alder.example", "message": "We need 400 seats across five locations"}'


@click.command()
@option("--host", default="127.0.0.1", help="The address to listen on.")
@option("--port", default=8000, type=click.IntRange(0, 65535))
@option("--workers", default=1, type=click.IntRange(min=1), help="Processes, each with its own copy of the model.")
@option("--jobs/--no-jobs", default=True, help="Run jobs too, or leave them to `leadgate worker`.")
@option("--rate-limit", default=RATE_LIMIT, type=click.IntRange(min=1), help="Requests a minute for each key.")
@option("--redis-url", help="A Redis through which replicas share the rate limit.")
@option("--admin-key", help="The first key. Without it, the first start makes one and shows it once.")
@store_options
def serve(host: str, port: int, workers: int, admin_key: str | None, **options: Any) -> None:
    """Run the service. A saved edit of the policy is live within two seconds."""
    with _bound(host, port) as listener, settings_from(options) as given:
        policy = PolicyFile(given.policy or default_policy(given.data_dir))
        settings = given._replace(policy=policy.path)
        new_key = asyncio.run(_prepare(settings, policy, admin_key))
        listener.listen(2048)
        _greet(listener, settings, new_key, chosen=bool(admin_key))
        _run(listener, settings, workers)


def _bound(host: str, port: int) -> socket.socket:
    """Before anything slow, so that a port in use is the first thing one hears of."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise UnavailableError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    return listener


async def _prepare(settings: Settings, policy: PolicyFile, admin_key: str | None) -> str | None:
    """What only one process needs to do, with its progress in words."""
    async with open_database(settings.database_url) as database:
        policies = LivePolicy(database, policy)
        await policies.start()
        if policies.refused:
            say(f"{policies.refused}\nThe last good policy stays active.")
        bundle = await versions.load(database, await versions.active_version(database))
        say_untrained(bundle.manifest, policies.active)
        try:
            with err.status("Starting"):
                prepare_engine(bundle, say)
        except ModelUnavailableError as error:
            say(f"{error}\nUntil the model loads, exact rules still apply and leads with a message go to review.")
        return await Keys(database).ensure_first(admin_key)


def _greet(listener: socket.socket, settings: Settings, new_key: str | None, *, chosen: bool) -> None:
    host, port = listener.getsockname()[:2]
    address = f"http://{'127.0.0.1' if host == '0.0.0.0' else f'[{host}]' if ':' in host else host}:{port}"
    key = new_key or ("$LEADGATE_ADMIN_KEY" if chosen else "$KEY")
    about_key = f"{new_key}  (shown only this once)" if new_key else "as before; `leadgate keys create` makes another"
    out.print(
        f"\nLeadgate is at {address}, with its API docs at {address}/docs\n"
        f"  Admin key  {'the one that you set' if chosen else about_key}\n"
        f"  Policy     {settings.policy}\n\n"
        f'curl {address}/v1/leads -H "Authorization: Bearer {key}" -H "Content-Type: application/json" '
        f"-d '{_LEAD}'\n",
        soft_wrap=True,
    )


def _run(listener: socket.socket, settings: Settings, workers: int) -> None:
    with ExitStack() as stack:
        if workers > 1:  # The processes add up their metrics in this folder.
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(TemporaryDirectory(prefix="leadgate-"))

        import uvicorn
        from uvicorn.supervisors import Multiprocess

        from app.http.application import create_app

        config = uvicorn.Config(
            partial(create_app, settings),
            factory=True,
            workers=workers,
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=20,
            timeout_worker_healthcheck=60,
        )
        if workers > 1:
            Multiprocess(config, sockets=[listener]).run()
        else:
            uvicorn.Server(config).run([listener])
