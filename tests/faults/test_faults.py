"""The short form of `python -m tests.faults`: one kill of each part, and the same checks."""

import shutil

import pytest

from tests.faults.checks import CHECKS
from tests.faults.run import SHORT, send_through
from tests.faults.site import running_site
from tests.faults.traffic import senders_to

pytestmark = pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")


@pytest.fixture(scope="module")
def aftermath():
    with running_site() as site, senders_to(site) as senders:
        send_through(SHORT, site, senders, total=250, seed=1)
        yield site, senders


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_after_each_part_has_been_killed(aftermath, check):
    check(*aftermath)
