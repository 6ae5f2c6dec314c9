"""Real samples, a little damaged. Such input gets further into a reader than random bytes do.

The short form tries the same cases on every run. FUZZ=50 tries fifty times as many, and new ones each time.
"""

import json
import os
import re
import signal
from contextlib import contextmanager
from copy import deepcopy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

TIMES = int(os.environ.get("FUZZ") or 0)
HANG_SECONDS = 20

AWKWARD_TEXTS = [
    *("", " ", "\x00", "a\x00b", "\ud800", "\udc00x", "\ufeff", "\u202e", "\u2028", "\r\n", "\x1a", "\x85", "İß", "😀"),
    *("²", "٣", "①", "½", "-1", "0", "1e999", "-1e999", "NaN", "inf", "1e-400", "1_0", "0x10", str(2**63), "9" * 400),
    *(
        "9" * 5000,
        "x" * 3000,
        "e" + "\u0301\u0316" * 300,
        "null",
        "true",
        "%",
        "%00",
        "\\",
        "'",
        '"',
        "${",
        "{0}",
        "=1+1",
    ),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0001-01-01", "9999-12-31", "2027-02-30", "24:00"),
    *("@", "a@b", "mailto:%00@alder.example", "mira@xn--.example", "mira@alder.example", "http://[", "//:x", "+00"),
    *("<![x", "<!--", "&#" + "9" * 5000, "data:;base64,=", "data:image/png,\ud800", "unsubscribe", "a;b;c"),
]
_AWKWARD_VALUES = [
    None,
    True,
    False,
    0,
    -1,
    0.5,
    2**63,
    10**400,
    1e308,
    float("inf"),
    float("nan"),
    [],
    {},
    [None],
    [[]],
]
_AWKWARD_BYTES = [
    *(text.encode(errors="surrogatepass") for text in AWKWARD_TEXTS),
    *(
        b"\xff\xfe",
        b"\xc3",
        b"\n",
        b"\t",
        b",",
        b";",
        b"&",
        b"=",
        b"<",
        b"[" * 1500,
        b"{",
        b"}",
        b'""',
        b"\\u0000",
        b"\\ud800",
    ),
]

texts = st.sampled_from(AWKWARD_TEXTS) | st.text(st.characters(), max_size=20)
_nested = st.sampled_from([19, 22, 200]).map(lambda depth: json.loads('{"a":' * depth + "1" + "}" * depth))
values = st.one_of(
    st.sampled_from(AWKWARD_TEXTS),
    st.sampled_from(_AWKWARD_VALUES).map(deepcopy),
    texts,
    st.lists(texts, max_size=2) | st.dictionaries(texts, texts, max_size=2) | _nested,
)


def cases(count):
    return settings(
        max_examples=count * (TIMES or 1),
        derandomize=not TIMES,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@contextmanager
def no_hang():
    """It counts this process's own work, so a busy machine cannot set it off."""

    class Hang(BaseException):
        """No reader may catch it."""

    def stop(*_):
        raise Hang(f"still at work after {HANG_SECONDS} seconds of CPU time")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        yield
    except Hang as hang:
        raise AssertionError(hang) from hang
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@st.composite
def reshaped(draw, sample, values=values):
    """A tree of objects and lists in which a few parts are replaced, dropped, renamed, repeated or wrapped."""
    root = [deepcopy(sample)]
    for _ in range(draw(st.integers(1, 3))):
        places = list(_places(root))
        parent, key = places[_position(draw, places)]
        match draw(st.sampled_from(["replace", "replace", "replace", "borrow", "drop", "rename", "wrap"])):
            case "borrow":
                other, other_key = places[_position(draw, places)]
                parent[key] = deepcopy(other[other_key])
            case "drop" if parent is not root:
                del parent[key]
            case "rename" if isinstance(parent, dict):
                parent[draw(texts)] = parent.pop(key)
            case "rename":
                parent.append(deepcopy(parent[key]))
            case "wrap":
                parent[key] = [parent[key]]
            case _:
                parent[key] = draw(values)
    return root[0]


@st.composite
def damaged(draw, sample, tokens=()):
    """Bytes in which a few stretches are overwritten, cut out or repeated. `tokens` are the format's own."""
    insertions = st.sampled_from([*_AWKWARD_BYTES, *tokens]) | st.binary(max_size=4)
    for _ in range(draw(st.integers(1, 3))):
        start = _position(draw, sample)
        end = start + draw(st.sampled_from([0, 0, 1, 2, 8, 40, len(sample)]))
        sample = sample[:start] + draw(insertions | st.just(sample[start:end] * 2)) + sample[end:]
    return sample


@st.composite
def refilled(draw, xml):
    """XML with other texts and attribute values. It mostly stays well-formed."""
    for _ in range(draw(st.integers(1, 3))):
        found = list(re.finditer(rb'(?<=>)[^<>\n]+(?=</)|(?<==")[^"]*(?=")', xml))
        if found:
            start, end = found[_position(draw, found)].span()
            other = draw(texts.map(lambda text: text.encode(errors="ignore")) | st.sampled_from([m[0] for m in found]))
            xml = xml[:start] + other.replace(b"&", b"&amp;").replace(b"<", b"&lt;") + xml[end:]
    return xml


def as_json(value):
    return json.dumps(value).encode()


def _position(draw, sequence):
    """Hypothesis favours small numbers. This spreads them over the whole sample."""
    return draw(st.integers(0, 2**16)) * 7919 % max(len(sequence), 1)


def _places(tree):
    for key, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(child, dict | list):
            yield from _places(child)
