"""How deep JSON data goes, measured with no recursion."""

from typing import Any


def is_deeper_than(data: Any, levels: int) -> bool:
    holders = [data] if isinstance(data, dict | list) else []
    for _ in range(levels):
        children = (child for node in holders for child in (node.values() if isinstance(node, dict) else node))
        if not (holders := [child for child in children if isinstance(child, dict | list)]):
            return False
    return True
