"""Accounts: the companies that leads belong to, found by domain or name."""

from uuid import UUID

from msgspec import Struct

from app.store import tables
from app.store.ids import new_id
from app.store.transaction import Transaction, each
from models.matching import company_key
from pipeline.accounts import account_domains, email_domains, without_free_mail
from pipeline.lead import Contact

# For each of :account_keys, the first account that had it, and its owner. The most telling key comes first.
ACCOUNTS_BY_KEY = f"""
    SELECT key, account_id AS id,
           (SELECT owner FROM ownership WHERE subject_id = account_id ORDER BY recorded_at DESC LIMIT 1) AS owner
    FROM {each(":account_keys")} WITH ORDINALITY AS wanted (key, rank),
    LATERAL (SELECT account_id FROM account_keys WHERE key = wanted.key ORDER BY account_id LIMIT 1) AS found
    ORDER BY rank
"""


class Account(Struct):
    id: UUID
    owner: str | None


def work_domain(contact: Contact) -> str | None:
    """The domain that the contact's employer registered. Never a free-mail domain."""
    domains = without_free_mail(email_domains(contact))
    return domains[-1] if domains else None


def lookup_keys(contact: Contact) -> list[str]:
    """The keys by which a contact may belong to an account, the most telling first."""
    keys = [f"domain:{domain}" for domain in account_domains(contact)]
    if name := company_key(contact.company or ""):
        keys.append(f"company:{name}")
        if not work_domain(contact):
            keys.append(f"typed:{name}")
    return keys


def learnt_keys(contact: Contact) -> list[str]:
    """The keys of the account that a lead starts.

    Unrelated firms share names, so one that a lead typed finds only colleagues who write from no other work domain.
    """
    domain, name = work_domain(contact), company_key(contact.company or "")
    return [f"domain:{domain}", *([f"typed:{name}"] if name else [])] if domain else []


def account_name(contact: Contact) -> str:
    return contact.company or work_domain(contact) or contact.website or ""


def add_account(transaction: Transaction, name: str, keys: list[str]) -> Account:
    account = Account(new_id(), None)
    transaction.add(tables.accounts, id=account.id, name=name)
    for key in keys:
        transaction.add(tables.account_keys, key=key, account_id=account.id)
    return account
