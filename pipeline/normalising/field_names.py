"""What forms, CRMs and spreadsheets call each field."""

import re
from functools import lru_cache

from pipeline.normalising.text import words

# Best spelling first: of two that a lead carries, the earlier one is used. A bare `id` is left out on purpose.
# It is often a row number, and the same external id makes two leads one person.
_SPELLINGS = {
    "name": "full name, contact name, lead name, your name, vollständiger Name, Ansprechpartner, nom complet, nom, "
    "nombre completo, nombre y apellidos, nombre",
    "first_name": "given name, forename, fname, Vorname, prénom, nombre de pila",
    "last_name": "surname, family name, lname, Nachname, Familienname, nom de famille, apellidos, apellido",
    "email": "email address, work email, business email, company email, primary email, contact email, your email, "
    "mail, E-Mail-Adresse, adresse e-mail, adresse mail, courriel, correo electrónico, correo",
    "phone": "phone number, telephone, telephone number, tel, work phone, business phone, contact phone, "
    "mobile phone, mobile phone number, mobile number, mobile, cell phone, cell, Telefon, Telefonnummer, "
    "Mobil, Handy, numéro de téléphone, portable, teléfono, número de teléfono, móvil",
    "company": "company name, company / account, account name, organization, organisation, organization name, "
    "organisation name, business name, associated company, employer, Firma, Firmenname, Unternehmen, "
    "entreprise, société, nom de l'entreprise, empresa, nombre de la empresa",
    "title": "job title, position, job role, Berufsbezeichnung, Funktion, poste, fonction, cargo, puesto",
    "website": "website URL, company website, company domain, company domain name, company URL, domain, homepage, "
    "Webseite, site web, site internet, sitio web, página web",
    "country": "country code, country/region, country/region code, country name, mailing country, billing country, "
    "Land, pays, país",
    "employees": "number of employees, no. of employees, num employees, employee count, company size, headcount, "
    "Mitarbeiter, Mitarbeiterzahl, Anzahl Mitarbeiter, effectif, nombre d'employés, empleados, número de empleados",
    "message": "your message, comments, comment, enquiry, inquiry, how can we help, description, notes, Nachricht, "
    "Kommentar, commentaire, commentaires, mensaje, comentarios",
    "consent": "marketing consent, email consent, GDPR consent, consent status, opt in, opted in, marketing opt in, "
    "email opt in, Einwilligung, consentement, consentimiento",
    "do_not_contact": "do not email, DNC, unsubscribed, unsubscribe, opt out, opted out, email opt out, "
    "marketing opt out, has opted out of email, opted out of email, unsubscribed from all email, hs_email_optout, "
    "abgemeldet, nicht kontaktieren, désabonné, ne pas contacter, no contactar",
    "external_id": "record ID, CRM ID, lead ID, contact ID, hs_object_id, Datensatz-ID",
    "occurred_at": "submitted at, submission date, timestamp, created at, created date, create date, "
    "Erstellungsdatum, date de création, fecha de creación",
}
# HubSpot has a column for each type of subscription, and some tools give only the day of an opt-out.
OPT_OUT_DATE = "(?:optedout|optout|unsubscribed?|unsub)(?:at|on|date|time)"
_MORE_OPT_OUTS = re.compile(f"optedoutofemail.+|{OPT_OUT_DATE}")
_LONGEST_HEADER = 256
_REPEAT = re.compile(r"(?: \(\d+\))+$")  # "Opt out (2)" is a file's second column of that name


def _key(header: str) -> str:
    return "".join(words(header))


_FIELDS = {
    _key(spelling): (field, rank)
    for field, spellings in _SPELLINGS.items()
    for rank, spelling in enumerate([field, *spellings.split(", ")], start=1)
}


def field_name(header: str) -> str | None:
    """The lead field that a header stands for, or `do_not_contact` for any column that records an opt-out."""
    found = ranked_field(header)
    return found[0] if found else None


def ranked_field(header: str) -> tuple[str, int] | None:
    """The field, and how far the header is from its exact name, which has rank 0."""
    if header in _SPELLINGS:
        return header, 0
    return _look_up(header) if len(header) <= _LONGEST_HEADER else None


@lru_cache(maxsize=1024)
def _look_up(header: str) -> tuple[str, int] | None:
    key = _key(_REPEAT.sub("", header))
    return _FIELDS.get(_key("do_not_contact") if _MORE_OPT_OUTS.fullmatch(key) else key)
