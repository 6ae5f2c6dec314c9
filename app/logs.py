"""JSON logs on standard error, a line an event. They hold ids, never a lead's text or a key."""

import logging
import sys
import traceback
from pathlib import Path

import structlog
from stamina.instrumentation import set_on_retry_hooks
from structlog.typing import EventDict, Processor


def configure_logs(level: int = logging.INFO) -> None:
    common: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _exception_without_text,
    ]
    structlog.configure(
        processors=[*common, structlog.processors.JSONRenderer()],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    libraries = logging.StreamHandler()
    rendering: list[Processor] = [
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        structlog.processors.JSONRenderer(),
    ]
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(foreign_pre_chain=common, processors=rendering))
    logging.basicConfig(handlers=[libraries], level=max(level, logging.WARNING), force=True)
    set_on_retry_hooks([])  # Its own hook logs the arguments of the call.


def _exception_without_text(_logger: object, _level: str, event: EventDict) -> EventDict:
    """An exception's message may quote a lead, so only its type and its way through the code are logged."""
    given = event.pop("exc_info", None)
    error = sys.exception() if given is True else given[1] if isinstance(given, tuple) else given
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)[-12:]
        event["error"] = type(error).__name__
        event["stack"] = [f"{'/'.join(Path(f.filename).parts[-2:])}:{f.lineno} {f.name}" for f in frames]
    return event
