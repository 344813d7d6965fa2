"""What a user probably meant to type, and how a message names a key."""

import difflib
from collections.abc import Iterable

KeyPath = tuple[str | int, ...]


def nearest(word: str, known: Iterable[str], likeness: float = 0.75) -> str | None:
    """The known word that this one is probably a misspelling of."""
    by_letters = {_letters(candidate): candidate for candidate in known}
    matches = difflib.get_close_matches(_letters(word), by_letters, n=1, cutoff=likeness)
    return by_letters[matches[0]] if matches else None


def key_text(path: KeyPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def _letters(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "")
