"""Real values: from the server's own settings, from what its tools return, and from what the lab has written."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ghostlab_discovery.values.facts import ValueFact
from ghostlab_discovery.values.markers import is_marker
from ghostlab_discovery.values.words import ID_WORDS, MOVE_ENDS, SEARCH_WORDS, is_place, subject_of, words

MOST_PER_WORD = 120
GOOD_FIT = 5

_NAME_WORDS = {"name", "title", "label", "path", "file", "term", "filename"}
_IDENTIFYING = ID_WORDS | _NAME_WORDS
_SYNONYMS = {"revision": "commit", "sha": "commit", "ref": "branch", "idx": "index", "filepath": "path"}
_ANY_MARKER = "*"
_CODES = "#"
CODE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w:$-]{2,20}")


@dataclass(frozen=True)
class Known:
    value: Any
    key: tuple[str, ...]
    topic: frozenset[str]
    """The words of its key, of the keys around that, and of the tool's subject."""
    calls: tuple[int, ...] = ()
    """The numbers of the call that showed it, and of the one that made its record."""
    age: int = 0
    """The lab's own values count as new as their latest write. All others are older."""
    within: tuple[tuple[str, Any], ...] = ()
    """The arguments by which its call named things, such as the workbook that a sheet is in."""


class KnownValues:
    def __init__(self, settings: Iterable[tuple[str, str]] = ()) -> None:
        """`settings` are the server's flags and variables, with their values."""
        self._by_word: dict[str, dict[tuple[Any, ...], Known]] = {}
        for name, value in settings:
            if name and value:
                self.add(Known(value, words(name), frozenset(words(name))))

    def add(self, known: Known) -> None:
        kinds = [_ANY_MARKER] if is_marker(known.value) else [_CODES] if CODE.fullmatch(str(known.value)) else []
        for word in {*known.topic, *kinds}:
            entries = self._by_word.setdefault(word, {})
            identity = (known.value, known.key, known.topic)
            if identity not in entries or known.age >= entries[identity].age:
                entries[identity] = known
            if len(entries) > 2 * MOST_PER_WORD:
                self._by_word[word] = _newest(entries)

    def matches(
        self, tool: str, name: str, description: str = "", near: Collection[int] = (), beside: Mapping[str, Any] = {}
    ) -> list[tuple[int, Known]]:
        """Values for a parameter with their fit, the likeliest first.

        They go with the arguments `beside` it, and those of the calls in `near` come first.
        """
        wanted, subject = tuple(_SYNONYMS.get(word, word) for word in words(name)), subject_of(tool)
        described = described_things(description)
        looked_up = sorted({*wanted, *subject, *described, *(_NAME_WORDS if _searches(wanted) else ()), _ANY_MARKER})
        found = {id(each): each for word in looked_up for each in self._by_word.get(word, {}).values()}
        here = (each for each in found.values() if not _is_elsewhere(each, beside))
        fits = [(fit, each) for each in here if (fit := _fit(wanted, subject, described, each))]

        def rank(pair: tuple[int, Known]) -> tuple[bool, int, int]:
            fit, known = pair
            is_near = fit > 1 and any(number in near for number in known.calls)
            is_ours = fit >= GOOD_FIT and known.age > 0
            return not is_near, -fit - is_ours - min(len(subject & known.topic), 2), -known.age

        return sorted(fits, key=rank)

    def shaped_like(self, example: str, near: Collection[int], beside: Mapping[str, Any]) -> Iterator[str]:
        """Real codes of the form that an example shows, alone and in its place: B2:D5 for `Data!A1:C9`."""
        codes = [
            each for each in self._by_word.get(_CODES, {}).values() if each.age and not _is_elsewhere(each, beside)
        ]
        codes.sort(key=lambda each: (not any(number in near for number in each.calls), -len(each.value), -each.age))
        for code in codes[:8]:
            form = re.sub(
                r"\d+|[A-Za-z]+|.",
                lambda part: r"\d+" if part[0].isdigit() else "[A-Za-z]+" if part[0].isalpha() else re.escape(part[0]),
                code.value,
            )
            if found := re.search(rf"(?<![\w:]){form}(?![\w:])", example):
                yield from (code.value, example.replace(found[0], code.value))

    def forget(self, value: Any, key: tuple[str, ...]) -> None:
        for entries in self._by_word.values():
            for identity in [identity for identity in entries if identity[:2] == (value, key)]:
                del entries[identity]

    def suggest(self, tool: str, name: str) -> list[Any]:
        return list(dict.fromkeys(known.value for fit, known in self.matches(tool, name) if fit > 1))


def topic_of(tool: str, fact: ValueFact) -> frozenset[str]:
    return frozenset({*subject_of(tool), *fact.context, *fact.key})


def fit_of(tool: str, name: str, key: tuple[str, ...], topic: frozenset[str], description: str = "") -> int:
    wanted = tuple(_SYNONYMS.get(word, word) for word in words(name))
    return _fit(wanted, subject_of(tool), described_things(description), Known("", key, topic))


def settings_of(argv: list[str], env: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Each value with the flag or the variable that it is given as. A bare argument has no name."""
    for before, argument in zip(["", *argv], argv, strict=False):
        flag, _, value = argument.partition("=") if argument.startswith("--") else (before, "", argument)
        if value and not value.startswith("-"):
            yield (flag if flag.startswith("-") else ""), value
    yield from ((name, value) for name, value in env.items() if name not in ("PATH", "HOME", "TMPDIR", "PYTHONPATH"))


def _is_elsewhere(known: Known, beside: Mapping[str, Any]) -> bool:
    return any(beside.get(name, value) != value for name, value in known.within)


def _fit(wanted: tuple[str, ...], subject: frozenset[str], described: frozenset[str], known: Known) -> int:
    """How well a value suits a parameter, such as `id` in `list_orders` for `order_id`."""
    if not wanted:
        return 0
    head, key = wanted[-1], tuple(_SYNONYMS.get(word, word) for word in known.key)
    things = set(wanted) - _IDENTIFYING or subject
    is_on_topic = not known.topic.isdisjoint(things | described)
    identifies = not key or key[-1] in _IDENTIFYING or key[-1] in things
    if key == wanted:
        return 9 if is_on_topic or len(wanted) > 1 else 5 if head in ID_WORDS or head == "name" else 8
    if (
        is_place(" ".join(key[-1:]))
        and "/" in str(known.value)
        and not is_place(" ".join(wanted))
        and wanted[-1] not in MOVE_ENDS
    ):
        return 0
    if key[-1:] == (head,) and head in _IDENTIFYING:
        return 7 if is_on_topic else 2
    if identifies and not known.topic.isdisjoint(things):
        return 6 if head not in _IDENTIFYING or (key[-1:] != ("title",) and _is_alike(head, key)) else 4
    if identifies and is_on_topic:
        return 5
    if _searches(wanted) and (is_marker(known.value) or not _NAME_WORDS.isdisjoint(key)):
        return 2 if is_place(" ".join(key)) else 4 if "text" in known.topic else 3
    return 3 if key[-1:] == (head,) else 2 if "text" in known.topic else int(is_marker(known.value))


def _is_alike(head: str, key: tuple[str, ...]) -> bool:
    """An id is no name, though either may do for the other."""
    return not key or key[-1] not in _IDENTIFYING or (head in ID_WORDS) == (key[-1] in ID_WORDS)


def _searches(wanted: tuple[str, ...]) -> bool:
    return not SEARCH_WORDS.isdisjoint(wanted) or "text" in wanted


def described_things(description: str) -> frozenset[str]:
    """The course in "A course id", and the entity in "The name of the entity"."""
    pattern = r"\b(?:name|id)s? of (?:the |an? )?(?:existing )?(\w+)|\b(?!the\b|an?\b)(\w+)(?:'s)? (?:name|id|key)s?\b"
    return frozenset(
        word for found in re.findall(pattern, description[:200], re.IGNORECASE) for word in words("".join(found))
    )


def _newest(entries: dict[tuple[Any, ...], Known]) -> dict[tuple[Any, ...], Known]:
    """Some of what the server had before the lab wrote to it is kept too."""
    by_age = sorted(entries.items(), key=lambda entry: -entry[1].age)
    return dict(
        [entry for entry in entries.items() if not entry[1].age][: MOST_PER_WORD // 2] + by_age[: MOST_PER_WORD // 2]
    )
