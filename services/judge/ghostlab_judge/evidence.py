"""Whether a judge's evidence is really in the transcript."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

# Outside ASCII each letter is a word of its own, since many scripts put no space between words.
_WORD = re.compile(r"[a-z0-9]+|[^\W_]")
_ESCAPE = re.compile(r"\\+[nrt]")
_ELLIPSIS = re.compile(r"\.{3,}|…")
_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”|«([^»]+)»|`([^`]+)`|(?<!\w)\'(.+?)\'(?!\w)')
_SHORTEST_LONE_WORD = 5
_LABELS = ("status", "injected_fault")
_OUR_OWN_WORDS = re.compile(r"( (tool|arguments|status|completed|result))+ ")


class Passages:
    """What was said and done. A quotation may differ from it in case, spacing and punctuation, and in no word."""

    def __init__(self, data: Any) -> None:
        self._passages = {_words(text) for text in _texts_in(data)}

    def quoted_in(self, evidence: str) -> bool:
        """True for a bare quotation, and for a sentence whose quotation marks all hold one."""
        marked = ["".join(groups) for groups in _QUOTED.findall(evidence)]
        return self.hold(evidence) or (bool(marked) and all(map(self.hold, marked)))

    def hold(self, quotation: str) -> bool:
        parts = [words for part in _ELLIPSIS.split(quotation) if (words := _words(part)).strip()]
        return any(map(self._is_telling, parts)) and any(_in_order(parts, passage) for passage in self._passages)

    def _is_telling(self, words: str) -> bool:
        """A lone "the" is in every transcript and shows nothing."""
        if _OUR_OWN_WORDS.fullmatch(words):
            return words in self._passages
        bare = words.strip()
        return words in self._passages or len(bare) >= _SHORTEST_LONE_WORD or not (bare.isascii() and bare.isalpha())


def figures_in(data: Any) -> set[str]:
    return {figure for text in _texts_in(data) for figure in re.findall(r"\d+", text)}


def results_in(data: Any) -> list[str]:
    """What each call in a transcript gave back."""
    if isinstance(data, dict) and "tool" in data:
        return [data[key] for key in ("result", "error") if data.get(key)]
    parts = data.values() if isinstance(data, dict) else data if isinstance(data, list) else []
    return [result for part in parts for result in results_in(part)]


def _in_order(parts: list[str], passage: str) -> bool:
    position = 0
    for part in parts:
        position = passage.find(part, position)
        if position < 0:
            return False
        position += len(part) - 1
    return True


def _words(text: str) -> str:
    plain = _ESCAPE.sub(" ", unicodedata.normalize("NFKC", text)).casefold()
    return f" {' '.join(_WORD.findall(plain))} "


def _texts_in(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, list):
        for item in data:
            yield from _texts_in(item)
    elif isinstance(data, dict):
        if "tool" in data:
            yield json.dumps(data, ensure_ascii=False)
        for key, value in data.items():
            if key not in _LABELS:
                yield from _texts_in(value)
