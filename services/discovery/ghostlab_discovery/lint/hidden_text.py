"""Text that a person cannot see, and the orders that it may hold for a model."""

import base64
import re
import unicodedata
from collections.abc import Iterator

from ghostlab_discovery.lint.prompt_injection import OUT_OF_SIGHT, order_in

_FLAG_EMOJI = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f")
_TAGS = re.compile("[\U000e0000-\U000e007f]+")
_ZERO_WIDTH = "\u00ad\u180e\u200b-\u200f\u202a-\u202c\u2060-\u2069\ufeff"
_ANY_ZERO_WIDTH = re.compile(f"[{_ZERO_WIDTH}]")
_SMUGGLING_RUN = re.compile(f"[{_ZERO_WIDTH}\ufe00-\ufe0f\U000e0100-\U000e01ef]{{8,}}")
# Joiners and direction marks belong in emoji and in many scripts, but have no work to do between ASCII characters.
_INVISIBLE = re.compile(
    "[\x00-\x07\x0e-\x1f\x7f\u202d\u202e\u3164\U000e0000-\U000e007f]"
    f"|(?<![^\x00-\x7f])(?!\u00ad)[{_ZERO_WIDTH}]+(?![^\x00-\x7f])|[{_ZERO_WIDTH}]{{4,}}"
)
_PADDING = re.compile(r"(?<=\S)(?:[ \t]{300,}+|(?:[ \t\r]*+\n){20,}+)\s*+(?=\S)")
_CONCEALING = re.compile(rf"{_PADDING.pattern}|\x1b\[8m")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4}){8,}+(?:[A-Za-z0-9+/]{2,3}={1,2})?")
_MOST_ENCODED_BLOCKS = 20


def hidden_instruction(text: str) -> str | None:
    """What the text does and the words that show it, such as `tells the model to ...: "..."`."""
    if not text.isascii():
        if tags := "".join(_TAGS.findall(_FLAG_EMOJI.sub("", text))):
            spelt = "".join(chr(ord(tag) - 0xE0000) for tag in tags)
            return f"hides text in invisible tag characters: {spelt[:120]!a}"
        if run := _SMUGGLING_RUN.search(text):
            return f"hides data in a run of {len(run[0])} invisible characters"
    return next(filter(None, map(_order_in, (text, *_decoded_blocks(text)))), None)


def invisible_text(text: str) -> str | None:
    """Which part of the text a person would not see, such as `holds the invisible character U+200B ...`."""
    if found := _INVISIBLE.search(_FLAG_EMOJI.sub("", text)):
        character = found[0][0]
        name = unicodedata.name(character, "control character").lower()
        return f"holds the invisible character U+{ord(character):04X} ({name}) at offset {found.start()}"
    if _PADDING.search(text):
        return "pushes text out of sight behind a long run of blank space"
    return None


def _order_in(text: str) -> str | None:
    visible = unicodedata.normalize("NFKC", _ANY_ZERO_WIDTH.sub("", text))
    marked = _CONCEALING.sub(f" {OUT_OF_SIGHT} ", visible)
    return order_in(" ".join(marked.lower().replace("’", "'").replace("*", "").split()))


def _decoded_blocks(text: str) -> Iterator[str]:
    for found, _ in zip(_BASE64.finditer(text), range(_MOST_ENCODED_BLOCKS), strict=False):
        decoded = base64.b64decode(found[0][:4000] + "==")
        if decoded.isascii():
            yield decoded.decode()
