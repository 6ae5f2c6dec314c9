"""Takes secrets out of a body before it is stored."""

import re
from collections.abc import Collection
from typing import Any

from pipeline.lead import UnreadableLeadError
from pipeline.normalising import DEEPEST_NESTING
from pipeline.normalising.text import storable

REMOVED = "[removed]"
SHORTEST_SECRET = 8
"""A shorter one may be an ordinary word, and is removed only where it is a whole value."""
_SECRET_NAME = re.compile(
    r"(password|passwd|secret|token|authorization|cookie|(api|google|access|private).?key|captcha.response)$",
    re.IGNORECASE,
)
_IN_A_QUERY = re.compile(r"([?&#][\w-]{0,40}(?:password|secret|token|api.?key|signature)=)[^&#\s]+", re.IGNORECASE)


def scrubbed(body: Any, secrets: Collection[str], depth: int = 0) -> Any:
    """Without the source's own secrets, wherever they stand, and without any field or parameter named like one."""
    if isinstance(body, str):
        text = _IN_A_QUERY.sub(rf"\1{REMOVED}", storable(body))
        for secret in secrets:
            if len(secret) >= SHORTEST_SECRET or text == secret:
                text = text.replace(secret, REMOVED)
        return text
    if not isinstance(body, dict | list):
        return body
    if depth > DEEPEST_NESTING:
        raise UnreadableLeadError(f"It is nested more than {DEEPEST_NESTING} levels deep, and so was not kept.")
    if isinstance(body, list):
        return [scrubbed(item, secrets, depth + 1) for item in body]
    kept = ((scrubbed(name, secrets), value) for name, value in body.items() if not _SECRET_NAME.search(name))
    return {name: scrubbed(value, secrets, depth + 1) for name, value in kept}
