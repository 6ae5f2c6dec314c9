"""The local model as a decider."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from models.local.bundle import Bundle
from models.local.engines import Engine
from models.local.reading import combine, is_sure, read_window, with_employees
from models.local.text import TextEncoder, Window
from pipeline.answers import Answers
from pipeline.lead import Lead
from pipeline.questions import Questions

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
LONG_MESSAGE = 2000
"""In characters. Longer messages queue apart, so that a few of them cannot hold up every other lead."""

_SHORT_QUEUE = ThreadPoolExecutor(CORES, thread_name_prefix="model")
_LONG_QUEUE = ThreadPoolExecutor(max(1, CORES // 2), thread_name_prefix="model-long")


class LocalModel:
    def __init__(self, bundle: Bundle, engine: Engine, text: TextEncoder | None = None) -> None:
        """`text` is that of another model on the same base. A tokenizer takes 250 MB, so models share one."""
        self.bundle, self.engine = bundle, engine
        self.text = text or TextEncoder(engine.tokenizer_file)

    async def answer(self, lead: Lead, questions: Questions) -> Answers:
        queue = _LONG_QUEUE if len(lead.message or "") > LONG_MESSAGE else _SHORT_QUEUE
        return await asyncio.get_running_loop().run_in_executor(queue, self.read, lead, questions)

    def read(self, lead: Lead, questions: Questions) -> Answers:
        """Blocks while the network runs. Questions that it was not trained on are left unanswered."""
        windows, partly_read = self.text.encode(lead)
        answers = with_employees(combine([self.read_window(window, lead) for window in windows]), lead.employees)
        given = {
            name: answers.given[name]
            for name, question in questions.items()
            if name in answers.given and self.bundle.manifest.knows(question)
        }
        return replace(answers, given=given, partly_read=partly_read, model_version=self.bundle.version)

    def read_window(self, window: Window, lead: Lead) -> Answers:
        manifest = self.bundle.manifest
        for stop, logits in zip(manifest.exits, self.engine.exits(window.ids), strict=True):
            answers = read_window(logits, window, manifest, stop)
            if is_sure(with_employees(answers, lead.employees), stop):
                break
        return answers
