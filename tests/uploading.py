"""A sender that takes its time over a body."""

import socket
from contextlib import contextmanager
from http.client import HTTPResponse

_GO_ON = b"HTTP/1.1 100 Continue\r\n\r\n"


class Upload:
    def __init__(self, connection):
        self.send, self._connection = connection.sendall, connection

    def wait_until_asked(self):
        """The service asks for the body once the request has a place."""
        assert self._connection.recv(len(_GO_ON), socket.MSG_WAITALL) == _GO_ON

    def answer(self):
        response = HTTPResponse(self._connection)
        response.begin()
        response.text = response.read().decode()
        return response


@contextmanager
def uploading(http, size, path="/v1/leads"):
    """Sends the headers, with the address and the key of that client. Without a size, the body comes in chunks."""
    length = f"Content-Length: {size}" if size else "Transfer-Encoding: chunked"
    head = f"POST {path} HTTP/1.1", "Host: leadgate", f"Authorization: {http.headers['authorization']}", length
    with socket.create_connection((http.base_url.host, http.base_url.port), timeout=120) as connection:
        connection.sendall("\r\n".join((*head, "Expect: 100-continue", "", "")).encode())
        yield Upload(connection)
