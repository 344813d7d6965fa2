"""JSON Schemas of the files that users write, for completion and checks in an editor."""

import pkgutil

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.text.spelling import nearest

FILE_KINDS = {
    "agent": "agents.agent:Agent",
    "attempt": "scoring.attempts:Attempt",
    "benchmark-task": "scoring.benchmark:BenchmarkTask",
    "dataset": "conversations.dataset:Manifest",
    "job": "jobs.spec:Spec",
    "labels": "judging.calibration:Labels",
    "persona": "conversations.persona:Persona",
    "persona-strategy": "trials.cohort:Strategy",
    "plan": "jobs.plan:Plan",
    "profile": "jobs.profile:Profile",
    "questionnaire": "trials.questions:Questionnaire",
    "reporting": "trials.policy:Policy",
    "runner": "agents.runner:Runner",
    "scenario": "conversations.scenario:Scenario",
    "scorer": "scoring.scorer:Scorer",
    "self-report": "trials.questions:SelfReportSchema",
    "signals": "trials.task:Signals",
    "spec": "jobs.spec:Spec",
    "structured-output": "trials.output:TrialOutput",
    "stubs": "targets.upstream:StubFile",
    "target": "targets.target:Target",
    "task": "trials.task:TaskSettings",
}
"""Each name's document, as `module:Class` in this package."""

# What a validator takes beside the document's own form.
_SHORT_FORMS: dict[str, JsonObject] = {
    "SkillInput": {"type": "string"},
    "AssetInput": {"type": "string"},
    "AgentRuntime": {"type": "object", "maxProperties": 0},
    "SpecTarget": {"type": "object", "maxProperties": 0},
}


def editor_schema(name: str) -> JsonObject:
    if name not in FILE_KINDS:
        near = nearest(name, FILE_KINDS)
        advice = f"Did you mean '{near}'?" if near else f"Use one of: {', '.join(FILE_KINDS)}."
        raise UsageError(f"There is no schema '{name}'. {advice}")
    schema: JsonObject = pkgutil.resolve_name(f"ghostlab_formats.{FILE_KINDS[name]}").model_json_schema()
    definitions = schema.get("$defs", {})
    for title in definitions.keys() & _SHORT_FORMS:
        definitions[title] = {"anyOf": [definitions[title], _SHORT_FORMS[title]]}
    if name == "target":
        schema = _with_clients_forms(schema)
    elif name == "attempt":
        schema = {"$defs": schema.pop("$defs"), "anyOf": [schema, {"type": "array", "items": schema}]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _with_clients_forms(native: JsonObject) -> JsonObject:
    servers = {"type": "object", "additionalProperties": {"$ref": "#/$defs/Connection"}}
    forms = [{"type": "object", "properties": {key: servers}, "required": [key]} for key in ("mcpServers", "servers")]
    return {"$defs": native.pop("$defs"), "anyOf": [native, *forms]}
