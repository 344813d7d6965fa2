"""Prompts and payloads in spans, where the operator has asked for them."""

import json
from collections.abc import Callable

from ghostlab_formats.document import well_formed
from ghostlab_formats.reports.results import excerpt
from ghostlab_formats.security.secrets import map_strings
from ghostlab_runtime import tracing
from ghostlab_runtime.spans import Span

LONGEST_CONTENT = 8000


def record_content(span: Span, attribute: str, content: Callable[[], object]) -> None:
    """As JSON. It is scrubbed before it is cut, or a cut could leave half of a secret."""
    if tracing.captures_content():
        data = map_strings(content(), tracing.current_scope().secret_markers.scrub)
        span.set_attribute(attribute, well_formed(excerpt(json.dumps(data, ensure_ascii=False), LONGEST_CONTENT)))
