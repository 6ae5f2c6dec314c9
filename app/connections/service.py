"""The sources and sinks of the config file, ready for use."""

from typing import NamedTuple, Self

import httpx

from app.config import Config
from app.connections.line import Line
from app.crms.crm import Crm, CrmSink
from app.errors import NotFoundError
from app.sinks.outbox import Outbox
from app.sinks.sink import MessageSink
from app.sources.source import Source
from models.remote import Shared
from pipeline.policy.document import suggestion


class Inlet(NamedTuple):
    source: Source
    line: Line
    crm: Crm | None
    """The account behind the sink of the same name."""


class Messenger(NamedTuple):
    settings: MessageSink
    line: Line


class Connections(NamedTuple):
    sources: dict[str, Inlet]
    sinks: dict[str, Crm | Messenger]
    outbox: Outbox

    @classmethod
    def of(cls, config: Config, client: httpx.AsyncClient, shared: Shared) -> Self:
        sinks: dict[str, Crm | Messenger] = {}
        for name, sink in config.sinks.items():
            line = Line(f"sink:{name}", sink.requests_per_second, client, shared)
            sinks[name] = sink.open(name, line) if isinstance(sink, CrmSink) else Messenger(sink, line)
        crms = {name: sink for name, sink in sinks.items() if isinstance(sink, Crm)}
        sources = {
            name: Inlet(source, Line(f"source:{name}", 0, client, shared), crms.get(name))
            for name, source in config.sources.items()
        }
        actions = {} if config.listen_only else {name: sink.actions for name, sink in config.sinks.items()}
        return cls(sources, sinks, Outbox(actions))

    def source(self, name: str) -> Inlet:
        if name not in self.sources:
            raise NotFoundError(f'The --config file has no source "{name}". {suggestion(name, self.sources)}')
        return self.sources[name]
