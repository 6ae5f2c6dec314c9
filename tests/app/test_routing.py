"""A lead's way from the webhook to the log, with the real model and the example policy."""


def test_a_large_buyer_is_assigned_by_the_model_and_is_in_the_log_after_a_restart(leadgate):
    mira = leadgate.send(
        name="Mira Holt", email="mira@alder.example", message="We need 400 seats across five locations"
    )
    assert (mira.action, mira.stage, mira.team, mira.owner) == ("assign", "model", "strategic", "dana@seller.example")
    assert "asks for 400 seats" in mira.reason

    leadgate.restart()
    assert leadgate.decisions(email="mira@alder.example") == [mira]


def test_an_opt_out_blocks_the_same_person_later(leadgate):
    leadgate.send(name="Eva Lind", email="eva@home.example", message="Please stop writing to me.")
    later = leadgate.send(name="Eva Lind", email="Eva@Home.example", message="What do 20 seats cost?")
    assert (later.action, later.rule) == ("block", "opted-out")
