"""Seeded leads, and senders who try each until it is acknowledged."""

import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

import httpx

from tests.faults.site import PATIENCE, REPLICAS
from tests.running import client
from tests.senders import TOKEN

SENDERS = 8
PAUSE = 0.1
"""Seconds before a retry. Less than Retry-After asks, so that some arrive in every phase of a recovery."""
NO_ANSWER = "no answer"


class Lead(NamedTuple):
    key: str
    fields: dict
    replica: int
    """The one that is tried first."""
    by_hook: bool
    times: int
    """More than once, as from a sender whose answer was lost on the way."""


def leads(random, total):
    """A fifth come through a hook, a tenth are from someone who has written before, and a tenth are sent twice."""
    for number in range(total):
        person = random.randint(max(number - 20, 0), number) if random.random() < 0.1 else number
        key = f"lead-{number}"
        fields = {
            "email": f"buyer@firm{person}.example",
            "country": random.choice(("SE", "US", "GB")),
            "message": f"We need {random.choice((5, 12, 400, 900))} seats",
            "external_id": key,
        }
        yield Lead(key, fields, random.choice(REPLICAS), random.random() < 0.2, 1 + (random.random() < 0.1))


class Senders:
    def __init__(self, site, http, threads):
        self._site, self._http, self._threads = site, http, threads
        self.tries = []
        """The status of each, or NO_ANSWER."""
        self.acknowledged = defaultdict(set)
        """By key, the ids of the decisions that were answered. A hook answers with none."""
        self.has_ended = False

    def send(self, lead, under_way=None):
        """Returns a future. `under_way` is called once the request is out, before its answer is read."""
        return self._threads.submit(self._send, lead, [under_way] if under_way else [])

    def failures(self, since=0):
        return Counter(status for status in self.tries[since:] if status != 200)

    def _send(self, lead, to_call):
        def trace(event, _details):
            if event == "http11.receive_response_headers.started" and to_call:
                to_call.pop()()

        replicas, deadline = count(lead.replica), time.monotonic() + PATIENCE
        for _ in range(lead.times):
            while not self._try(lead, next(replicas) % len(REPLICAS), trace) and not self.has_ended:
                assert time.monotonic() < deadline, f"{lead.key} was never acknowledged: {self.failures()}"
                time.sleep(PAUSE)

    def _try(self, lead, replica, trace):
        urls = self._site.urls.copy()
        url = urls.get(replica) or next(iter(urls.values()), None)
        path, token = ("/v1/hooks/site", TOKEN) if lead.by_hook else ("/v1/leads", self._site.key)
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": lead.key}
        try:
            answer = url and self._http.post(url + path, json=lead.fields, headers=headers, extensions={"trace": trace})
        except httpx.TransportError:
            answer = None
        status = answer.status_code if answer else NO_ANSWER
        if status == 200:
            self.acknowledged[lead.key].update([] if lead.by_hook else [answer.json()["id"]])
        elif answer:
            assert "retry-after" in answer.headers, self._site.logged(answer.headers["x-request-id"])
        self.tries.append(status)
        return status == 200


@contextmanager
def senders_to(site):
    with client("") as http:
        threads = ThreadPoolExecutor(SENDERS)
        senders = Senders(site, http, threads)
        try:
            yield senders
        finally:
            senders.has_ended = True
            threads.shutdown(cancel_futures=True)
