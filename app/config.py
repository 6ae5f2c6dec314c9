"""The --config file: connections to other services, which the policy knows only by name."""

import os
import re
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec import Struct
from ruamel.yaml.nodes import MappingNode

from app.crms.crm import CrmSink
from app.files.encoding import open_text
from app.sinks.vendors import SinkSettings
from app.sources.source import CrmSource
from app.sources.vendors import SourceSettings
from models.remote import DeciderSettings, LlmSettings
from pipeline.answers import LOCAL
from pipeline.policy.document import Value, load

LLM = "llm"
"""The name under which the LLM appears beside the deciders."""

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_BUILT_IN_SOURCES = ("api", "file", "import")
_ON_MODELS, _ON_CONNECTIONS = "docs/deciders.md", "docs/connections/"


class Config(Struct, frozen=True):
    deciders: dict[str, DeciderSettings] = {}
    llm: LlmSettings | None = None
    sources: dict[str, SourceSettings] = {}
    sinks: dict[str, SinkSettings] = {}
    listen_only: bool = False


def read_config(path: Path | None) -> Config:
    """Raises PolicyError, with file and line. No message quotes a value, since any may be a secret."""
    if path is None:
        return Config()
    with open_text(path) as file:
        top = load(file.read(), str(path)).keys(required=("version",), optional=Config.__struct_fields__)
    top["version"].one_of(["1"], "version that this Leadgate reads")
    top = {key: section for key, section in top.items() if not section.is_empty}
    deciders = {}
    for key, value in top["deciders"].pairs() if "deciders" in top else ():
        if key.text() in (LOCAL, LLM):
            raise key.error(f'the name "{key.text()}" is taken. Choose another.')
        deciders[key.text()] = _settings(value.called(f'decider "{key.text()}"'), DeciderSettings, _ON_MODELS)
    config = Config(
        deciders,
        _settings(top[LLM].called(LLM), LlmSettings, _ON_MODELS) if LLM in top else None,
        _connections(top.get("sources"), "source", SourceSettings),
        _connections(top.get("sinks"), "sink", SinkSettings),
        "listen_only" in top and _flag(top["listen_only"]),
    )
    for key, _ in top["sources"].pairs() if "sources" in top else ():
        _check_its_sink(key, config)
    return config


def _connections(section: Value | None, noun: str, kind: Any) -> dict[str, Any]:
    connections = {}
    for key, value in section.pairs() if section else ():
        name = key.text()
        if name in _BUILT_IN_SOURCES and noun == "source":
            raise key.error(f'the name "{name}" is taken. Choose another.')
        if not _NAME.fullmatch(name):
            raise key.error(f"a {noun}'s name takes up to 64 letters, digits, - and _.")
        connections[name] = _settings(value.called(f'{noun} "{name}"'), kind, _ON_CONNECTIONS)
    return connections


def _check_its_sink(key: Value, config: Config) -> None:
    """Their common name is what tells a CRM's source that a change is its sink's doing."""
    name, source = key.text(), config.sources[key.text()]
    if not isinstance(source, CrmSource):
        # Or the `external_id` that anyone can put in a form would choose the record that is written to.
        if isinstance(config.sinks.get(name), CrmSink):
            raise key.error(f'source "{name}" has the name of a CRM\'s sink, but is not that CRM. Choose another.')
        return
    its_kind = {other for other, sink in config.sinks.items() if sink.type == source.SINK}
    if name not in its_kind and (source.NEEDS_SINK or name in config.sinks or its_kind - config.sources.keys()):
        needed = f'a sink of type {source.SINK} that is also named "{name}"'
        raise key.error(f'source "{name}" needs {needed}. The source and the sink of one CRM account share a name.')


def _settings(section: Value, kind: Any, page: str) -> Any:
    # YAML reads {secret:abc} as one key, which pairs() would quote.
    if isinstance(section.node, MappingNode) and any(":" in key.value for key, _ in section.node.value):
        raise section.error("a key needs a space after the colon. Add one.")
    given = {key.text(): _plain(value) for key, value in section.pairs() if not value.is_empty}
    types = [one.__struct_config__.tag for one in get_args(kind)]
    for key, value in section.pairs():
        if key.text() == "type" and not _VARIABLE.search(value.text()):
            value.one_of(types, "type that fits here")
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise section.error(f"{str(error).replace('$.', '')}. {page} lists the settings.") from None


def _plain(value: Value) -> object:
    if value.is_list:
        return [_expanded(item) for item in value.items()]
    return _expanded(value) if value.is_text else {key.text(): _expanded(item) for key, item in value.pairs()}


def _flag(value: Value) -> bool:
    text = _expanded(value)
    return value.parsed(lambda _: _FLAGS[text.lower()], "true or false")


def _expanded(value: Value) -> str:
    """A secret that was read from a file often ends in a line break, which is no part of it."""
    if "${" in _VARIABLE.sub("", value.text()):
        raise value.error("a variable is written ${NAME}, in letters, digits and _, and takes no default.")
    if unset := [name for name in _VARIABLE.findall(value.text()) if name not in os.environ]:
        raise value.error(f"the environment variable {unset[0]} is not set. Set it, or write the value here.")
    return _VARIABLE.sub(lambda match: os.environ[match[1]].strip(), value.text())
