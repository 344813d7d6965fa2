"""Bytes that are too large to travel in a message."""

from ghostlab_formats.document import Document


class Blob(Document):
    """Bytes that are stored on the bus, named by their SHA-256."""

    digest: str
    size: int


Files = dict[str, str | Blob]
"""Content by path, relative to the folder that the client chose for the run."""
