"""Options that take any number of words, as in `--approve a b --reject c`. Click's own take a fixed number."""

from typing import Any

from typer.core import TyperCommand

NO_WORDS = "*"
"""What such an option holds when no word follows it."""


def with_word_lists(*flags: str) -> dict[str, Any]:
    """The `SETTINGS` of a command that declares these flags as `list[str]`."""

    class Command(TyperCommand):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            return super().parse_args(ctx, _one_word_each(args, flags))

    return {"cls": Command}


def words_of(values: list[str]) -> list[str]:
    return [] if NO_WORDS in values else values


def _one_word_each(args: list[str], flags: tuple[str, ...]) -> list[str]:
    spread, open_flag = [], None
    for word, following in zip(args, [*args[1:], "-"], strict=False):
        if word.startswith("-"):
            open_flag = word if word in flags else None
        if open_flag is None:
            spread.append(word)
        elif word != open_flag:
            spread += [open_flag, word]
        elif following.startswith("-"):
            spread += [open_flag, NO_WORDS]
    return spread
