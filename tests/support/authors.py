"""A scripted model that writes profiles, personas and scenarios."""

import re

from ghostlab_formats.document import fingerprint

INTENTS = ("happy_path", "adversarial", "edge_case")


def scenario_draft(topic, tools=(), **fields):
    return {
        "title": f"About {topic}",
        "intent": "happy_path",
        "persona": "In a hurry.",
        "goal": f"Settle {topic}",
        "opening_message": f"What about {topic}?",
        "max_turns": 3,
        "success_criteria": ["The answer comes from a tool."],
        "exercises": list(tools),
    } | fields


def author(request):
    """Its answer depends on the prompt alone, and uses the first tool that the prompt lists."""
    tools = re.findall(r"^- ([\w.-]+)\(", request.prompt, re.MULTILINE)[:1]
    asked = re.search(r"(?:Invent|Write) (\d+)", request.prompt)
    numbers = range(int(asked[1]) if asked else 0)
    mark = fingerprint(request.prompt)[:6]
    return {
        "ProfileDraft": {"domain_summary": "It answers questions.", "workflows": [{"name": "Ask", "steps": tools}]},
        "AgentProfile": {"purpose": "It helps readers.", "audience": "Readers", "workflows": [], "risk_surface": []},
        "PersonaDrafts": {"personas": [{"name": f"Person {n}", "summary": f"Reader number {n}."} for n in numbers]},
        "ScenarioDrafts": {
            "scenarios": [scenario_draft(f"{mark}x{n}", tools, id=f"s{n}", intent=INTENTS[n % 3]) for n in numbers]
        },
    }[request.schema_name]
