"""`leadgate worker`."""

import asyncio
from typing import Any

import click
import structlog

from app.cli.options import settings_from, store_options
from app.cli.signals import until_stopped
from app.logs import configure_logs
from app.settings import Settings
from app.wiring import running_services


@click.command()
@store_options
def worker(**options: Any) -> None:
    """Run jobs and serve nothing, beside `serve --no-jobs`."""
    configure_logs()
    with until_stopped(), settings_from(options) as settings:
        asyncio.run(_work(settings))


async def _work(settings: Settings) -> None:
    async with running_services(settings):
        structlog.get_logger().info("worker.started")
        await asyncio.Event().wait()
