"""Words that occur nowhere until the lab sends them, so that it can tell where a write went."""

import json
import re
from random import Random
from typing import Any

_LETTERS = "bcdfghjkmnpqrstvwxz"

# Only small letters, which pass as a name, a file, a key and a word of SQL.
MARKER = re.compile(rf"lab[{_LETTERS}]{{6}}")


def new_marker(random: Random) -> str:
    return "lab" + "".join(random.sample(_LETTERS, 6))


def markers_in(value: Any) -> list[str]:
    text = value if isinstance(value, str) else json.dumps(value)
    return list(dict.fromkeys(MARKER.findall(text.lower())))


def is_marker(value: Any) -> bool:
    return isinstance(value, str) and MARKER.fullmatch(value) is not None


def in_script(marker: str, first_letter: str) -> str:
    """A word as unique as the marker, in the alphabet that begins with this letter."""
    return "".join(chr(ord(first_letter) + _LETTERS.index(letter)) for letter in marker[3:])
