"""Why a call to another service failed. These messages are stored, so they quote no lead and no address."""

import re
from collections.abc import Collection
from datetime import timedelta

import httpx

from models.remote.errors import asked_wait

GIVE_UP_AFTER = timedelta(days=3)
"""Long enough for an outage that begins on a Friday evening."""

_CODE = re.compile(r"[A-Za-z_][\w.]{0,79}", re.ASCII)
_MEANINGS = {
    401: "does not accept the credentials. Check them in the config file",
    403: "does not allow this. Check the permissions that go with the credentials",
    404: "has no such address. Check url in the config file",
    410: "says that the address is gone. Check url in the config file",
    429: "is limiting requests",
}


class RemoteError(Exception):
    def __init__(self, cause: str, *, status: int | None = None, is_final: bool = False, wait: float = 0) -> None:
        super().__init__(cause)
        self.status, self.wait = status, wait
        self.is_final = is_final
        """The same request will never succeed. Bad credentials are not final: they get mended, and nothing is lost."""


class NotNowError(Exception):
    """No call was made, since it is not this one's turn."""

    def __init__(self, cause: str, wait: float) -> None:
        super().__init__(cause)
        self.wait = wait


def refusal(response: httpx.Response, *codes: object, final: Collection[int] = (400, 410, 413, 422)) -> RemoteError:
    """`codes` are the vendor's names for the error and its fields. Its sentences are left out, as they quote values."""
    status = response.status_code
    meaning = _MEANINGS.get(status, "refused the request" if status < 500 else "failed")
    if 300 <= status < 400:
        meaning = "answered with a redirect, which is never followed. Check url in the config file"
    named = [f"HTTP {status}", *(code for code in codes if isinstance(code, str) and _CODE.fullmatch(code))]
    cause = f"{response.url.host} {meaning} ({', '.join(named[:6])})."
    return RemoteError(cause, status=status, is_final=status in final, wait=asked_wait(response.headers) or 0)
