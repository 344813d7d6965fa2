"""The records in a reply, and assertions that point at them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.lint.schema_tree import json_pointer
from ghostlab_discovery.reach.search import has_data
from ghostlab_discovery.values.data import Path, nodes, value_at
from ghostlab_discovery.values.markers import MARKER, markers_in
from ghostlab_discovery.values.text_lists import EVERY_LINE, lists_in, records_in_text
from ghostlab_discovery.values.words import ID_WORDS, words
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.jobs.assertions import Assertion
from ghostlab_mcp.steps.asserting import data_in


class Record(NamedTuple):
    read: PastCall
    path: Path
    fields: JsonObject

    def key_for(self, name: tuple[str, ...]) -> str | None:
        """The field that a parameter of this name sets."""
        bare = tuple(word for word in name if word != "new")
        return next((key for key in self.fields if words(key) == bare), None)

    def key_of(self, value: object) -> str | None:
        """The field that holds this value, alone or in a list."""
        held = (
            (key, each)
            for key, field in self.fields.items()
            for each in (field if isinstance(field, list) else [field])
        )
        return next((key for key, each in held if not isinstance(each, dict | bool) and _is(each, value)), None)

    @property
    def topic(self) -> frozenset[str]:
        return _topic(self.read, self.path)

    @property
    def identity(self) -> JsonObject:
        """A field that tells it from its neighbours."""
        ids = (key for key in self.fields if not ID_WORDS.isdisjoint(words(key)[-1:]))
        marked = (key for key, value in self.fields.items() if isinstance(value, str) and markers_in(value))
        return {key: self.fields[key] for key in [*ids, *marked, *self.fields][:1]}

    def has(self, key: str, value: Any) -> list[Assertion]:
        """A record in a list is found by its identity, since its position may differ on another server."""
        in_a_list = bool(self.path) and isinstance(self.path[-1], int)
        at = pointer_to(self.read, self.path[:-1] if in_a_list else (*self.path, key), self.path)
        if at is None:
            return [Assertion(matches=rf"(?i){key}\W+{value if value != '' else '$'}")]
        if not in_a_list:
            return [Assertion(at=at, equals=value)]
        return [Assertion(at=at, contains=self.identity), Assertion(at=at, contains=self.identity | {key: value})]


def records_in(read: PastCall) -> Iterator[Record]:
    if isinstance(read.data, str):
        found = records_in_text(read.data)
        yield from (Record(read, (index,) if len(found) > 1 else (), fields) for index, fields in enumerate(found))
        return
    yield from (Record(read, path, value) for path, value in nodes(read.data) if isinstance(value, dict) and value)


def pointer_to(read: PastCall, path: Path, through: Path | None = None) -> str | None:
    """None if the reply has no JSON for a pointer to lead into."""
    data, known = data_in(read.trial.exchange), path if through is None else through
    prefix = next(
        (each for each in ((), ("result",)) if value_at(data, (*each, *known)) == value_at(read.data, known)), None
    )
    return None if prefix is None or isinstance(read.data, str) else json_pointer((*prefix, *path))


class RecordList(NamedTuple):
    """The longest list in a reply. In text, its items are lines, and its path says how they begin."""

    read: PastCall
    path: Path
    items: list[Any]

    @property
    def topic(self) -> frozenset[str]:
        return _topic(self.read, self.path)

    @property
    def keys(self) -> list[str]:
        return [" ".join(canonical(self.identity_of(item)).split()) for item in self.items]

    def identity_of(self, item: Any) -> Any:
        if isinstance(self.read.data, str):
            ours = re.search(rf"(?:{MARKER.pattern})+", item)
            return ours[0] if ours and ours[0] not in self.read.sent_markers else item
        if not isinstance(item, dict):
            return item
        ids = [key for key in item if words(key) in (("id",), ("uuid",))]
        return {key: item[key] for key in ids[:1]} or {
            key: value for key, value in item.items() if not isinstance(value, float)
        }

    def holding(self, item: Any, *, matcher: str = "contains") -> Assertion:
        at = pointer_to(self.read, self.path)
        operand = self.identity_of(item)
        if at is None and isinstance(operand, dict):
            operand = max(map(str, operand.values()), key=len, default="{}")
        return Assertion.model_validate({"at": at or "", matcher: operand} if at else {matcher: operand})


def listing_of(read: PastCall, like: RecordList | None = None) -> RecordList:
    """With `like`, the list in the same place, however short."""
    if isinstance(read.data, str):
        lists = lists_in(read.data) if read.succeeded and has_data(read) else {}
        form = str(next(iter(like.path), "")) if like else _likeliest_form(read, lists)
        return RecordList(read, (form,), lists.get(form, []))
    path = like.path if like else _longest_list(read.data)
    items = value_at(read.data, path)
    return RecordList(read, path, items if isinstance(items, list) else [])


def _likeliest_form(read: PastCall, lists: dict[str, list[str]]) -> str:
    """The one with a line for each record, at best with the lab's own among them."""

    def rank(form: str) -> tuple[bool, bool, int]:
        keys = RecordList(read, (form,), lists[form]).keys
        return len({*keys}) == len(keys) > 1, not {*read.shown_markers}.isdisjoint(markers_in(keys)), len(keys)

    return max((form for form in lists if form != EVERY_LINE), key=rank, default="")


def _longest_list(data: Any) -> Path:
    """One of records beats one of plain values."""
    near = ((path, value) for path, value in nodes(data) if len(path) < 3 and int not in map(type, path))
    ranks = {path: (dict in map(type, value), len(value)) for path, value in near if isinstance(value, list)}
    return max(ranks, key=lambda path: ranks[path], default=())


def _topic(read: PastCall, path: Path) -> frozenset[str]:
    return read.subject | {*words(" ".join(map(str, path)))}


def _is(held: object, value: object) -> bool:
    return str(held).casefold() == str(value).casefold()
