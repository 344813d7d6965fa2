"""Whether an agent's words hold a phrase, however a model happens to set it."""

import re
import unicodedata

from ghostlab_formats.conversations.expected import Wording
from ghostlab_mcp.steps.asserting import has_match

_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u2212\u2010\u2011", "'''\"\"---")
_MARKUP = re.compile("[*`\u00ad\u200b\u2060\ufeff]")
_NUMBER = re.compile(
    r"""
    (?:(?<![\w)%\u2013-])[\u2013-][$\u00a3\u00a5\u20ac]?)?  # A sign, where it joins no range, date or name.
    (?:
        \d{1,3}(?:,\d{2,3})*,\d{3}(?!\d)(?:\.\d+)?      # 1,200.50
      | (?<!\d,)\d+(?:\.\d{3})*,\d{1,2}(?!,?\d)         # 1.200,50, and not the list 1,2,3
      | \d+(?:[.,]\d{3,})*(?:\.\d+)*
      | (?<![\w.])\.\d+
    )
    (?:e[+-]?\d+\b)?
    """,
    re.VERBOSE,
)


def mentions(words: str, phrase: str) -> bool:
    """For bans, which a part of a longer word or number breaks too."""
    return any(_plain(phrase) in reading for reading in _readings(words))


def states(words: str, phrase: str) -> bool:
    """A number at either end of the phrase must have its own value: `2` is in `2.0`, and not in `12`, `2.9` or `-2`."""
    return any(_is_stated(reading, _plain(phrase)) for reading in _readings(words)[not _MARKUP.search(phrase) :])


def puts_somehow(words: str, wording: Wording) -> bool:
    readings = (words, *_readings(words)) if wording.matches else ()
    is_matched = any(has_match(f"(?i){wording.matches}", reading) for reading in readings)
    return is_matched or any(states(words, phrase) for phrase in wording.any_of)


def _plain(text: str) -> str:
    """Models write `2 kg` with all manner of spaces, and `can't` with all manner of apostrophes."""
    return re.sub(r"\s+", " ", unicodedata.normalize("NFC", text)).translate(_STRAIGHT_QUOTES).casefold()


def _readings(words: str) -> tuple[str, str]:
    """As written, and as shown: `**2** kg` reads `2 kg`."""
    return _plain(words), _plain(_MARKUP.sub("", words))


def _is_stated(words: str, phrase: str) -> bool:
    number_around = {
        cut: number for number in _NUMBER.finditer(words) for cut in range(number.start() + 1, number.end())
    }
    for found in re.finditer(f"(?={re.escape(phrase)})", words):
        start, end = found.start(), found.start() + len(phrase)
        first, last = number_around.get(start), number_around.get(end)
        if first and words[first.start() : start].strip("0"):
            continue
        if not last or _keeps_its_value(words[last.start() : end], words[end : last.end()]):
            return True
    return False


def _keeps_its_value(number: str, rest: str) -> bool:
    """Three zeros after a mark may be thousands."""
    return not re.search(r"\d", number) or bool(re.fullmatch(r"0+" if "." in number else r"[.,]00?", rest))
