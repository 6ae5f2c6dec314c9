"""The console as a browser meets it: with cookies, forms and redirects."""

import re
from html import unescape

from tests.running import ADMIN_KEY, client

CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


class Visitor:
    """Without Chromium, for all that needs no script and no layout."""

    def __init__(self, leadgate, key=ADMIN_KEY):
        self.http = client(f"{leadgate.url}/console")
        self.token = re.search(r'name="_csrf_token" value="(\w+)"', self.http.get("/sign-in").text)[1]
        self.greeting = self.submit("/sign-in", key=key) if key else None

    def open(self, path, /, **query):
        return self.http.get(path, params=query or None, follow_redirects=True)

    def submit(self, path, /, **fields):
        return self.http.post(path, data={"_csrf_token": self.token, **fields}, follow_redirects=True)


def words(response):
    """What a person reads on the page."""
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", response.text.partition("<main>")[2])).split())
