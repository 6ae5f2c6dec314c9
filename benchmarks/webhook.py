"""A receiver for the webhook sink."""

import json
import secrets
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def receiving() -> Iterator[tuple[dict[str, str], Counter[str]]]:
    """The sink's settings, and how many decisions have arrived on each phone number."""
    got: Counter[str] = Counter()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            got[json.loads(self.rfile.read(int(self.headers["content-length"])))["data"]["input"]["phone"]] += 1
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield {"type": "webhook", "url": url, "secret": f"whsec_{secrets.token_hex(16)}"}, got
        server.shutdown()
