"""The session and CSRF cookies. They are the console's alone, so the API never sees or pays for them."""

import hmac
from typing import Any

from litestar.config.csrf import CSRFConfig
from litestar.connection import ASGIConnection
from litestar.datastructures import Headers
from litestar.exceptions import SerializationException
from litestar.middleware.csrf import CSRFMiddleware
from litestar.middleware.session import SessionMiddleware
from litestar.middleware.session.client_side import ClientSideSessionBackend, CookieBackendConfig
from litestar.types import ASGIApp, Receive, Scope, Send
from litestar.utils.scope.state import ScopeState

ROOT = "/console"
IDLE_SECONDS = 12 * 3600


class Cookies:
    """Litestar's middleware, set up on first use: its secrets come from the database, which all replicas share."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._stacks: dict[bool, ASGIApp] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        secure = "https" in (scope["scheme"], Headers.from_scope(scope).get("x-forwarded-proto"))
        if secure not in self._stacks:
            self._stacks[secure] = self._stack(scope["litestar_app"].state.services.database.hash_key, secure)
        await self._stacks[secure](scope, receive, send)

    def _stack(self, hash_key: bytes, secure: bool) -> ASGIApp:
        def derived(purpose: str) -> bytes:
            return hmac.digest(hash_key, f"console {purpose}".encode(), "sha512")[:32]

        # Cookies ignore the port. Under one name, two installations on a host would spoil each other's.
        name = f"leadgate_{derived('name')[:4].hex()}"
        csrf = CSRFConfig(derived("csrf").hex(), f"{name}_csrf", ROOT, cookie_secure=secure, cookie_httponly=True)
        session = CookieBackendConfig(derived("session"), f"{name}_session", IDLE_SECONDS, path=ROOT, secure=secure)
        return _Csrf(SessionMiddleware(self._app, _Sessions(session)), csrf)


class _Csrf(CSRFMiddleware):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A damaged cookie counts as none, so the next page replaces it. Kept, it would spoil every form for good."""
        cookies = dict(ASGIConnection[Any, Any, Any, Any](scope).cookies)
        if self._decode_csrf_token(cookies.get(self.config.cookie_name, "")) is None:
            cookies.pop(self.config.cookie_name, None)
        ScopeState.from_scope(scope).cookies = cookies
        await super().__call__(scope, receive, send)

    def _decode_csrf_token(self, token: object) -> str | None:
        """A form can send any text in its place, or a file, and Litestar compares only ASCII."""
        return super()._decode_csrf_token(token) if isinstance(token, str) and token.isascii() else None


class _Sessions(ClientSideSessionBackend):
    def load_data(self, data: list[bytes]) -> dict[str, Any]:
        """Litestar reads the expiry before it has checked the cookie. A damaged one is no session."""
        try:
            return super().load_data(data)
        except (SerializationException, LookupError, TypeError, ValueError, RecursionError):
            return {}
