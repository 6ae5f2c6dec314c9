"""The entry point."""

import errno
import logging

import click

from app.audit.cli import audit
from app.backups.cli import backup, restore
from app.cli.signals import unwind_on_signals
from app.cli.terminal import fail
from app.connections.cli import connections
from app.errors import RefusedError
from app.files import UnreadableFileError
from app.http.cli import serve
from app.imports.cli import import_
from app.jobs.cli import worker
from app.keys.cli import keys
from app.logs import configure_logs
from app.model.cli import model
from app.people.cli import people
from app.policy.cli import policy
from app.review.cli import review
from app.routing.cli import route
from app.sinks.cli import deliveries
from app.sources.cli import events
from app.store.database import is_passing
from app.store.embedded import EmbeddedPostgresError
from models.labels import LabelError
from models.local.cache import ModelUnavailableError
from pipeline.policy import PolicyError

_EXPLAINED = (RefusedError, PolicyError, UnreadableFileError, LabelError, ModelUnavailableError, EmbeddedPostgresError)


@click.group(
    commands=[
        serve,
        route,
        import_,
        people,
        policy,
        review,
        model,
        audit,
        connections,
        events,
        deliveries,
        keys,
        worker,
        backup,
        restore,
    ]
)
@click.version_option(package_name="leadgate")
def leadgate() -> None:
    """Decides what happens to each inbound sales lead, and logs why."""


def main() -> None:
    configure_logs(logging.CRITICAL)  # A command that ends speaks in words. `serve` and `worker` turn the log on.
    unwind_on_signals()
    try:
        leadgate(prog_name="leadgate", max_content_width=120)
    except _EXPLAINED as error:
        fail(str(error))
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            fail(f"{error.filename}: {error.strerror}.")
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            fail("The disk is full. Make room, and run the command again to go on.")
        if is_passing(error):
            fail("The connection to the database was lost. Run the command again to go on.")
        raise
