"""Hands the running services to a handler that has a parameter `services: Wired`."""

from litestar.datastructures import State
from litestar.di import NamedDependency, Provide
from litestar.params import SkipValidation

from app.wiring import Services

Wired = NamedDependency[SkipValidation[Services]]


def _services(state: State) -> Services:
    services: Services = state.services
    return services


DEPENDENCIES = {"services": Provide(_services, sync_to_thread=False)}
