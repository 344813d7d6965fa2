"""`review.json` and `review.md`: what a dataset covers, and what in it deserves a second look."""

from collections import Counter
from collections.abc import Iterator

from ghostlab_formats.conversations.dataset import Dataset, DatasetCase, nearly_the_same, wording
from ghostlab_formats.document import JsonObject, json_text
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.text import markdown
from ghostlab_formats.text.wording import count, some


def review(dataset: Dataset, profile: Profile | None, personas_on_disk: set[str]) -> JsonObject:
    manifest = dataset.manifest
    cases = [_preview(dataset, case) for case in manifest.cases]
    return {
        "dataset": manifest.name,
        "mcp": manifest.mcp,
        "seed": manifest.seed,
        "totals": {
            "personas": len(personas_on_disk | dataset.personas.keys()),
            "scenarios": len(dataset.scenarios),
            "cases": len(cases),
            "by_intent": Counter(case["intent"] or "unspecified" for case in cases),
            "by_status": Counter(case["status"] for case in cases),
        },
        "coverage": _coverage(dataset, profile) if profile else {},
        "flags": [{"kind": kind, "detail": detail} for kind, detail in _flags(dataset, profile, personas_on_disk)],
        "cases": cases,
    }


def review_files(report: JsonObject) -> dict[str, str]:
    flags = [markdown.line(markdown.code(flag["kind"]), flag["detail"]) for flag in report["flags"]]
    families = report["coverage"].get("by_category", {})
    rows = [(markdown.code(name), each["exercised"], each["total"]) for name, each in families.items()]
    page = markdown.page(
        f"Dataset review: {report['dataset']}",
        markdown.bullets(summary(report)),
        markdown.section("Flags", markdown.bullets(flags)),
        markdown.section("Coverage", markdown.table(("Family", "Exercised", "Tools"), rows)),
        markdown.section("Cases", *map(_case_section, report["cases"])),
    )
    return {"review.json": json_text(report), "review.md": page}


def summary(report: JsonObject) -> list[str]:
    totals, coverage = report["totals"], report["coverage"]
    statuses = ", ".join(f"{number} {status}" for status, number in totals["by_status"].items())
    lines = [f"{count(totals['cases'], 'case')} of {count(totals['personas'], 'persona')}: {statuses or 'none'}."]
    if coverage:
        exercised, left = coverage["exercised_tools"], coverage["unexercised_tools"]
        missing = f" Not exercised: {some(left, most=20)}." if left else ""
        lines.append(f"{len(exercised)} of {count(len(exercised) + len(left), 'tool')} exercised.{missing}")
    return lines


def _preview(dataset: Dataset, case: DatasetCase) -> JsonObject:
    persona, scenario = dataset.personas[case.persona], dataset.scenarios[case.scenario]
    told = {"goal", "opening_message", "success_criteria", "failure_signals", "exercises", "max_turns"}
    return {
        **case.model_dump(include={"id", "status", "persona", "scenario"}),
        "intent": scenario.intent or case.intent,
        "persona_summary": persona.summary,
        "persona_traits": persona.traits,
        "scenario_title": scenario.title,
        "situation": scenario.persona,
        **scenario.model_dump(include=told),
    }


def _coverage(dataset: Dataset, profile: Profile) -> JsonObject:
    exercised = {tool for case in dataset.selected() for tool in dataset.scenarios[case.scenario].exercises}
    return {
        "exercised_tools": sorted(exercised.intersection(profile.tools)),
        "unexercised_tools": sorted(set(profile.tools) - exercised),
        "by_category": {
            name: {"total": len(tools), "exercised": len(exercised.intersection(tools))}
            for name, tools in profile.taxonomy.items()
        },
    }


def _flags(dataset: Dataset, profile: Profile | None, personas_on_disk: set[str]) -> Iterator[tuple[str, str]]:
    originals: dict[str, frozenset[str]] = {}
    for stem, scenario in dataset.scenarios.items():
        words = wording(scenario)
        if twin := next((name for name, other in originals.items() if nearly_the_same(words, other)), None):
            yield "near_duplicate", f"'{stem}' is nearly the same as '{twin}'."
        else:
            originals[stem] = words
        if profile and (unknown := sorted(set(scenario.exercises).difference(profile.tools))):
            yield "unknown_tool_exercised", f"'{stem}' needs tools that the profile lacks: {some(unknown)}."
    for stem in sorted(personas_on_disk - dataset.personas.keys()):
        yield "persona_without_scenarios", f"No case uses the persona '{stem}'."


def _case_section(case: JsonObject) -> str:
    facts = {
        "Status": case["status"],
        "Intent": case["intent"],
        "Persona": case["persona_summary"],
        "Situation": case["situation"],
        "Goal": case["goal"],
        "Opens with": case["opening_message"],
        "Succeeds if": " / ".join(case["success_criteria"]),
        "Fails if": " / ".join(case["failure_signals"]),
        "Exercises": ", ".join(case["exercises"]),
    }
    lines = markdown.bullets(f"{label}: {text}" for label, text in facts.items() if text)
    return markdown.section(f"{case['id']}: {case['scenario_title']}", lines, level=3)
