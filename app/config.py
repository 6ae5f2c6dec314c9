"""The --config file: connections to other services, which the policy knows only by name."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from app.files.encoding import open_text
from models.remote import DeciderSettings, LlmSettings
from pipeline.answers import LOCAL
from pipeline.policy.document import Value, load

LLM = "llm"
"""The name under which the LLM appears beside the deciders."""

_VARIABLE = re.compile(r"\$\{(\w+)\}")


class Config(Struct, frozen=True):
    deciders: dict[str, DeciderSettings] = {}
    llm: LlmSettings | None = None


def read_config(path: Path | None) -> Config:
    """Raises PolicyError, with file and line. No message quotes a value, since any may be a secret."""
    if path is None:
        return Config()
    with open_text(path) as file:
        top = load(file.read(), str(path)).keys(required=("version",), optional=("deciders", LLM))
    top["version"].one_of(["1"], "version that this Leadgate reads")
    deciders = {}
    for key, value in top["deciders"].pairs() if "deciders" in top else ():
        if key.text() in (LOCAL, LLM):
            raise key.error(f'the name "{key.text()}" is taken. Choose another.')
        deciders[key.text()] = _settings(value.called(f'decider "{key.text()}"'), DeciderSettings)
    has_llm = LLM in top and not top[LLM].is_empty
    return Config(deciders, _settings(top[LLM].called(LLM), LlmSettings) if has_llm else None)


def _settings(section: Value, kind: Any) -> Any:
    given = {
        key.text(): [_expanded(item) for item in value.items()] if value.is_list else _expanded(value)
        for key, value in section.pairs()
        if not value.is_empty
    }
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise section.error(f"{str(error).replace('$.', '')}. docs/deciders.md lists the settings.") from None


def _expanded(value: Value) -> str:
    if unset := [name for name in _VARIABLE.findall(value.text()) if name not in os.environ]:
        raise value.error(f"the environment variable {unset[0]} is not set. Set it, or write the value here.")
    return _VARIABLE.sub(lambda match: os.environ[match[1]], value.text())
