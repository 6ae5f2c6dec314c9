"""Calls a stand-in vendor through the real client, without `await`."""

import asyncio
from base64 import b64encode

import httpx
import msgspec
import pytest
import stamina

from models.remote import CallError, DeciderSettings, InProcess, Llm, LlmSettings, RemoteDecider
from pipeline.normalising import normalise
from pipeline.questions import BUILT_IN, Question
from tests.vendors import LlmVendor

MIRA = {
    "name": "Mira Holt",
    "email": "mira@norvik.example",
    "phone": "+44 20 7946 0321",
    "company": "Norvik Freight",
    "message": "We need 400 seats before March.",
}
PRODUCT = Question("product", "choice", "Which product?", {"payroll": "Asks about pay.", "rota": "Asks about shifts."})
QUESTIONS = {**BUILT_IN, "product": PRODUCT}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def data_url(media_type, data):
    return f"data:{media_type};base64,{b64encode(data).decode()}"


class Caller:
    def __init__(self, vendor, *, shared=None, **settings):
        self.is_llm = isinstance(vendor, LlmVendor)
        # The stand-ins speak plain HTTP, and loading the certificates would take most of each test's time.
        self._client = httpx.AsyncClient(verify=False, trust_env=False, follow_redirects=True)
        entry, shared = vendor.entry(**{"timeout": 30, "requests_per_second": 0} | settings), shared or InProcess()
        if self.is_llm:
            self.backend = Llm(msgspec.convert(entry, LlmSettings), self._client, shared)
        else:
            self.backend = RemoteDecider("remote", msgspec.convert(entry, DeciderSettings), self._client, shared)

    def ask(self, questions=QUESTIONS, **fields):
        ask = self.backend.pick if self.is_llm else self.backend.ask
        with stamina.set_testing(True, attempts=100, cap=True):  # As many attempts as ever, without the waits.
            return asyncio.run(ask(normalise(MIRA | fields), questions))

    def brief(self):
        return asyncio.run(self.backend.brief(normalise(MIRA)))

    def failure(self, **fields):
        with pytest.raises(CallError) as raised:
            self.ask(**fields)
        return raised.value
