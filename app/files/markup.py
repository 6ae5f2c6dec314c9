"""Refuses XML that would grow without bound when parsed."""

from contextlib import suppress
from typing import IO
from xml.parsers import expat

LONGEST_NAMESPACE = 256
_CHUNK = 1024 * 1024


class ExpandingXmlError(ValueError):
    pass


def refuse_expansion(xml: IO[bytes]) -> None:
    """A parser copies an entity into each use, and a namespace into each name. This pass does neither.

    What is not well-formed is left for that parser to report.
    """
    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = _refuse_dtd
    parser.StartElementHandler = _check_namespaces
    with suppress(expat.ExpatError):
        while chunk := xml.read(_CHUNK):
            parser.Parse(chunk)


def _refuse_dtd(*_: object) -> None:
    raise ExpandingXmlError("a DTD")


def _check_namespaces(_: str, attributes: dict[str, str]) -> None:
    for name, value in attributes.items():
        if len(value) > LONGEST_NAMESPACE and name.startswith("xmlns"):
            raise ExpandingXmlError(f"a namespace of over {LONGEST_NAMESPACE} characters")
