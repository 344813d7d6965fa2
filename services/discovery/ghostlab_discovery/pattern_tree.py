"""The structure of a schema's regular expression. The standard library keeps its own parser private."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

_TOKEN = re.compile(
    r"""(?P<reference>\\k<\w+>|\(\?P=\w+\)|\\[1-9])
    |(?P<open>\((?:\?(?:P?<(?P<name>\w+)>|(?P<lookaround><?[=!])|>|[imsu-]*:|[imsu]+(?=\))))?)
    |(?P<repeat>(?P<bounds>[*+?]|\{\d+\}|\{\d*,\d*\})[?+]?)
    |(?P<anchor>[$^]|\\[bBAZz])
    |(?P<character>\[\^?\]?(?:\\.|[^\]\\])*\]|\\[pPu]\{[\w=]+\}|\\u\w{4}|\\x\w\w|\\[dDwWsSfnrtv_\W]|[^\\\[|)])
    |.""",
    re.VERBOSE | re.DOTALL,
)
_BOUNDS = {"*": "0,", "+": "1,", "?": "0,1"}


@dataclass(frozen=True)
class Character:
    source: str
    """A pattern that matches exactly one character, such as `a`, `\\d` or `[^/]`."""


@dataclass(frozen=True)
class Group:
    alternatives: list[list["Part"]]
    names: tuple[str, ...] = ()
    """What a backreference may call it."""


@dataclass(frozen=True)
class Repeat:
    part: "Part"
    fewest: int
    most: float


@dataclass(frozen=True)
class Backreference:
    name: str


Part = Character | Group | Repeat | Backreference


def parse_pattern(pattern: str) -> Group | None:
    """None for syntax that is wrong or rare. Anchors and lookarounds take no room, and are left out."""
    tokens = _TOKEN.finditer(f"{pattern})")
    try:
        whole = Group(_alternatives(tokens, count(1)))
    except (ValueError, RecursionError):
        return None
    return None if next(tokens, None) else whole


def match_lengths(part: Part) -> tuple[float, float]:
    """No match is shorter than the first, or longer than the second."""
    match part:
        case Character():
            return 1, 1
        case Backreference():
            return 0, math.inf
        case Repeat():
            shortest, longest = match_lengths(part.part)
            return shortest * part.fewest, longest * part.most if longest and part.most else 0
    lengths = [list(map(match_lengths, parts)) for parts in part.alternatives]
    return min(sum(low for low, _ in each) for each in lengths), max(sum(high for _, high in each) for each in lengths)


def _alternatives(tokens: Iterator[re.Match[str]], numbers: Iterator[int]) -> list[list[Part]]:
    """Reads up to the bracket that closes the group."""
    alternatives: list[list[Part]] = [[]]
    for token in tokens:
        parts = alternatives[-1]
        if token[0] == ")":
            return alternatives
        if token[0] == "|":
            alternatives.append([])
        elif token["character"]:
            parts.append(Character(token[0]))
        elif token["reference"]:
            parts.append(Backreference(re.findall(r"\w+", token[0])[-1]))
        elif token["open"]:
            names = (str(next(numbers)), token["name"] or "") if token[0] == "(" or token["name"] else ()
            inner = _alternatives(tokens, numbers)
            parts.append(Group([[]] if token["lookaround"] else inner, names))
        elif token["repeat"] and parts and not isinstance(parts[-1], Repeat):
            parts[-1] = _repeated(parts[-1], token["bounds"])
        elif not token["anchor"]:
            break
    raise ValueError("The pattern cannot be read.")


def _repeated(part: Part, bounds: str) -> Repeat:
    fewest, comma, most = _BOUNDS.get(bounds, bounds.strip("{}")).partition(",")
    if max(len(fewest), len(most)) > 10:
        raise ValueError("No engine repeats so often.")
    return Repeat(part, int(fewest or 0), int(most) if most else math.inf if comma else int(fewest))
