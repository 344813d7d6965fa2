"""Which paths of a folder are copied."""

from collections.abc import Collection

from .links import is_within


def is_left_out(path: str, exclude: Collection[str], retain: Collection[str]) -> bool:
    """`exclude` holds names, at any depth. `retain` holds paths, which are kept with the folders that lead to them."""
    is_excluded = any(name in exclude for name in path.split("/"))
    return is_excluded and not any(is_within(path, kept) or is_within(kept, path) for kept in retain)
