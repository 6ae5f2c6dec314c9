"""The template engine, and what templates may call."""

import hashlib
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from litestar.plugins.jinja import JinjaTemplateEngine
from litestar.template import TemplateConfig

from app.console import charts, periods, wording
from app.console.cookies import ROOT
from app.console.guards import may_change
from pipeline.questions import DUPLICATE

STATIC = Path(__file__).parent / "static"


def templates() -> TemplateConfig[JinjaTemplateEngine]:
    environment = Environment(
        loader=PackageLoader("app.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(asset=_asset, charts=charts, may_change=may_change, periods=periods, wording=wording)
    environment.globals.update(DUPLICATE=DUPLICATE)
    environment.filters.update(
        age=wording.age,
        as_sent=wording.as_sent,
        became_of=wording.became_of,
        called=wording.called,
        condition=wording.condition,
        dollars=wording.dollars,
        number="{:,}".format,
        outcome=wording.outcome,
        percent=wording.percent,
        plural=wording.plural,
    )
    return TemplateConfig(instance=JinjaTemplateEngine.from_environment(environment))


@cache
def _asset(name: str) -> str:
    """The address changes with the content, so a browser may keep the file and still see an upgrade."""
    return f"{ROOT}/static/{name}?v={hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:8]}"
