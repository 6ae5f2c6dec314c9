"""Where vendors differ: their settings, their errors, their media and their own packages' schemas."""

from importlib import import_module

import msgspec
import pytest
from pydantic import TypeAdapter
from pydantic_core import SchemaValidator
from rich.pretty import pretty_repr

from models.remote import DeciderSettings, LlmSettings
from tests.models.calling import PNG, Caller, data_url
from tests.stand_ins import KEY
from tests.vendors import Cloudflare, Jev, LlamaCpp, OpenAIChat, OpenAIDecisions, Strands

IMAGE, SOUND = data_url("image/png", PNG), data_url("audio/wav", b"RIFF")


def decider(**entry):
    return msgspec.convert(entry, DeciderSettings)


@pytest.mark.parametrize(
    ("entry", "address"),
    [
        ({"type": "systemone"}, "https://api.typesafe.ai/v1/systemone"),
        ({"type": "systemone", "url": "http://gpu.example:8001/v1/"}, "http://gpu.example:8001/v1/systemone"),
        ({"type": "openai"}, "https://api.openai.com/v1/decisions"),
        ({"type": "openai", "url": "http://proxy.example"}, "http://proxy.example/v1/decisions"),
        ({"type": "perplexity"}, "https://api.perplexity.ai/v1/decisions"),
        (
            {"type": "cloudflare", "account": "a1", "model": "clef"},
            "https://api.cloudflare.com/client/v4/accounts/a1/ai/run/@cf/cloudflare/clef",
        ),
    ],
)
def test_each_type_knows_its_address(entry, address):
    assert decider(key=KEY, **entry).address() == address


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"timeot": 2}, "unknown field `timeot`"),
        ({"key": ""}, "needs a key"),
        ({"key": f"{KEY}\n"}, "line break"),
        ({"url": "gpu.example:8001"}, "http or https"),
        ({"url": ""}, "http or https"),
        ({"url": f"https://me:{KEY}@gpu.example"}, "no user, password"),
        ({"send": ["mesage"]}, 'cannot list "mesage"'),
        ({"send": ["extra.attachments"]}, "cannot list"),
        ({"send": ["company"]}, "must list message"),
        ({"url": "http://api.typesafe.ai"}, "must start with https"),
        ({"media": ["audio"]}, "does not carry"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_a_mistake_in_the_settings_is_named_without_the_key(entry, complaint):
    with pytest.raises(msgspec.ValidationError, match=complaint) as raised:
        decider(**{"type": "systemone", "key": KEY} | entry)
    assert KEY not in str(raised.value)


def test_printed_settings_hold_no_key():
    llm = msgspec.convert({"type": "anthropic", "model": "my-model", "key": KEY}, LlmSettings)
    for settings in (llm, decider(type="perplexity", key=KEY)):
        assert KEY not in f"{settings} {settings!r} {pretty_repr(settings)}"


def test_jevs_price_and_limit_do_not_apply_to_a_server_of_ones_own():
    jev, own = decider(type="systemone", key=KEY), decider(type="systemone", url="http://gpu.example")
    assert (jev.model, jev.terms.input_price, jev.terms.requests_per_second) == ("jev-latest", 0.042, 80)
    assert (own.terms.input_price, own.terms.requests_per_second) == (0, 0)


@pytest.mark.parametrize(
    ("kind", "status", "code", "attempts", "may_pass"),
    [
        (Cloudflare, 429, 3040, 3, True),
        (Cloudflare, 429, 3036, 1, False),
        (Cloudflare, 429, 4006, 1, False),
        (Cloudflare, 529, 5012, 2, True),
        (Cloudflare, 200, 5006, 1, False),
        (OpenAIDecisions, 429, "insufficient_quota", 1, False),
        (OpenAIChat, 429, "insufficient_quota", 1, False),
        (LlamaCpp, 501, None, 1, False),
    ],
)
def test_a_vendors_own_code_decides_on_a_retry(kind, status, code, attempts, may_pass):
    with kind() as vendor:
        vendor.fails(status, code=code)
        assert (Caller(vendor).failure().may_pass, len(vendor.requests)) == (may_pass, attempts)


def test_a_vendor_that_advises_against_a_retry_gets_none():
    with OpenAIDecisions() as openai:
        openai.fails(500, headers={"x-should-retry": "false"})
        assert not Caller(openai).failure().may_pass


def test_a_batch_too_small_for_llama_cpp_is_explained_and_not_retried():
    with LlamaCpp() as llama:
        llama.responds({"error": {"code": 500, "message": "increase the physical batch size"}}, status=500)
        assert "-ub" in str(Caller(llama).failure())
        assert len(llama.requests) == 1


def test_a_gateway_is_named_and_told_to_keep_no_log():
    with Cloudflare() as clef:
        Caller(clef, gateway="sales").ask()
        headers = clef.requests[0].headers
        assert (headers["cf-aig-gateway-id"], headers["cf-aig-collect-log"]) == ("sales", "false")


def test_an_answer_that_cloudflare_wraps_twice_is_found():
    with Cloudflare() as clef:
        plain = Caller(clef).ask()
        inner = clef.reply(clef.requests[0].body)["result"]
        clef.responds({"success": True, "result": {"state": "Completed", "result": inner}})
        assert Caller(clef).ask().answers == plain.answers


def test_only_clef_omni_hears_audio():
    with Cloudflare() as clef:
        omni, flash = (Caller(clef, model=m).ask(attachments=[IMAGE, SOUND]) for m in ("clef-omni", "clef-flash"))
    assert (omni.call.sent[-2:], omni.warnings) == (("image", "audio"), ())
    assert flash.warnings == ("1 attachment was not read: the model does not take that type of file.",)


def test_files_that_cloudflare_would_refuse_stay_behind_and_the_lead_is_answered():
    large, mislabelled = data_url("image/png", PNG + bytes(400_000)), data_url("image/png", b"%PDF")
    with Cloudflare() as clef:
        reply = Caller(clef).ask(attachments=[large, mislabelled, f"{clef.url}/a.png", *[IMAGE] * 6])
    [request] = clef.requests
    assert request.body["images"] == [IMAGE] * 4
    causes = ("350,000 bytes", "not of the stated type", "never fetched", "2 attachments were not read")
    assert all(cause in warning for cause, warning in zip(causes, reply.warnings, strict=True))


@pytest.mark.parametrize(
    ("kind", "module", "name"),
    [
        (Jev, "typesafe_sdk._schemas.models", "SystemOneRequest"),
        (Strands, "strands_decider.schema", "SystemOneRequest"),
        (OpenAIDecisions, "openai.types.decision_create_params", "DecisionCreateParams"),
        (OpenAIChat, "openai.types.chat.completion_create_params", "CompletionCreateParamsNonStreaming"),
    ],
)
def test_our_request_fits_the_schema_in_the_vendors_own_package(kind, module, name):
    schema = _eager(TypeAdapter(getattr(import_module(module), name)).core_schema)
    with kind() as vendor:
        Caller(vendor, media=["image"]).ask(attachments=[IMAGE])
    body = vendor.requests[0].body
    # Only an exact round trip shows that no field was ignored.
    parsed = SchemaValidator(schema).validate_python(body)
    assert (parsed if isinstance(parsed, dict) else parsed.model_dump(mode="json", exclude_unset=True)) == body


def _eager(schema):
    """OpenAI types its arrays as Iterable, whose items pydantic would leave unchecked."""
    if isinstance(schema, dict):
        return {key: "list" if (key, part) == ("type", "generator") else _eager(part) for key, part in schema.items()}
    return [_eager(part) for part in schema] if isinstance(schema, list) else schema
