"""Stand-ins for hosted deciders and LLMs, on loopback ports, written from the vendors' documents.

    with Cloudflare() as clef:
        clef.answers(owner="strategic", brand_risk={"low": 0.5, "medium": 0.3, "high": 0.2})
        clef.fails(503, times=1)
        ...  # configure a decider with clef.entry(timeout=1)
        assert clef.requests[-1].lead == {"message": "400 seats, please."}

Left alone, each says that a lead is an ordinary small buyer. Mishaps queue up in the order given, and one without
`times` lasts until `recovers()`. The wire formats are restated here, not imported, so that they can catch ours out.
"""

# ruff: noqa: RUF012  (the class attributes are constants)

import json
import re

from tests.stand_ins import Response, Vendor, require

INPUT_TOKENS, OUTPUT_TOKENS = 400, 50
REFUSAL = object()
"""As a decider's answer to a question: it gives none."""


class DecisionVendor(Vendor):
    """Speaks System One, unless a subclass says otherwise."""

    model: str
    """As its responses name it."""
    digits = 4
    fields = ("model", "state", "questions")
    invalid = 400

    def probabilities(self, name, options):
        """A question that was not scripted gets "no", or else its first option."""
        answer = self._answers.get(name, "no" if "no" in options else options[0])
        if answer is REFUSAL:
            return None
        if isinstance(answer, str):
            answer = dict.fromkeys(options, 0) | {answer: 1}
        return {option: round(answer.get(option, 0), self.digits) for option in options}

    def accept(self, request):
        body = request.body
        require(body.keys() <= set(self.fields), "Unknown field.", self.invalid)
        require(body["model"] and 1 <= len(body["questions"]) <= 64, "No model, or no questions.", self.invalid)
        for name, question in body["questions"].items():
            criteria = question.get("criteria")
            fits = {
                "noul": criteria is None or (isinstance(criteria, dict) and criteria.keys() <= {"true", "false"}),
                "choice": isinstance(criteria, dict) and 2 <= len(criteria) <= 255,
                "score": isinstance(criteria, list) and 2 <= len(criteria) <= 10,
            }[question["type"]]
            known = question.keys() <= {"type", "instructions", "criteria"} and re.fullmatch(r"[\w.-]{1,100}", name)
            require(fits and known and question["instructions"], f"Bad question {name}.", self.invalid)
        return body["state"][0] if isinstance(body["state"], list) else body["state"]

    def reply(self, body):
        answers = {name: self._answer(name, question) for name, question in body["questions"].items()}
        return {
            "model": self.model,
            "answers": {name: answer for name, answer in answers.items() if answer},
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }

    def _answer(self, name, question):
        kind, criteria = question["type"], question.get("criteria")
        options = ["yes", "no"] if kind == "noul" else [option.partition(":")[0] for option in criteria]
        if not (given := self.probabilities(name, options)):
            return None
        if kind == "noul":
            return {"type": kind, "noul": given["yes"]}
        answer = {"type": kind, "confidence": _peak(given)}
        if kind == "choice":
            return answer | {"choice": max(given, key=given.get), "probabilities": dict(sorted(given.items()))}
        levels = {str(level): p for level, p in enumerate(given.values())}
        legend = dict(zip(levels, criteria, strict=True))
        return answer | {"score": _mean_level(given), "legend": legend, "probabilities": levels}


def _peak(given):
    return (len(given) * max(given.values()) - 1) / (len(given) - 1)


def _mean_level(given):
    return sum(level * p for level, p in enumerate(given.values()))


class Jev(DecisionVendor):
    path, request_id_header = "/v1/systemone", "x-typesafe-request-id"
    settings = {"type": "systemone", "model": "jev-latest"}
    model, digits = "jev-1.14.0", 2
    fields = (*DecisionVendor.fields, "assets")

    def accept(self, request):
        require(re.fullmatch(r"jev-(latest|preview|1\.1[34]\.0)", request.body["model"]), "Unknown model.")
        for placeholder, asset in request.body.get("assets", {}).items():
            require(placeholder in json.dumps(request.body["state"]), "Unused asset.")
            require(asset["format"] in ("png", "jpg", "jpeg") and asset["data_base64"], "Bad asset.", 422)
        return super().accept(request)

    def error(self, message, code):
        return {"detail": {"error_type": code or "api_usage_error", "message": message}}


class Strands(DecisionVendor):
    path, key, invalid = "/v1/systemone", None, 422
    settings = {"type": "systemone"}
    model = "strands-decider-2B-qwen3.5-v1-2610"
    fields = (*DecisionVendor.fields, "images")

    def error(self, message, code):
        return {"detail": [{"loc": ["body"], "msg": message, "type": "value_error"}]}


class LlamaCpp(DecisionVendor):
    path, key = "/v1/systemone", None
    settings = {"type": "systemone"}
    model, digits = "Laya-Q8_0.gguf", 17
    fields = (*DecisionVendor.fields, "images")


class Cloudflare(DecisionVendor):
    base_path, request_id_header, invalid = "/client/v4", "cf-ai-req-id", 422
    path = r"/client/v4/accounts/acct1/ai/run/@cf/cloudflare/clef(-flash|-omni)?"
    settings = {"type": "cloudflare", "account": "acct1", "model": "clef-flash"}
    model = "clef-flash"
    fields = (*DecisionVendor.fields, "images", "audio", "videos")

    def accept(self, request):
        body = request.body
        require(len(request.text) <= 512 * 1024, "Request too large.", 413)
        require(request.path.endswith(f"/{body['model']}"), "The model differs from the path.")
        require(body["model"] == "clef-omni" or not body.keys() & {"audio", "videos"}, "Unknown field.", 422)
        for media, most in (("images", 4), ("audio", 4), ("videos", 2)):
            files = body.get(media, [])
            require(len(files) <= most and all(file.startswith("data:") for file in files), "Bad media.", 422)
        return super().accept(request)

    def reply(self, body):
        result = super().reply(body) | {"model": body["model"]}
        return {"result": result, "success": True, "errors": [], "messages": []}

    def error(self, message, code):
        errors = [{"code": code or 5006, "message": message}]
        return {"success": False, "errors": errors, "messages": [], "result": None}


class Perplexity(DecisionVendor):
    path = "/v1/decisions"
    settings = {"type": "perplexity"}
    model = "pplx-decider-v1.2"


class OpenAIDecisions(DecisionVendor):
    base_path, path = "/v1", "/v1/decisions"
    settings = {"type": "openai"}
    model = "gpt-6-luna"

    def accept(self, request):
        body = request.body
        require(body.keys() == {"model", "input", "questions"} and body["model"] == self.model, "Bad request.")
        require(isinstance(body["input"], list) and 1 <= len(body["questions"]) <= 400, "Bad input or questions.")
        for question in body["questions"]:
            own = {"predicate": set(), "choice": {"choices"}, "score": {"levels"}}[question["type"]]
            require(question.keys() - {"name"} == {"type", "instructions"} | own, "Bad question.")
        return next(part["data"] for part in body["input"][0]["content"] if part["type"] == "input_json")

    def reply(self, body):
        answers = [{"name": q.get("name")} | self._answer(q.get("name"), q) for q in body["questions"]]
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        return {"model": self.model, "answers": answers, "usage": usage}

    def _answer(self, name, question):
        kind = question["type"]
        options = [o.get("value") or o["label"] for o in question.get("choices") or question.get("levels", [])]
        if not (given := self.probabilities(name, options or ["yes", "no"])):
            return {"type": "refusal"}
        if kind == "predicate":
            return {"type": kind, "probability": given["yes"]}
        answer = {"type": kind, "confidence": _peak(given)}
        if kind == "choice":
            entries = [{"value": option, "probability": p} for option, p in given.items()]
            return answer | {"choice": max(given, key=given.get), "probabilities": entries}
        entries = [{"value": at, "label": option, "probability": p} for at, (option, p) in enumerate(given.items())]
        return answer | {"score": _mean_level(given), "probabilities": entries}


class LlmVendor(Vendor):
    """Set `reason`, `note` and `draft` to change what it writes."""

    model = "my-model-0301"
    reason = "Asks for seats for its own staff."
    note = "A freight firm that wants seats before March."
    draft = "Hello [name], thank you for writing."

    def says(self, text, *, times=None):
        """Whatever the schema allows."""
        self._script(lambda _: Response(200, self.completion(text, "finished")), times)

    def refuses(self, *, times=None):
        self._script(lambda _: Response(200, self.completion("I cannot help with that.", "refused")), times)

    def is_cut_off(self, *, times=None):
        """With text that happens to be valid, so that only the stated reason for stopping gives it away."""
        self._script(lambda request: Response(200, self.completion(self._text(request.body), "cut off")), times)

    def reply(self, body):
        return self.completion(self._text(body), "finished")

    def _text(self, body):
        if picks := self.schema(body)["properties"].get("picks"):
            chosen = {name: self._answers.get(name, "unsure") for name in picks["properties"]}
            return json.dumps({"reason": self.reason, "picks": chosen})
        return json.dumps({"note": self.note, "reply": self.draft})

    def accept(self, request):
        require(request.body["model"], "No model.")
        _require_strict(self.schema(request.body))
        content = request.body["messages"][-1]["content"]
        return json.loads(content if isinstance(content, str) else content[0]["text"])

    def schema(self, body):
        raise NotImplementedError

    def completion(self, text, ending):
        raise NotImplementedError


def _require_strict(schema):
    if schema["type"] == "object":
        closed = schema["additionalProperties"] is False and set(schema["required"]) == schema["properties"].keys()
        require(closed, "A strict schema requires every property and allows no other.")
        for part in schema["properties"].values():
            _require_strict(part)


class OpenAIChat(LlmVendor):
    base_path, path = "/v1", "/v1/chat/completions"
    settings = {"type": "openai", "model": "my-model"}

    def schema(self, body):
        return body["response_format"]["json_schema"]["schema"]

    def completion(self, text, ending):
        message = {"content": None, "refusal": text} if ending == "refused" else {"content": text, "refusal": None}
        reason = "length" if ending == "cut off" else "stop"
        return {
            "model": self.model,
            "choices": [{"index": 0, "finish_reason": reason, "message": {"role": "assistant"} | message}],
            "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
        }


class Anthropic(LlmVendor):
    path, request_id_header = "/v1/messages", "request-id"
    settings = {"type": "anthropic", "model": "my-model"}

    def accept(self, request):
        require("anthropic-version" in request.headers, "No anthropic-version.")
        require(request.body["max_tokens"] and "temperature" not in request.body, "Bad parameters.")
        require(all(message["role"] != "system" for message in request.body["messages"]), "Bad role.")
        return super().accept(request)

    def schema(self, body):
        return body["output_config"]["format"]["schema"]

    def completion(self, text, ending):
        return {
            "model": self.model,
            "stop_reason": {"finished": "end_turn", "refused": "refusal", "cut off": "max_tokens"}[ending],
            "content": [{"type": "thinking", "thinking": "Let me see."}, {"type": "text", "text": text}],
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }

    def error(self, message, code):
        return {"type": "error", "error": {"type": code or "api_error", "message": message}}


DECIDERS = (Jev, Strands, LlamaCpp, Cloudflare, OpenAIDecisions, Perplexity)
LLMS = (OpenAIChat, Anthropic)
