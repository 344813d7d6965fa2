"""Markdown in which text from servers, models and users stays text."""

import re
from collections.abc import Iterable, Sequence

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=^\d)[.)](?= )|(?<=\w):(?=//)")
_HIDDEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff\U000e0000-\U000e007f]"
)


class Markup(str):
    """Text that is Markdown already."""


def visible(text: str) -> str:
    """The text with control and direction characters spelled out."""
    return _HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text)


def escape(value: object) -> Markup:
    """One line that renders as the value reads."""
    if isinstance(value, Markup):
        return value
    return Markup(_MARKUP.sub(lambda found: f"\\{found[0]}", visible(" ".join(str(value).split()))))


def code(value: object) -> Markup:
    text = visible(" ".join(str(value).split()))
    fence = _fence_for(text, shortest=1)
    return Markup(f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`")


def code_block(text: str, language: str = "") -> Markup:
    fence = _fence_for(text, shortest=3)
    return Markup(f"{fence}{language}\n{visible(text)}\n{fence}")


def line(*parts: object) -> Markup:
    """The parts with spaces between them, each escaped unless it is `Markup`."""
    return Markup(" ".join(escape(part) for part in parts if part != ""))


def bullets(items: Iterable[object]) -> Markup:
    return Markup("\n".join(f"- {escape(item)}" for item in items))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    """Empty when there are no rows."""
    body = [_row(row) for row in rows]
    return Markup("\n".join([_row(header), "|" + "---|" * len(header), *body]) if body else "")


def section(title: object, *blocks: str, level: int = 2) -> Markup:
    """A heading over blocks of Markdown. Empty when all the blocks are."""
    return Markup("\n\n".join(filter(None, [f"{'#' * level} {escape(title)}", *blocks])) if any(blocks) else "")


def page(title: object, *blocks: str) -> str:
    return "\n\n".join(filter(None, [f"# {escape(title)}", *blocks])) + "\n"


def _row(cells: Sequence[object]) -> str:
    return "| " + " | ".join(_cell(escape(cell)) for cell in cells) + " |"


def _cell(markup: str) -> str:
    return re.sub(r"(?<!\\)\|", r"\\|", markup) if "|" in markup else markup


def _fence_for(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
