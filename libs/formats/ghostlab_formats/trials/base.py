"""What these files share: keys in camel case, and values that are compared as text."""

import json
import re
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from ghostlab_formats.document import Document, JsonObject

CONFIG_FILE = "config.json"
RESULT_FILE = "result.json"
PERSONA_FILE = "persona.json"
OUTPUT_FILE = "verifier/structured_output.json"
FEEDBACK_FILE = "user_feedback.json"
AGGREGATION_FILE = "aggregation.json"
REPORT_FILE = "aggregation.html"
STATUS_FILE = "reporting_status.json"

LARGEST_NUMBER = 1e100
"""Beyond it, a sum of squares could overflow."""
Number = Annotated[int | float, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]


class CamelDocument(Document):
    model_config = ConfigDict(alias_generator=to_camel)

    def as_written(self) -> JsonObject:
        return self.model_dump(mode="json", exclude_unset=True)


def as_text(value: Any) -> str:
    """A value as the name of a category or a segment."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_present(value: Any) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None and value != []


def leaf(key: str) -> str:
    return key.rpartition(".")[2].replace("-", "_")


def snake_case(key: str) -> str:
    return re.sub(r"[-_]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", key)).lower().strip("_")


def as_words(key: str) -> str:
    return key.replace("_", " ").capitalize()
