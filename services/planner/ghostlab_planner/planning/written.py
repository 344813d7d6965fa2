"""Conversations that someone wrote: a model, or the author of an agent's file."""

from collections.abc import Iterator, Sequence

from ghostlab_formats.agents.agent import AgentTest
from ghostlab_formats.conversations.dataset import DatasetCase, persona_file, probe_file, scenario_file
from ghostlab_formats.errors import UsageError
from ghostlab_formats.ids import stable_slugs
from ghostlab_formats.jobs.plan import SUITES, Case, Suite, scenario_digest
from ghostlab_planner.planning.basis import new_case
from ghostlab_wire.v1.planner import Generated


def generated_case(generated: Generated, entry: DatasetCase) -> Case:
    scenario = generated.dataset.scenarios[entry.scenario]
    case = new_case(
        "security" if scenario.intent == "adversarial" else "semantic",
        f"gen-{entry.id}",
        "conversational",
        scenario.title,
        f"generated_scenario:{scenario.intent}:{entry.persona}",
        scenario.exercises,
        type="scenario",
        generated=True,
        scenario=f"{generated.folder}/{scenario_file(entry.scenario)}",
        persona=f"{generated.folder}/{persona_file(entry.persona)}",
    )
    case.status = "proposed" if entry.status == "pending" else entry.status
    return case


def with_its_probe(seed: Case, generated: Generated | None) -> Case:
    if generated is None or seed.id not in generated.probes:
        return seed
    written = {"needs_generation": False, "generated": True, "scenario": f"{generated.folder}/{probe_file(seed.id)}"}
    return seed.model_copy(update={"execution": seed.execution.model_copy(update=written)})


def agent_cases(tests: Sequence[AgentTest]) -> Iterator[Case]:
    slugs = stable_slugs(test.id for test in tests)
    for test in tests:
        scenario = test.scenario()
        case = new_case(
            _suite_of(test),
            f"agent-{slugs[test.id]}",
            "conversational",
            scenario.title,
            "agent_config:test",
            scenario.exercises,
            type="scenario",
            scenario=agent_test_file(slugs[test.id]),
            # A new status in the spec outranks an approval in the plan, as a new scenario does.
            digest=f"{scenario_digest(scenario)}/{test.status}",
        )
        case.status = test.status
        yield case


def agent_test_file(slug: str) -> str:
    return f"scenarios/{slug}.json"


def agent_test_files(tests: Sequence[AgentTest]) -> dict[str, str]:
    slugs = stable_slugs(test.id for test in tests)
    return {agent_test_file(slugs[test.id]): test.scenario().to_json() for test in tests}


def _suite_of(test: AgentTest) -> Suite:
    for suite in SUITES:
        if suite == test.suite:
            return suite
    raise UsageError(f"The agent's test '{test.id}' has the suite '{test.suite}'. Use one of: {', '.join(SUITES)}.")
