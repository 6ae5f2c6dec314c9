"""Sends leads, and kills one part after another under them. The leads' progress sets off each fault, never a clock."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from random import Random
from typing import NamedTuple

from tests.faults.site import PATIENCE, Site
from tests.faults.traffic import SENDERS, leads
from tests.running import eventually


class Fault(NamedTuple):
    name: str
    kill: Callable[[Site], None] | None
    """None kills the replica that has the lead."""
    stops_jobs: bool = True


REDIS = Fault("Redis", Site.kill_redis, stops_jobs=False)
POSTGRES = Fault("PostgreSQL", Site.kill_postgres)
WORKER = Fault("the worker", Site.kill_worker)
REPLICA = Fault("a replica", None, stops_jobs=False)

SHORT = (REDIS, POSTGRES, WORKER, REPLICA)
"""In this order, the seconds that each takes to be noticed pass side by side."""
FULL = (
    *SHORT,
    Fault("PostgreSQL's main process", Site.kill_postmaster),
    Fault("everything at once", Site.kill_all),
    Fault("PostgreSQL's checkpointer", Site.kill_checkpointer),
    *reversed(SHORT),
)


def send_through(faults, site, senders, total, seed, say=print):
    """Each fault has an equal share of the leads, and one more share follows the last."""
    random = Random(seed)
    sent, size = list(leads(random, total)), total // (len(faults) + 1)
    for place, fault in enumerate(faults):
        share, tries = sent[place * size : (place + 1) * size], len(senders.tries)
        victim = random.randrange(2 * SENDERS, size - 2 * SENDERS)
        _strike(fault, site, senders, share, victim)
        say(f"Killed {fault.name} at lead {place * size + victim:,}. Failed tries: {senders.failures(tries).total():,}")
    _finish([senders.send(lead) for lead in sent[len(faults) * size :]])


def _strike(fault, site, senders, share, victim):
    """The kill comes while the victim's request is out, and finds the other senders' wherever they have got to."""
    killed = threading.Event()

    def kill():
        try:
            fault.kill(site) if fault.kill else site.kill_replica(share[victim].replica)
        finally:
            killed.set()

    with ExitStack() as while_down:
        while_down.enter_context(site.keeping_postgres_down())
        held = while_down.enter_context(site.receiver.holding_one()) if fault.stops_jobs else None
        _finish([senders.send(lead) for lead in share[:SENDERS]])
        assert not held or held.wait(PATIENCE), "The worker sends no delivery."
        sending = [senders.send(lead, kill if lead is share[victim] else None) for lead in share[SENDERS:]]
        assert killed.wait(PATIENCE), "The leads do not get through."
        enough = len(senders.tries) + 2 * SENDERS
        eventually(lambda: len(senders.tries) >= enough or all(one.done() for one in sending), PATIENCE)
    site.supervise()
    _finish(sending)


def _finish(sending):
    for one in sending:
        one.result()
