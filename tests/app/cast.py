"""The sellers and buyers whom the tests of people, consent, reviews and imports share."""

ADA, BO, CY, DANA, LEE = (f"{name}@seller.example" for name in ("ada", "bo", "cy", "dana", "lee"))
IVAR, JON, KAJA = (f"{name}@seller.example" for name in ("ivar", "jon", "kaja"))

STOP = "Stop emailing me. Unsubscribe me and never contact me again."

EVA = {"name": "Eva Lindqvist", "company": "Torvald AB", "phone": "+46 70 174 06 05", "country": "SE"}
EVA_AT_WORK = EVA | {"email": "eva.lindqvist@torvald.example"}
EVA_AT_HOME = EVA | {"email": "eva.lindqvist@gmail.com"}
EVA_PERHAPS = {"name": "Eva Lindqvist", "company": "Torvald", "phone": "+46 70 174 06 99", "country": "SE"}


def swede(leadgate, name, email, **rest):
    """The policy gives Sweden to a team by rule, so this lead's owner does not depend on the model."""
    return leadgate.send(name=name, email=email, country="SE", **rest)


def person(leadgate, decision):
    return leadgate.get(f"/v1/people/{decision.lead_id}")


def latest(leadgate, decision):
    return leadgate.decisions(lead_id=decision.lead_id)[0]


def merge(leadgate, one, into):
    return leadgate.post(f"/v1/people/{one.lead_id}/merge", into=into.lead_id)


def erase(leadgate, decision):
    return leadgate.post(f"/v1/people/{decision.lead_id}/erase")
