"""`leadgate serve`."""

import asyncio
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from app.cli.options import option, settings_from, store_options
from app.cli.signals import until_stopped
from app.cli.terminal import err, out, say
from app.config import read_config
from app.http.listening import Listener, answer_requests
from app.keys.service import Keys
from app.model import versions
from app.policy.cli import say_untrained
from app.policy.files import default_policy
from app.policy.live import LivePolicy
from app.settings import CAPACITY, DEADLINE, RATE_LIMIT, Settings
from app.store.database import Database, open_database
from app.wiring import started_policies
from models.local.cache import ModelUnavailableError
from models.local.engines import prepare_engine
from pipeline.answers import LOCAL

_LEAD = '{"name": "Mira Holt", "email": "mira@alder.example", "message": "We need 400 seats across five locations"}'


@click.command()
@option("--host", default="127.0.0.1", help="The address to listen on.")
@option("--port", default=8000, type=click.IntRange(0, 65535), help="0 takes any free port.")
@option("--workers", default=1, type=click.IntRange(min=1), help="Processes, each with its own copy of the model.")
@option("--jobs/--no-jobs", default=True, help="Run jobs too, or leave them to `leadgate worker`.")
@option("--rate-limit", default=RATE_LIMIT, type=click.IntRange(min=1), help="Requests a minute for a key or source.")
@option("--capacity", default=CAPACITY, type=click.IntRange(min=1), help="Leads that a process takes at once.")
@option("--deadline", default=DEADLINE, type=click.FloatRange(1, 3600), help="Seconds until a request gets a 503.")
@option("--admin-key", help="The first key. Without it, the first start makes one and shows it once.")
@store_options
def serve(host: str, port: int, workers: int, admin_key: str | None, **options: Any) -> None:
    """Run the service. A saved edit of the policy is live within two seconds."""
    # With a database of its own it is no replica, so its default file displaces nobody's policy.
    if not (options["policy"] or options["database_url"]):
        options["policy"] = default_policy(options["data_dir"])
    with until_stopped(), closing(Listener(host, port)) as listener, settings_from(options) as settings:
        watched = asyncio.run(_prepare(settings, listener, admin_key and admin_key.strip()))
        answer_requests(listener, settings._replace(policy=watched), workers)


async def _prepare(settings: Settings, listener: Listener, admin_key: str | None) -> Path | None:
    """What only one process needs to do, with its progress in words. Returns the policy file to watch."""
    config = read_config(settings.config)
    async with open_database(settings.database_url) as database:
        policies = await started_policies(database, settings, config, say)
        for name in {policies.active.decider, policies.active.shadow} - {None, LOCAL, *config.deciders}:
            say(f'Warning: the policy names the decider "{name}", which is in no --config file, so cannot answer.')
        if config.listen_only:
            say("listen_only is on: leads are decided and logged, and nothing is sent to any sink.")
        await _prepare_model(database, policies)
        listener.listen()
        # Last of all, so that nothing can fail between making a key and showing it.
        _greet(listener.url, policies.path, *await _first_key(Keys(database), admin_key))
    return policies.path


async def _prepare_model(database: Database, policies: LivePolicy) -> None:
    bundle = await versions.load_active(database)
    say_untrained(bundle.manifest, policies.active)
    try:
        with err.status("Starting"):
            prepare_engine(bundle, say)
    except ModelUnavailableError as error:
        say(f"{error}\nUntil the model loads, exact rules still apply and leads with a message go to review.")


async def _first_key(keys: Keys, chosen: str | None) -> tuple[str, str]:
    """What to paste as the key, and what to say of it."""
    if made := await keys.ensure_first(chosen):
        return made, f"{made}  (shown only this once)"
    if not chosen:
        return "$KEY", "as before; `leadgate keys create` makes another"
    if await keys.caller(chosen):
        return "$LEADGATE_ADMIN_KEY", "the one that you set"
    return "$KEY", "the one that you set has been revoked and stays so; set a new one"


def _greet(url: str, policy: Path | None, key: str, about_key: str) -> None:
    out.print(
        f"\nLeadgate is at {url}, with its API docs at {url}/docs\n"
        f"  Console    {url}/console\n"
        f"  Admin key  {about_key}\n"
        f"  Policy     {policy or 'the one that is active in the database'}\n\n"
        f'curl {url}/v1/leads -H "Authorization: Bearer {key}" -H "Content-Type: application/json" '
        f"-d '{_LEAD}'\n",
        soft_wrap=True,
    )
