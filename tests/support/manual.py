"""The manual's pages, and the commands, links and headings in them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt

from support.programs import ROOT

PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/tutorials/*.md", "docs/guides/*.md", "docs/reference/*.md")
    for path in sorted(ROOT.glob(pattern))
]


@dataclass
class ShellBlock:
    place: str
    lines: list[str]
    shown_output: list[str]
    """The lines of a plain block that follows at once."""


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or []]


def shell_blocks(page):
    return [
        ShellBlock(
            f"{page}:{token.map[0] + 1}",
            token.content.replace("\\\n", " ").splitlines(),
            after.content.splitlines() if after and (after.type, after.info) == ("fence", "") else [],
        )
        for token, after in pairwise([*_tokens(page), None])
        if (token.type, token.info) == ("fence", "sh")
    ]


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [url for token in _inline(page) if (url := token.attrs.get("href") or token.attrs.get("src"))]


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = [title.content for token, title in pairwise(_tokens(page)) if token.type == "heading_open"]
    names = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{name}-{number}" if number else name for name, count in names.items() for number in range(count)}
