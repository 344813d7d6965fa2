"""The manual's pages, and the commands, links and headings in them."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt

from support.commands import TRUSTED_JUDGE, clean_environment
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

    def run(self, folder, wrap=lambda line: line):
        """A line exits 0, or 1 if its comment starts with `fails`. Returns the output and the folder it ends in."""
        printed = ""
        # As for a reader, the proof of a judge is on.
        env = {name: value for name, value in clean_environment().items() if name not in TRUSTED_JUDGE}
        for line in self.lines:
            if line.startswith("cd "):
                folder /= line.split()[1]
                continue
            done = subprocess.run(wrap(line), shell=True, cwd=folder, env=env, capture_output=True, text=True)
            printed += done.stdout + done.stderr
            assert done.returncode == ("# fails" in line), f"{line}\n{done.stdout}{done.stderr}"
            assert "in _exit_with" not in done.stderr, done.stderr
        assert_shows(self.shown_output, printed)
        return printed, folder


@dataclass
class FileBlock:
    """A block whose first line has `title="PATH"`, which the reader is told to save."""

    path: str
    text: str


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or []]


def steps(page):
    """The page's shell blocks and files, in their order."""
    for token, after in pairwise([*_tokens(page), None]):
        if (token.type, token.info) == ("fence", "sh"):
            yield ShellBlock(
                f"{page}:{token.map[0] + 1}",
                token.content.replace("\\\n", " ").splitlines(),
                after.content.splitlines() if after and (after.type, after.info) == ("fence", "") else [],
            )
        elif title := re.search(r'title="(.+)"', token.info):
            yield FileBlock(title[1], token.content)


def shell_blocks(page):
    return [step for step in steps(page) if isinstance(step, ShellBlock)]


def assert_shows(shown_output, printed):
    """`…` stands for any text."""
    position = 0
    for part in re.split(r" ?… ?", "…".join(line.strip() for line in shown_output)):
        assert (position := printed.find(part, position)) >= 0, f"{part!r} is not in:\n{printed}"


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [url for token in _inline(page) if (url := token.attrs.get("href") or token.attrs.get("src"))]


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = [title.content for token, title in pairwise(_tokens(page)) if token.type == "heading_open"]
    names = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{name}-{number}" if number else name for name, count in names.items() for number in range(count)}
