"""The README and every page under docs/, as Markdown shows them."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
from markdown_it import MarkdownIt

from tests.running import ROOT


class Page(NamedTuple):
    path: Path
    tokens: list

    @classmethod
    def read(cls, path):
        blocks = MarkdownIt("js-default").parse(path.read_text())
        return cls(path, [token for block in blocks for token in (block, *(block.children or ()))])

    def blocks(self, language):
        return [token.content for token in self.tokens if token.type == "fence" and token.info == language]

    @property
    def lines(self):
        """Of its shell blocks, without comments, and with a continued line made whole."""
        text = "".join(self.blocks("sh")).replace("\\\n", "")
        return [bare for line in text.splitlines() if (bare := re.sub(r"(^|\s)# .*", "", line).strip())]

    @property
    def spans(self):
        """All that stands between backticks."""
        return [token.content for token in self.tokens if token.type == "code_inline"]

    @property
    def links(self):
        return [link for token in self.tokens if (link := token.attrGet("href") or token.attrGet("src"))]

    @property
    def anchors(self):
        titles = (self.tokens[at + 1].content for at, token in enumerate(self.tokens) if token.type == "heading_open")
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


PAGES = {path: Page.read(path) for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))}
MANUAL = "\n".join(path.read_text() for path in PAGES)


def each_page(having=bool):
    pages = {str(path.relative_to(ROOT)): page for path, page in PAGES.items() if having(page)}
    return pytest.mark.parametrize("page", pages.values(), ids=pages)


def arguments_in(line):
    """What a line of shell gives to `leadgate`, or None if it runs something else."""
    found = re.search(r"(?:^(?:\w+=\S+ )*|\| |exec \w+ )(?:leadgate|\./dev(?! test)) ([^>|&]+)", line)
    return found and shlex.split(found[1])
