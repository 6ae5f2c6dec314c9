"""Inbound e-mail, by way of Postmark."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from app.connections.settings import Secret, basic
from app.http.bodies import LARGEST_BODY
from app.sources.hook import TEST, Hook, Item
from app.sources.mapping import Answer, named
from app.sources.paths import at, listed
from app.sources.signatures import matches, require
from app.sources.source import Size, Source, Token
from pipeline.normalising.consent import consent_value

_DASHBOARD_SENDER = "support@postmarkapp.com"
_TEXTS = ("StrippedTextReply", "TextBody", "HtmlBody")
# Anyone can send a mail, and html.parser takes hours over tags that are never closed. Here each runs to the end.
_MARKUP = re.compile(
    r"""
      <!-- .*? (?: --> | \Z )
    | <(script|style)\b .*? (?: </\1 [^>]* >? | \Z )
    | <[a-z/!?] (?: ="[^"]*" | ='[^']*' | [^>] )*+ >?
    | &\#\d{9,};?                                       # no character, and perhaps too long for int()
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


class Postmark(Source, frozen=True, kw_only=True, tag="postmark"):
    user: Secret = "postmark"
    password: Token
    max_bytes: Size = 50 * LARGEST_BODY
    """Attachments come inside the JSON."""

    def admit(self, hook: Hook) -> None:
        super().admit(hook)
        is_proven = matches(hook.header("authorization"), basic(self.user, self.password))
        require(is_proven, "USER:PASSWORD@ in the address", "user and password")

    def split(self, hook: Hook) -> Iterator[Item]:
        mail = hook.decoded()
        if attachments := listed(mail, "Attachments"):
            mail["Attachments"] = [{"Name": at(one, "Name")} for one in attachments]
        if at(mail, "RawEmail"):  # It holds the attachments again.
            del mail["RawEmail"]
        for part in _TEXTS:  # The room for attachments is not meant for a message.
            if isinstance(at(mail, part), str):
                mail[part] = mail[part][:LARGEST_BODY]
        if at(mail, "From") == _DASHBOARD_SENDER:
            yield Item(mail, ignored=TEST)
        else:
            yield Item(mail, at(mail, "MessageID"), "It is an automatic reply." if _is_automatic(mail) else None)

    def answers(self, body: Any) -> Iterator[Answer]:
        written = (at(body, "StrippedTextReply"), at(body, "TextBody"))
        text = next((one for one in written if str(one or "").strip()), None) or _text_of(at(body, "HtmlBody"))
        fields = {
            "name": at(body, "FromFull", "Name") or at(body, "FromName"),
            "email": at(body, "FromFull", "Email") or at(body, "From"),
            "message": "\n\n".join(str(part) for part in (at(body, "Subject"), text) if part),
            "do_not_contact": _unsubscribes(body),
            "to": at(body, "OriginalRecipient"),
            "mailbox_hash": at(body, "MailboxHash"),
            "spam_score": _headers(body).get("x-spam-score"),
            "attachment_names": [at(one, "Name") for one in listed(body, "Attachments")],
        }
        return named({name: value for name, value in fields.items() if value})


def _headers(mail: Any) -> dict[str, str]:
    return {str(at(one, "Name")).lower(): str(at(one, "Value")).strip().lower() for one in listed(mail, "Headers")}


def _unsubscribes(mail: Any) -> bool:
    return consent_value(at(mail, "Subject")) == "withdrawn"


def _is_automatic(mail: Any) -> bool:
    if _unsubscribes(mail):  # What a mail program's unsubscribe button sends is marked as automatic too.
        return False
    headers = _headers(mail)
    return headers.get("auto-submitted", "no") != "no" or headers.get("precedence") in ("bulk", "junk", "auto_reply")


def _text_of(html: object) -> str:
    return " ".join(unescape(_MARKUP.sub(" ", str(html or ""))).split())
