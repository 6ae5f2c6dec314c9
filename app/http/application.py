"""The Litestar application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import structlog
from litestar import Litestar
from litestar.exceptions import HTTPException

from app.audit import endpoints as audit
from app.connections import endpoints as connections
from app.console import endpoints as console
from app.console.problems import as_page_or_problem
from app.console.rendering import templates
from app.http import docs, health
from app.http.admission import Admission
from app.http.bodies import LARGEST_BODY
from app.http.injection import DEPENDENCIES
from app.http.problems import as_problem
from app.http.request_log import RequestLog
from app.logs import configure_logs
from app.monitoring import endpoints as monitoring
from app.monitoring.service import Scraper
from app.people import endpoints as people
from app.policy import endpoints as policy
from app.review import endpoints as review
from app.routing import endpoints as routing
from app.settings import Settings
from app.sinks import endpoints as sinks
from app.sources import endpoints as sources
from app.wiring import running_services


def create_app(settings: Settings) -> RequestLog:
    configure_logs()
    features = [routing.routes, audit.routes, review.routes, people.routes, policy.routes]
    features += [sources.routes, sinks.routes, connections.routes]
    app = Litestar(
        [*features, health.routes, monitoring.metrics, console.routes, docs.assets()],
        lifespan=[partial(_running, settings)],
        dependencies=DEPENDENCIES,
        exception_handlers={HTTPException: as_page_or_problem, Exception: as_page_or_problem},
        openapi_config=docs.openapi(),
        template_config=templates(),
        request_max_body_size=LARGEST_BODY,
        logging_config=None,
    )
    docs.describe_errors(app)
    return RequestLog(Admission(app, settings.capacity, settings.deadline))


def create_probes(settings: Settings) -> Litestar:
    """For a worker, which runs the jobs and answers only probes and scrapes."""
    return Litestar(
        [health.routes, monitoring.metrics],
        lifespan=[partial(_running, settings)],
        on_startup=[lambda: structlog.get_logger().info("worker.started")],
        dependencies=DEPENDENCIES,
        exception_handlers={HTTPException: as_problem, Exception: as_problem},
        openapi_config=None,
        logging_config=None,
    )


@asynccontextmanager
async def _running(settings: Settings, app: Litestar) -> AsyncIterator[None]:
    async with running_services(settings) as app.state.services:
        app.state.scraper = Scraper(app.state.services)
        yield
