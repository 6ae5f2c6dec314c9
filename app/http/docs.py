"""The API docs at /docs. They load nothing from any other host."""

from dataclasses import dataclass
from importlib.metadata import distribution, version
from pathlib import Path

from litestar import Litestar, Router
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin, SwaggerRenderPlugin
from litestar.openapi.spec import (
    Components,
    OpenAPIMediaType,
    OpenAPIResponse,
    OpenAPIType,
    Operation,
    RequestBody,
    Schema,
    SecurityScheme,
)

from app.http.bodies import MEDIA_TYPES
from app.http.static import static_files

_ASSETS = "/assets/swagger"
_PROBLEM = Schema(
    type=OpenAPIType.OBJECT,
    properties={
        "type": Schema(type=OpenAPIType.STRING),
        "title": Schema(type=OpenAPIType.STRING),
        "status": Schema(type=OpenAPIType.INTEGER),
        "detail": Schema(type=OpenAPIType.STRING, description="The cause, and how to mend it."),
    },
)
AS_SENT = {kind: OpenAPIMediaType(Schema(type=OpenAPIType.OBJECT)) for kind in MEDIA_TYPES} | {
    "application/json": OpenAPIMediaType(Schema(type=[OpenAPIType.OBJECT, OpenAPIType.ARRAY])),
    "text/xml": OpenAPIMediaType(Schema(type=OpenAPIType.STRING)),
}
"""A webhook's body, whose form its sender defines."""


@dataclass
class WithProblems(Operation):
    """Describes errors as they are sent. Litestar would describe its own format."""

    def __post_init__(self) -> None:
        successes = {status: answer for status, answer in (self.responses or {}).items() if status.startswith("2")}
        problem = OpenAPIResponse("An error.", content={"application/problem+json": OpenAPIMediaType(_PROBLEM)})
        self.responses = successes | {"default": problem}


def described(
    takes: dict[str, OpenAPIMediaType] | None = None, answers: dict[str, OpenAPIResponse] | None = None
) -> type[Operation]:
    """For a handler that reads its own body or chooses its own media type, which Litestar cannot work out.

    `takes` is by media type, and `answers` by status.
    """

    @dataclass
    class Described(WithProblems):
        def __post_init__(self) -> None:
            super().__post_init__()
            self.responses = (self.responses or {}) | (answers or {})
            if takes:
                self.request_body = RequestBody(takes, required=True)

    return Described


def answer(description: str, *media_types: str) -> OpenAPIResponse:
    return OpenAPIResponse(description, content={kind: OpenAPIMediaType(Schema()) for kind in media_types})


def describe_errors(app: Litestar) -> None:
    """Litestar takes an `operation_class` only handler by handler."""
    for handlers in app.route_handler_method_map.values():
        for handler in handlers.values():
            if isinstance(handler, HTTPRouteHandler) and handler.operation_class is Operation:
                handler.operation_class = WithProblems


def openapi() -> OpenAPIConfig:
    return OpenAPIConfig(
        title="Leadgate",
        version=version("leadgate"),
        description="Decides what happens to each inbound sales lead. Errors are RFC 9457 problem details.",
        path="/docs",
        use_handler_docstrings=True,
        components=Components(security_schemes={"key": SecurityScheme(type="http", scheme="bearer")}),
        security=[{"key": []}],
        render_plugins=[
            SwaggerRenderPlugin(
                path="/",
                js_url=f"{_ASSETS}/swagger-ui-bundle.js",
                css_url=f"{_ASSETS}/swagger-ui.css",
                standalone_preset_js_url=f"{_ASSETS}/swagger-ui-standalone-preset.js",
                favicon=f'<link rel="icon" href="{_ASSETS}/favicon-32x32.png">',
            ),
            JsonRenderPlugin(),
        ],
    )


def assets() -> Router:
    folder = Path(str(distribution("swagger-ui-py").locate_file("swagger_ui/static")))
    return static_files(_ASSETS, folder)
