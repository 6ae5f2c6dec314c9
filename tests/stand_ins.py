"""What every stand-in for a vendor has: a loopback port, a record of requests, and mishaps on demand."""

import json
import re
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat

KEY = "sk-stand-in-7c1f"
REQUEST_ID = "req_0042"
ORDINARY = {"owner": "smb", "contact_allowed": "yes", "brand_risk": "low", "llm_required": "no", "priority": "normal"}


@dataclass
class Request:
    path: str
    headers: dict[str, str]
    text: str
    body: dict = field(default_factory=dict)
    lead: dict | None = None
    """The lead's fields, wherever this vendor's format has them."""
    method: str = "POST"


@dataclass
class Response:
    status: int
    body: object
    headers: dict[str, str] = field(default_factory=dict)


class RejectedError(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def require(condition, message, status=400):
    if not condition:
        raise RejectedError(status, message)


class Vendor:
    path: str
    settings: dict
    key = KEY
    request_id_header = "x-request-id"
    base_path = ""

    def __init__(self):
        self.requests: list[Request] = []
        self._answers = dict(ORDINARY)
        self._mishaps = deque()
        self._arrived = threading.Condition()
        self._released = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.socket.listen(128)
        self._server.vendor = self
        self.url = f"http://127.0.0.1:{self._server.server_port}{self.base_path}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """From now on, connections are refused."""
        self.recovers()
        self._server.shutdown()
        self._server.server_close()

    def entry(self, **more):
        """Its entry in the config file."""
        return self.settings | {"url": self.url} | ({"key": self.key} if self.key else {}) | more

    def answers(self, **by_question):
        """An option each. A decider also takes probabilities by option or REFUSAL, and an LLM takes "unsure"."""
        self._answers |= by_question

    def fails(self, status, *, times=None, headers=None, code=None):
        """With this vendor's form of error, which quotes the whole request, key and all."""
        self._script(lambda request: Response(status, self.error(repr(request), code), headers or {}), times)

    def responds(self, body, *, status=200, times=None, headers=None):
        """With exactly this JSON, or these bytes."""
        self._script(lambda _: Response(status, body, headers or {}), times)

    def disconnects(self, *, times=None):
        self._script(lambda _: None, times)

    def hangs(self, seconds=None, *, times=None):
        """Holds each request for so long, or until `recovers()`, and then answers it."""
        released = self._released

        def late(request):
            released.wait(seconds)
            return Response(200, self.reply(request.body))

        self._script(late, times)

    def recovers(self):
        with self._arrived:
            self._mishaps.clear()
            self._released.set()
            self._released = threading.Event()

    def wait_for(self, count=1, seconds=60):
        """Blocks until so many requests have arrived in all, and returns the last of them."""
        with self._arrived:
            assert self._arrived.wait_for(lambda: len(self.requests) >= count, seconds), "The request never came."
            return self.requests[count - 1]

    def _script(self, mishap, times):
        with self._arrived:
            self._mishaps.append(repeat(mishap) if times is None else repeat(mishap, times))

    def _next_mishap(self):
        while self._mishaps:
            if mishap := next(self._mishaps[0], None):
                return mishap
            self._mishaps.popleft()
        return None

    def handle(self, request):
        rejection = self._rejection(request)
        with self._arrived:
            self.requests.append(request)
            mishap = None if rejection else self._next_mishap()
            self._arrived.notify_all()
        return mishap(request) if mishap else rejection or Response(200, self.reply(request.body))

    def _rejection(self, request):
        try:
            require(re.fullmatch(self.path, request.path), "No such path.", 404)
            require(not self.key or request.headers.get("authorization") == f"Bearer {self.key}", "Bad key.", 401)
            require(request.headers.get("content-type") == "application/json", "Not JSON.")
            request.body = json.loads(request.text)
            request.lead = self.accept(request)
        except RejectedError as error:
            return Response(error.status, self.error(error.message, None))
        except (LookupError, TypeError, ValueError) as error:
            return Response(400, self.error(f"Malformed: {error!r}", None))
        return None

    def accept(self, request):
        """Rejects what the vendor would, and returns the lead's fields."""
        raise NotImplementedError

    def reply(self, body):
        raise NotImplementedError

    def error(self, message, code):
        return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        vendor = self.server.vendor
        text = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = vendor.handle(Request(self.path, headers, text, method=self.command))
        if response is None:
            return
        content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        headers = {"content-type": "application/json", "content-length": len(content)} | response.headers
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in (headers | {vendor.request_id_header: REQUEST_ID}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def do_GET(self):
        self.do_POST()

    def do_PATCH(self):
        self.do_POST()

    def log_message(self, *_):
        pass
