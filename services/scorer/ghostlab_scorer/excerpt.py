"""The part of a candidate that fits into a judge's prompt. The judge has no tools with which to read more."""

from contextlib import suppress
from typing import NamedTuple

from ghostlab_formats.document import well_formed
from ghostlab_sandbox.trees import Tree

MOST_BYTES = 300_000


class Excerpt(NamedTuple):
    texts: dict[str, str]
    not_shown: list[str]
    is_cut: bool
    """Whether some file was left out for its size."""


def excerpt_of(tree: Tree, brief: str) -> Excerpt:
    """Whole text files: first those that the brief names, then the smallest."""
    files = [entry for entry in tree.entries if entry.kind == "file"]
    texts, room, is_cut = {}, MOST_BYTES, False
    for entry in sorted(files, key=lambda entry: (entry.path not in brief, entry.size)):
        if (cost := entry.size + len(entry.path)) > room:
            is_cut = True
        elif b"\0" not in (content := tree.content(entry.path)):
            with suppress(UnicodeDecodeError):
                texts[entry.path] = content.decode()
                room -= cost
    not_shown = [entry.path for entry in tree.entries if entry.path not in texts]
    named = {well_formed(path): text for path, text in sorted(texts.items())}
    return Excerpt(named, list(map(well_formed, not_shown)), is_cut)
