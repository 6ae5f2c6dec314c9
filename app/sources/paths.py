"""Looks into JSON whose shape nobody has promised."""

from typing import Any


def at(body: Any, *path: str) -> Any:
    """What lies at a path of keys and list positions, or None. A body of any shape can be asked."""
    for step in path:
        if isinstance(body, list) and step.isdecimal() and len(step) < 9:
            body = body[int(step)] if int(step) < len(body) else None
        else:
            body = body.get(step) if isinstance(body, dict) else None
    return body


def listed(body: Any, *path: str) -> list[Any]:
    return found if isinstance(found := at(body, *path), list) else []


def keyed(body: Any, *path: str) -> dict[str, Any]:
    return found if isinstance(found := at(body, *path), dict) else {}
