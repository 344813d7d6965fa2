"""Symbolic links, which a sandbox must recreate for a path to lead where it does outside."""

import os

_MOST_LINKS = 40


def links_on_the_way(path: str) -> dict[str, str]:
    """The place and the target of each link that is followed in resolving an absolute path."""
    links: dict[str, str] = {}
    reached, ahead, followed = "/", path.split("/"), 0
    while ahead and followed < _MOST_LINKS:
        step = os.path.normpath(os.path.join(reached, ahead.pop(0)))
        if os.path.islink(step):
            target = links[step] = os.readlink(step)
            reached = "/" if target.startswith("/") else reached
            ahead[:0] = target.split("/")
            followed += 1
        else:
            reached = step
    return links


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
