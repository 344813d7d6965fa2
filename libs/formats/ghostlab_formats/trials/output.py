"""structured_output.json: the facts of one trial, as facets in contexts."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from ghostlab_formats.conversations.scenario import Text
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.validation import ModelT, parse_document
from ghostlab_formats.trials.base import LARGEST_NUMBER, CamelDocument, Number
from ghostlab_formats.trials.policy import Directives

FacetKind = Literal["numerical", "categorical", "textual"]


class Facet(CamelDocument):
    key: Text
    label: str = ""
    kind: FacetKind
    role: str | None = Field(default=None, description="primary, score, evidence or explanation.")
    value: Any = None
    explains_facet_key: str | None = None
    description: str | None = None
    unit: str | None = None
    higher_is_better: bool | None = None
    categories: list[str] | None = None
    order: Number | list[str] | None = None
    scale_min: Number | None = None
    scale_max: Number | None = None

    @field_validator("kind", mode="before")
    @classmethod
    def _in_any_case(cls, kind: object) -> object:
        return kind.strip().lower() if isinstance(kind, str) else kind

    @field_validator("value")
    @classmethod
    def _is_finite(cls, value: Any) -> Any:
        if isinstance(value, int | float) and not abs(value) <= LARGEST_NUMBER:
            raise ValueError(f"{'NaN' if value != value else 'so large a number'} cannot be counted. Write null")
        return value


class Context(Directives):
    key: Text
    label: str = ""
    context_type: str = "grouped_fields"
    facets: list[Facet] = Field(default_factory=list)
    question_type: str | None = None
    scale_min: Number | None = None
    scale_max: Number | None = None
    scale_labels: dict[str, str] | list[str] | None = None


class PresenceCheck(CamelDocument):
    passed: bool = False
    required_artifacts: list[str] = Field(default_factory=list)
    missing_artifacts: list[str] = Field(default_factory=list)


class TrialOutput(CamelDocument):
    schema_version: str = "1.0"
    artifact_type: str = ""
    task_type: str = ""
    presence_check: PresenceCheck | None = None
    source_artifacts: dict[str, str] = Field(default_factory=dict)
    contexts: list[Context] = Field(default_factory=list)
    problems: list[str] = Field(default_factory=list, description="Why facets are missing. The report repeats them.")


def passes_presence_check(output: Any) -> bool:
    """Whether the trial is one that statistics may count."""
    if not isinstance(output, dict) or not output:
        return False
    return not isinstance(check := output.get("presenceCheck"), dict) or bool(check.get("passed"))


def contexts_in(output: dict[str, Any], source: str, problems: list[str]) -> list[Context]:
    """A context or a facet that is wrong is left out, and adds to `problems`. The others stand."""
    written = output.get("contexts")
    if not isinstance(written, list):
        if not isinstance(output.get("fields"), list):
            problems.append(f"{source}: it has no list of `contexts`.")
            return []
        written = list(_older_form(output["fields"]))
    contexts = []
    for number, data in enumerate(written):
        try:
            contexts.append(Context.model_validate(data))
        except ValidationError:
            contexts += _salvaged(data, f"{source}: contexts[{number}]", problems)
    return contexts


def _salvaged(data: Any, source: str, problems: list[str]) -> list[Context]:
    facets = data.get("facets") if isinstance(data, dict) else None
    if not isinstance(facets, list):
        return _parsed(data, Context, source, problems)
    contexts = _parsed(data | {"facets": []}, Context, source, problems)
    for context in contexts:
        for number, facet in enumerate(facets):
            name = facet.get("key", number) if isinstance(facet, dict) else number
            context.facets += _parsed(facet, Facet, f"{source}, facet '{name}'", problems)
    return contexts


def _parsed(data: Any, model: type[ModelT], source: str, problems: list[str]) -> list[ModelT]:
    try:
        return [parse_document(data, model, source)]
    except UsageError as error:
        problems.append(str(error))
        return []


def _older_form(fields: list[Any]) -> Iterator[Any]:
    for field in fields:
        if isinstance(field, dict) and isinstance(key := field.get("key"), str):
            yield {"key": field.get("group") or key, "facets": [field | {"key": key.rpartition(".")[2]}]}
        else:
            yield field
