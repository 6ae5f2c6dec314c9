"""Sends leads to two replicas while it kills each part in turn, and checks that nothing was lost.

    python -m tests.faults

It starts its own Leadgate, PostgreSQL, Redis and webhook receiver, and kills nothing else.
"""

import shutil
import sys

import click

from tests.faults.checks import CHECKS
from tests.faults.run import FULL, send_through
from tests.faults.site import running_site
from tests.faults.traffic import senders_to


@click.command(help=__doc__)
@click.option("--leads", default=5000, type=click.IntRange(min=500), show_default=True)
@click.option("--seed", default=1, show_default=True, help="Chooses the leads, and the one at which each kill comes.")
def main(leads, seed):
    if not shutil.which("redis-server"):
        raise click.ClickException("redis-server is not installed.")
    with running_site() as site, senders_to(site) as senders:
        send_through(FULL, site, senders, leads, seed)
        print()
        passed = [_report(check, site, senders) for check in CHECKS]
    sys.exit(0 if all(passed) else 1)


def _report(check, site, senders):
    try:
        passed, seen = True, check(site, senders)
    except AssertionError as error:
        passed, seen = False, error
    print(f"{'ok' if passed else 'FAILED':6} {check.__name__.replace('_', ' ')}: {seen}")
    return passed


main()
