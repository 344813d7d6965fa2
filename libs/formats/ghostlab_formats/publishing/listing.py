"""What a published file says of its server, and what is wrong with the file."""

from pydantic import Field

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import Document


class Listing(Document):
    """The client adds it to a target, for discovery to hold against the running server. Users never write it."""

    file: str
    version: str = ""
    tools: list[str] | None = None
    """None if the file has no such list."""
    name_in_image: str = ""
    """What the label of the image must say, if an image is started."""
    has_more_tools: bool = False
    has_switches: bool = False
    """Whether a setting could decide which tools there are."""
    privacy_policies: list[str] | None = None
    """None for a file that has no place for them."""
    findings: list[Finding] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    """What of the file the run does not speak for."""
