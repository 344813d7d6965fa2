"""Ids that are made from names, and still never collide."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import count

from ghostlab_formats.document import fingerprint, slug

_LONGEST = 60


def stable_slugs(names: Iterable[str]) -> dict[str, str]:
    """A different slug for each name, whatever their order. Where the plain one will not do, it gains a hash."""
    plain = {name: slug(name) for name in names}
    claims = Counter(plain.values())

    def keeps_it(name: str) -> bool:
        # Of `get_a` and `get-a` the conventional name keeps its id, and with it its curation.
        is_contested = claims[plain[name]] > 1 and name != plain[name].replace("-", "_")
        return name.isascii() and len(plain[name]) <= _LONGEST and not is_contested

    return {
        name: text if keeps_it(name) else f"{text[:_LONGEST]}-{fingerprint(name)[:6]}" for name, text in plain.items()
    }


def unused_id(wanted: str, taken: Container[str]) -> str:
    """`wanted`, or else `wanted-2`, `wanted-3` and so on."""
    return next(each for number in count(1) if (each := wanted if number == 1 else f"{wanted}-{number}") not in taken)


def unique_ids(ids: Sequence[str]) -> list[str]:
    """The first of several that are the same keeps its id."""
    taken = set(ids)
    unique: dict[str, None] = {}
    for each in ids:
        taken.add(own := unused_id(each, taken) if each in unique else each)
        unique[own] = None
    return list(unique)


def first_repeated(names: Iterable[str]) -> str | None:
    return next((name for name, times in Counter(names).items() if times > 1), None)


def file_stems(names: Iterable[str], empty: str) -> list[str]:
    """For each name in turn, a stem of its own that is safe in a path."""
    stems: list[str] = []
    for name in names:
        stems.append(unused_id(slug(name[:_LONGEST], empty), stems))
    return stems
