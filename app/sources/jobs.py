"""Takes a stored event to its one outcome."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from uuid import UUID

import structlog
from pgqueuer import RetryRequested

from app.audit.log import ERASED
from app.connections.errors import GIVE_UP_AFTER, NotNowError, RemoteError
from app.connections.service import Connections, Inlet
from app.errors import ErasedError
from app.jobs.worker import LONGEST_WAIT
from app.monitoring.metrics import stage
from app.privacy.crm_requests import erase_as_asked
from app.routing.events import Event
from app.routing.service import Router
from app.sources import outcomes, service
from app.sources.crm_events import take_record
from app.sources.hook import IgnoredError
from app.sources.outcomes import SettledError
from app.sources.reading import content_of
from app.sources.service import WholeEvent
from app.sources.source import CrmSource
from app.store.database import is_passing
from pipeline.lead import UnreadableLeadError

FIRST_WAIT = timedelta(seconds=2)

log = structlog.get_logger()


async def receive(router: Router, connections: Connections, event_id: UUID) -> None:
    database = router.database
    stored = await service.whole(database, event_id)
    if stored.state != "pending":
        return
    with suppress(SettledError):
        try:
            async with router.precedence.giving_way():
                await _take(router, connections.sources[stored.source], stored)
        except IgnoredError as error:
            await outcomes.keep(database, event_id, "ignored", str(error))
        except ErasedError:
            async with database.transaction() as transaction:
                await outcomes.settle(transaction, event_id, "ignored", ERASED)
        except UnreadableLeadError as error:
            await outcomes.keep(database, event_id, "unreadable", str(error))
            log.warning("event.unreadable", event_id=str(event_id), source=stored.source)
        except NotNowError as error:
            raise RetryRequested(timedelta(seconds=error.wait)) from None
        except RemoteError as error:
            await _try_later(router, stored, error)
        except Exception as error:
            if isinstance(error, SettledError) or is_passing(error):
                raise
            log.exception("event.crashed", event_id=str(event_id))
            problem = f"Leadgate failed on it ({type(error).__name__}). Its log has the cause."
            await outcomes.keep(database, event_id, "unreadable", problem)


async def _take(router: Router, inlet: Inlet, stored: WholeEvent) -> None:
    if isinstance(inlet.source, CrmSource) and (erased_id := inlet.source.erased_id(stored.body)):
        await erase_as_asked(router.database, stored.source, erased_id, stored.id)
        return
    fields, record = await content_of(inlet, stored.body)
    event = Event(stored.source, fields, id=stored.id, received_at=stored.received_at, is_stored=True)
    if record and isinstance(inlet.source, CrmSource):
        await take_record(router, inlet.crm, event, record, is_lead=inlet.source.is_lead(stored.body, record))
        return
    reading = await router.read(event)
    with stage("store"):
        async with router.database.transaction() as transaction:
            await outcomes.settle(transaction, event.id, "decided")
            await router.decide_in(transaction, reading)


async def _try_later(router: Router, stored: WholeEvent, error: RemoteError) -> None:
    """Waiting as long again as the event is old doubles the wait each time."""
    age = datetime.now(UTC) - stored.received_at
    gives_up = error.is_final or age > GIVE_UP_AFTER
    await outcomes.keep(router.database, stored.id, "unreadable" if gives_up else "pending", str(error))
    if not gives_up:
        raise RetryRequested(max(min(age, LONGEST_WAIT), FIRST_WAIT, timedelta(seconds=error.wait))) from None
