"""A policy file that is edited while the service runs."""

import asyncio

from structlog.testing import CapturingLogger

from app.policy import live, versions
from app.store.database import open_database
from tests.running import EXAMPLE_POLICY, Leadgate, command, eventually

BLOCKS_ALDER = ("[spamco.example, rival.example]", "[spamco.example, rival.example, alder.example]")
DUPLICATE_LINE = EXAMPLE_POLICY.partition("above: 0.98")[0].count("\n") + 1


def version(leadgate):
    return leadgate.get("/v1/policy")["version"]


def blocks(leadgate, domain):
    return leadgate.send(email=f"mira@{domain}").rule == "blocked-domain"


def save_bad(leadgate, text):
    leadgate.save_policy(text)
    return eventually(lambda: leadgate.get("/v1/policy")["refused"])


def test_a_saved_edit_decides_the_next_lead_and_keeps_the_rotations_place(leadgate):
    first = leadgate.send(email="sven@fjellby.example", country="NO")
    leadgate.edit_policy(*BLOCKS_ALDER)
    second = leadgate.send(email="liv@nordby.example", country="NO")

    assert blocks(leadgate, "alder.example")
    assert (first.owner, second.owner) == ("ivar@seller.example", "jon@seller.example")
    assert first.policy_version != second.policy_version == version(leadgate)


def test_a_bad_edit_is_refused_with_its_line_and_the_last_good_policy_outlives_a_restart(leadgate):
    good = version(leadgate)
    refusal = save_bad(leadgate, EXAMPLE_POLICY.replace("above: 0.98", "above: 98"))
    assert f"{leadgate.policy_file}:{DUPLICATE_LINE}: " in refusal
    assert "Did you mean 0.98?" in refusal

    checked = leadgate.run("policy", "check")
    assert (checked.status, refusal in checked.err) == (1, True)
    leadgate.restart()
    assert version(leadgate) == good
    assert blocks(leadgate, "rival.example")

    leadgate.edit_policy("above: 98", "above: 0.99")
    assert version(leadgate) != good


def test_a_mended_file_is_called_accepted_only_once_it_is_live(leadgate, monkeypatch):
    async def load_and_look(*arguments):
        policy = await load(*arguments)
        while_loading.append(leadgate.services.policies.refused)
        return policy

    refusal = save_bad(leadgate, EXAMPLE_POLICY.replace("above: 0.98", "above: 98"))
    load, while_loading = versions.load, []
    monkeypatch.setattr(versions, "load", load_and_look)
    leadgate.edit_policy("above: 98", "above: 0.99")
    assert while_loading == [refusal]


def test_a_key_given_twice_is_refused_with_both_lines(leadgate):
    twice = EXAMPLE_POLICY.replace("  embargoed:", "  blocked_domains: [alder.example]\n  embargoed:")
    assert "lines 5 and 8" in save_bad(leadgate, twice)
    assert blocks(leadgate, "rival.example")


def test_the_log_says_why_an_edit_is_refused_but_quotes_no_address(leadgate, monkeypatch):
    monkeypatch.setattr(live, "log", log := CapturingLogger())
    assert "pest@" in save_bad(leadgate, EXAMPLE_POLICY.replace("pest@mail.example", "pest@@mail.example"))
    [logged] = eventually(lambda: log.calls)
    assert f"{leadgate.policy_file}:" in logged.kwargs["problem"]
    assert "pest@" not in logged.kwargs["problem"]


def test_a_list_file_is_watched_too_even_before_it_exists(leadgate):
    assert "domains.txt" in save_bad(leadgate, EXAMPLE_POLICY.replace(BLOCKS_ALDER[0], "domains.txt"))
    for domain in ("alder.example", "birch.example"):
        (leadgate.folder / "domains.txt").write_text(f"{domain}\n")
        assert eventually(lambda domain=domain: blocks(leadgate, domain))
    assert not blocks(leadgate, "alder.example")


def test_a_replica_without_the_file_follows_an_edit(leadgate):
    replica = Leadgate(leadgate.settings.database_url, leadgate.folder)
    replica.settings = replica.settings._replace(policy=None)
    with replica:
        leadgate.edit_policy(*BLOCKS_ALDER)
        assert eventually(lambda: blocks(replica, "alder.example"))
        assert version(replica) == version(leadgate)


def test_a_restart_leaves_a_rollback_in_place_until_the_file_changes(leadgate):
    async def roll_back():
        async with open_database(leadgate.settings.database_url) as database, database.transaction() as transaction:
            await versions.activate(transaction, original, "grace")

    original = version(leadgate)
    leadgate.edit_policy(*BLOCKS_ALDER)
    asyncio.run(roll_back())
    leadgate.restart()
    assert version(leadgate) == original

    leadgate.__exit__()
    leadgate.policy_file.write_text(EXAMPLE_POLICY.replace("spamco.example", "birch.example"))
    assert blocks(leadgate.__enter__(), "birch.example")


def test_a_first_start_with_a_bad_policy_says_why_and_ends(database_url, tmp_path):
    (bad := tmp_path / "policy.yaml").write_text(EXAMPLE_POLICY.replace("above: 0.98", "above: 98"))
    ended = command("serve", "--port", 0, "--policy", bad, "--database-url", database_url)
    assert (ended.status, ended.out) == (1, "")
    assert ended.err.startswith(f"{bad}:{DUPLICATE_LINE}: ")
