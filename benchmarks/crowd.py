"""Many clients at once, on bare sockets, so that they take little from the cores that they share with the service."""

import asyncio
import itertools
import json
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

from benchmarks.serving import KEY, Lead, Served

LEADS = "/v1/leads"
CLIENTS = 32
IMPATIENCE = 0.5
"""Seconds after which a refused client comes back, whatever Retry-After says."""

Times = dict[int, list[float]]
"""The milliseconds of each answer, by its status."""


async def flood(service: Served, leads: Iterator[Lead], clients: int, seconds: float = math.inf) -> Times:
    together: Times = defaultdict(list)
    for times in await asyncio.gather(*(keep_asking(service, LEADS, leads, seconds) for _ in range(clients))):
        for status, taken in times.items():
            together[status] += taken
    return together


async def keep_asking(
    service: Served, path: str, bodies: Iterator[Lead] | None, seconds: float, pause: float = 0
) -> Times:
    """Until the time or the bodies run out."""
    times: Times = defaultdict(list)
    reader, writer = await asyncio.open_connection("127.0.0.1", service.port)
    head = f"{'POST' if bodies else 'GET'} {path} HTTP/1.1\r\nHost: benchmark\r\nAuthorization: Bearer {KEY}\r\n"
    until = time.perf_counter() + seconds
    with closing(writer):
        for body in map(json.dumps, bodies) if bodies else itertools.repeat(""):
            if time.perf_counter() >= until:
                break
            started = time.perf_counter()
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            answer = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(answer.partition(b"content-length:")[2].split()[0]))
            status = int(answer.split()[1])
            times[status].append((time.perf_counter() - started) * 1000)
            await asyncio.sleep(pause if status == 200 else IMPATIENCE)
    return times
