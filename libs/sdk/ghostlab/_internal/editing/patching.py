"""A file's text with other data in it. Only what differs is written anew, and no comment is lost."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from ghostlab._internal.editing.merging import by_id, is_same
from ghostlab._internal.editing.spans import (
    JSON_COMMENT,
    YAML_COMMENT,
    TextEntry,
    TextSpan,
    column_of,
    end_of_remarks,
    json_spans,
    yaml_spans,
)
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.ids import unique_ids
from ghostlab_formats.parsing.yaml_writer import flow_text, scalar_text, yaml_text


def is_json(text: str) -> bool:
    return re.match(r'\s*(/|\{\s*["/}])', text) is not None


def patched(text: str, old: JsonObject, new: JsonObject, unfolded: Collection[str]) -> str:
    """`old` is the text's data. Under the top-level keys in `unfolded`, wrapped texts are put on one line too."""
    root = json_spans(text) if is_json(text) else yaml_spans(text)
    for entry in root.entries:
        entry.value.is_folded &= entry.key in unfolded
    edited = text[: root.start] + _Patcher(text).collection(root, old, new) + text[root.end :]
    return edited.removesuffix("\n") + "\n"


@dataclass(slots=True)
class _Piece:
    """An entry's text, with the space and comments that move with it. Commas are left out."""

    above: str
    body: str
    after: str = ""


class _Patcher:
    def __init__(self, text: str) -> None:
        self._text = text
        self._is_json = is_json(text)
        self._comment = re.compile(JSON_COMMENT if self._is_json else YAML_COMMENT)

    def collection(self, span: TextSpan, old: Any, new: Any) -> str:
        keys, old, new = _keyed(span, old, new)
        opening, pieces, closing = self._block_pieces(span) if span.is_block else self._bracketed_pieces(span)
        space = self._space_between(span, pieces)
        kept: dict[str, _Piece] = {}
        orphans = ""
        for key, entry, piece in zip(keys, span.entries, pieces, strict=True):
            if key in old and key not in new:
                orphans += self._as_lines([*self._comments(piece.above), *self._comments_in(entry)], space)
                orphans += self._as_lines(self._comments(piece.after), space)
                continue
            if key in new and (entry.value.is_folded or not is_same(old[key], new[key])):
                piece = self._edited(piece, entry, span, old[key], new[key], space)
            kept[key], orphans = replace(piece, above=orphans + piece.above), ""
        for key, value in new.items():
            # A key that comes through `<<` has no entry, and needs one only if it changes.
            if key not in kept and not (key in old and is_same(old[key], value)):
                kept[key] = _Piece(space, self._new_entry(span, key, value, space))
        ordered = [kept[key] for key in (kept if span.is_mapping else new)]
        if not ordered[0].above.strip() and not pieces[0].above.strip():
            ordered[0].above = pieces[0].above
        for earlier, piece in pairwise(ordered):
            if not piece.above or ("\n" not in piece.above and earlier.after.strip()):
                piece.above = space
        comma = "" if span.is_block else ","
        *others, last = ordered
        entries = "".join(f"{piece.above}{piece.body}{comma}{piece.after}" for piece in others)
        return f"{opening}{entries}{last.above}{last.body}{last.after}{orphans}{closing}"

    def _block_pieces(self, span: TextSpan) -> tuple[str, list[_Piece], str]:
        text, pieces, position = self._text, [], span.start
        for entry in span.entries:
            start, end, remarks_end = entry.start, entry.value.end, end_of_remarks(text, entry)
            pieces.append(_Piece(text[position:start], text[start:end], text[end:remarks_end]))
            position = remarks_end
        return "", pieces, ""

    def _bracketed_pieces(self, span: TextSpan) -> tuple[str, list[_Piece], str]:
        ends = [span.start, *(entry.value.end for entry in span.entries)]
        starts = [*(entry.start for entry in span.entries), span.end]
        gaps = [self._split_gap(self._text[end:start]) for end, start in zip(ends, starts, strict=True)]
        pieces = [
            _Piece(above, self._text[entry.start : entry.value.end], after)
            for entry, ((_, above), (after, _)) in zip(span.entries, pairwise(gaps), strict=True)
        ]
        return gaps[0][0], pieces, gaps[-1][1]

    def _split_gap(self, gap: str) -> tuple[str, str]:
        """What ends the line of one entry or bracket, and what comes before the next."""
        gap = re.sub(rf"({self._comment.pattern})|,", r"\1", gap)
        line = re.match(rf"(?:{self._comment.pattern}|[^\n])*+(?=\n)|[^[{{]*[\[{{]|", gap)
        end = line.end() if line else 0
        return gap[:end], gap[end:]

    def _space_between(self, span: TextSpan, pieces: list[_Piece]) -> str:
        if not span.is_block and not any("\n" in piece.above for piece in pieces):
            return " "
        return "\n" + " " * column_of(self._text, span.entries[0].start)

    def _edited(self, piece: _Piece, entry: TextEntry, parent: TextSpan, old: Any, new: Any, space: str) -> _Piece:
        value, head = entry.value, self._text[entry.start : entry.value.start]
        if value.entries and new and type(old) is type(new):
            return replace(piece, body=head + self.collection(value, old, new))
        was_a_word = value.start < value.end and not value.entries and self._text[value.start] not in "|>"
        if parent.is_block and was_a_word and not isinstance(new, dict | list):
            return replace(piece, body=head + scalar_text(new))
        comments = "".join(comment + space for comment in self._comments_in(entry))
        return replace(piece, body=comments + self._new_entry(parent, entry.key, new, space))

    def _new_entry(self, parent: TextSpan, key: str, value: Any, space: str) -> str:
        if parent.is_block:
            return yaml_text({key: value} if parent.is_mapping else [value]).removesuffix("\n").replace("\n", space)
        written = [key, value] if parent.is_mapping else [value]
        if not self._is_json:
            return ": ".join(map(flow_text, written))
        indent = 2 if "\n" in space else None
        return ": ".join(json.dumps(each, indent=indent, ensure_ascii=False) for each in written).replace("\n", space)

    def _comments(self, gap: str) -> list[str]:
        return self._comment.findall(gap)

    def _comments_in(self, entry: TextEntry) -> list[str]:
        """From between its keys and values, since those may hold a `#` or `//` of their own."""
        edges = [*self._edges(entry), entry.value.end]
        gaps = (self._text[start:end] for start, end in zip(edges[1::2], edges[2::2], strict=True))
        return [comment for gap in gaps for comment in self._comments(gap)]

    def _edges(self, entry: TextEntry) -> Iterator[int]:
        """The start and end of each key and each plain value."""
        value = entry.value
        yield from (entry.start, entry.key_end)
        for inner in value.entries:
            yield from self._edges(inner)
        if not value.entries and not self._text.startswith(("{", "["), value.start):
            is_literal = self._text.startswith(("|", ">"), value.start)
            yield from (max(value.start, self._text.find("\n", value.start, value.end) * is_literal), value.end)

    @staticmethod
    def _as_lines(comments: list[str], space: str) -> str:
        return "".join(space + comment for comment in comments)


def _keyed(span: TextSpan, old: Any, new: Any) -> tuple[list[str], JsonObject, JsonObject]:
    """What tells the entries apart, and both values by that: a key, else an id, else the place or the content."""
    if span.is_mapping:
        return [entry.key for entry in span.entries], old, new
    before, after = by_id(old), by_id(new)
    if not (before and after):
        names = [map(str, range(len(items))) if len(old) == len(new) else map(canonical, items) for items in (old, new)]
        before, after = (
            dict(zip(unique_ids(list(keys)), items, strict=True)) for keys, items in zip(names, (old, new), strict=True)
        )
    return list(before), before, after
