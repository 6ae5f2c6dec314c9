"""`leadgate worker`."""

import asyncio
import signal
from contextlib import closing
from typing import Any

import click
import structlog

from app.cli.options import option, settings_from, store_options
from app.cli.signals import until_stopped
from app.http.listening import Listener, answer_probes
from app.logs import configure_logs
from app.settings import Settings
from app.wiring import running_services

log = structlog.get_logger()


@click.command()
@option("--metrics-port", type=click.IntRange(0, 65535), help="Answer /metrics, /healthz and /readyz on this port.")
@option("--host", default="127.0.0.1", help="The address to listen on for them.")
@store_options
def worker(metrics_port: int | None, host: str, **options: Any) -> None:
    """Run jobs and take no leads, beside `serve --no-jobs`."""
    configure_logs()
    with until_stopped(), settings_from(options) as settings:
        if metrics_port is None:
            asyncio.run(_work(settings))
            return
        with closing(Listener(host, metrics_port)) as listener:
            listener.listen()
            log.info("worker.listening", url=listener.url)
            answer_probes(listener, settings)


async def _work(settings: Settings) -> None:
    stopped = asyncio.Event()
    async with running_services(settings):
        # The usual handler exits from wherever it finds itself, which would cut off the jobs under way.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
        log.info("worker.started")
        await stopped.wait()
        log.info("worker.stopping")
