"""Carries a change to a document over to the data that its file holds."""

from typing import Any

from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.ids import unique_ids
from ghostlab_formats.parsing.validation import as_written


def is_same(one: Any, other: Any) -> bool:
    """Python takes 1, 1.0 and true for equal, and a server does not."""
    return bool(one == other) and (isinstance(one, str) or canonical(one) == canonical(other))


def by_id(items: Any) -> dict[str, JsonObject] | None:
    """A list in which each item has an id, such as a plan's cases."""
    if isinstance(items, list) and all(isinstance(item, dict) and "id" in item for item in items):
        return dict(zip(unique_ids([as_written(item["id"]) for item in items]), items, strict=True))
    return None


def with_changes(written: Any, before: Any, after: Any) -> Any:
    """What differs between `before` and `after` changes. The user's notes, omissions and later edits stay."""
    if is_same(before, after):
        return written
    if all(isinstance(each, dict) for each in (written, before, after)):
        merged = {key: value for key, value in written.items() if key in after or key not in before}
        for key, value in after.items():
            if key not in before:
                merged[key] = value
            elif not is_same(before[key], value):
                merged[key] = with_changes(written.get(key), before[key], value)
        return merged
    now, old, new = map(by_id, (written, before, after))
    if now and old and new:
        items = with_changes(now, old, new)
        return [items[key] for key in new | items if key in items]
    return after
