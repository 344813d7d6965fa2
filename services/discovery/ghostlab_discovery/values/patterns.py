"""Strings that are likely to match a regular expression. The caller checks them against the schema."""

import string
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain, islice
from random import Random

import regex

from ghostlab_discovery.pattern_tree import Backreference, Character, Group, Part, Repeat, parse_pattern

ATTEMPTS = 60
LONGEST = 10_000

# Zero is the one digit that dates and ids refuse, so it comes last.
_ALPHABET = string.ascii_lowercase + "123456789" + string.ascii_uppercase + "0_-. !@#/:"


def matching(pattern: str, shortest: int = 0) -> Iterator[str]:
    """Short and plain strings first, then longer and more mixed ones. Lookarounds are met by chance."""
    if (tree := parse_pattern(pattern)) is None:
        return
    for attempt in range(ATTEMPTS):
        stretch = (0, shortest, 3, 8, shortest // 2, 12)[attempt % 6]
        writer = _Writer(Random(attempt), stretch, plain=attempt < 6)
        try:
            text = writer.write(tree)
        except (OverflowError, RecursionError):
            continue
        yield text
        if len(text) < shortest:
            yield text.ljust(shortest, "a")


class _Writer:
    def __init__(self, random: Random, stretch: int, plain: bool) -> None:
        self._random = random
        self._stretch = stretch
        self._plain = plain
        self._groups: dict[str, str] = {}
        self._steps = 0

    def write(self, part: Part) -> str:
        self._steps += 1
        if self._steps > LONGEST:
            raise OverflowError
        match part:
            case Character():
                members = _members(part.source)
                return members[:1] if self._plain or not members else self._random.choice(members)
            case Backreference():
                return self._groups.get(part.name, "")
            case Repeat():
                times = int(min(part.most, max(part.fewest, self._stretch, 1)))
                return "".join(self.write(part.part) for _ in range(times))
            case Group():
                parts = part.alternatives[0] if self._plain else self._random.choice(part.alternatives)
                text = "".join(map(self.write, parts))
                self._groups |= dict.fromkeys(part.names, text)
                return text


@lru_cache(maxsize=1024)
def _members(source: str) -> str:
    """Plain characters, if the class has any."""
    if len(source) == 1 and source != ".":
        return source
    try:
        one = regex.compile(regex.sub(r"\\u\{([0-9a-fA-F]+)\}", lambda found: f"\\U{found[1]:0>8}", source))
    except regex.error:
        return _ALPHABET if source == "[^]" else ""
    return "".join(one.findall(_ALPHABET) or (found[0] for found in islice(one.finditer(_all_characters()), 128)))


@cache
def _all_characters() -> str:
    return "".join(map(chr, chain(range(0x20, 0xD800), range(0xE000, 0x20000), range(0x20))))
