"""The session and CSRF cookies. They are the console's alone, so the API never sees or pays for them."""

import hmac

from litestar.config.csrf import CSRFConfig
from litestar.datastructures import Headers
from litestar.middleware.csrf import CSRFMiddleware
from litestar.middleware.session import SessionMiddleware
from litestar.middleware.session.client_side import ClientSideSessionBackend, CookieBackendConfig
from litestar.types import ASGIApp, Receive, Scope, Send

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
        return CSRFMiddleware(SessionMiddleware(self._app, ClientSideSessionBackend(session)), csrf)
