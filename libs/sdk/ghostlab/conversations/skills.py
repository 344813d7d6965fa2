"""Whether a skill triggers when it should, and whether an agent does better with it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from ghostlab._internal.inputs.agents import read_runner, read_skill, skill_file
from ghostlab._internal.inputs.models import HOW_TO_CHOOSE
from ghostlab._internal.inputs.participants import SILENT_USER, ParticipantResolver, overlay
from ghostlab._internal.inputs.skill_evals import (
    EVALS_FOLDER,
    eval_scenarios,
    read_queries,
    trigger_lists,
    trigger_scenario,
)
from ghostlab._internal.inputs.skill_folders import find_skills
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.lab.lifecycle import checkpointed, run_with_setup
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab._internal.records.skill_report import (
    AMONG_OTHERS,
    BASELINE,
    WITH_SKILL,
    report_page,
    skill_report,
    summary_lines,
)
from ghostlab.options import USUAL_CONCURRENCY, Concurrency, ModelOptions, Repeat
from ghostlab_formats.agents.agent import Agent, AgentInputs, SkillInput
from ghostlab_formats.agents.runner import COMMAND_KINDS, SKILL_LOADING_KINDS, Runner
from ghostlab_formats.conversations.conversation import run_name
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.reports.results import RunHeader
from ghostlab_formats.reports.skill_report import SkillReport
from ghostlab_wire.participants import stagings_of
from ghostlab_wire.v1.conversation import Participants
from ghostlab_wire.v1.planner import Episode, Judging, RunEpisodesRequest

USUAL_REPEATS = 3


@dataclass(frozen=True)
class SkillEvaluation:
    run_dir: Path
    report: SkillReport

    @property
    def lines(self) -> list[str]:
        return list(summary_lines(self.report))


@Operation
async def eval_skill(
    skill: Path,
    *,
    aut_runner: Path | None = None,
    baseline: Path | None = None,
    evals: Path | None = None,
    triggers: list[Path] | None = None,
    among: Path | None = None,
    repeat: Repeat | None = None,
    concurrency: Concurrency | None = None,
    output_dir: Path | None = None,
    **options: Unpack[ModelOptions],
) -> SkillEvaluation:
    """With neither `evals` nor `triggers`, it runs all that the skill's folder has."""
    under_test, folder = UnderTest.of_skill(skill), skill_file(skill).parent
    if not (evals or triggers):
        usual = folder / EVALS_FOLDER / "evals.json"
        evals, triggers = usual if usual.is_file() else None, trigger_lists(folder)
    cases, listed = eval_scenarios(evals, folder) if evals else [], read_queries(triggers or [])
    agent = read_runner(aut_runner) if aut_runner else Runner(kind="builtin")
    if not (cases or listed):
        raise UsageError(
            f"{folder}: it has no {EVALS_FOLDER}/evals.json and no list of trigger queries. To start, write "
            f'[{{"query": "What a user asks", "should_trigger": true}}] into {EVALS_FOLDER}/triggers.json.'
        )
    if listed and agent.kind not in SKILL_LOADING_KINDS:
        raise UsageError("Only an agent of kind `builtin` or `runtime` chooses to load a skill. Use one, or --evals.")
    if among and not listed:
        raise UsageError("--among is for trigger queries, and this run has none. Add --triggers, or leave it out.")
    settings = _settings(under_test, baseline, among)
    episodes = [
        Episode(id=case.id, scenario=case, suite="semantic", host=host)
        for case in cases
        for host in (WITH_SKILL, BASELINE)
    ]
    queries = {}
    for number, query in enumerate(listed, start=1):
        for host, setting in settings.items():
            if setting.agent.inputs.skills:
                case = trigger_scenario(number, query, read_skill(Path(setting.agent.inputs.skills[0].path)).name)
                episodes.append(Episode(id=case.id, scenario=case, suite="trigger", host=host, only_assertions=True))
                queries[case.id] = query
    home = (output_dir or Path("runs")) / run_name(under_test.id, "summary")
    async with open_lab(options) as lab:
        resolver = ParticipantResolver.of(lab)
        judge = await resolver.choose(None, overlay(agent.sandbox)) if cases else None
        if cases and judge is None:
            raise UsageError(f"A model must judge the evals. For one, {HOW_TO_CHOOSE}.")
        by_host = {host: await resolver.participants(each, agent, SILENT_USER) for host, each in settings.items()}
        if agent.kind in COMMAND_KINDS:
            _hide([path for path in (skill, baseline) if path], by_host.values())
        request = RunEpisodesRequest(
            name=under_test.id,
            participants=by_host[WITH_SKILL],
            participants_by_host=by_host,
            judging=Judging(model=judge),
            episodes=episodes,
            concurrency=concurrency or USUAL_CONCURRENCY,
            budget=lab.budget,
            attempts=repeat or USUAL_REPEATS,
            target=str(skill),
            summary_folder=str(home.absolute()),
        )
        async with checkpointed(lab, home, RunHeader(id=request.name, attempts=request.attempts)) as record:
            reply = await run_with_setup(lab, None, request, home, folder=home.parent, on_event=record)
    other_side = "with the older one" if baseline else "without it"
    report = skill_report(under_test.id, other_side, reply.summary.to_results().results, queries)
    write_atomically(home / "skill-report.json", report.to_json())
    write_atomically(home / "skill-report.md", report_page(report))
    return SkillEvaluation(home, report)


def _hide(skills: list[Path], sides: Iterable[Participants]) -> None:
    """A command starts in a copy of the user's folder, where it would find the skill and its answers."""
    for staged in (staged for participants in sides for staged in stagings_of(participants)):
        staged.hidden = [str(skill_file(path).parent.resolve()) for path in skills]


def _settings(under_test: UnderTest, baseline: Path | None, among: Path | None) -> dict[str, UnderTest]:
    """By host. The skill that is watched comes first in each."""

    def having(*paths: Path) -> UnderTest:
        skills = [SkillInput(path=str(path.absolute())) for path in paths]
        return replace(under_test, agent=Agent(inputs=AgentInputs(skills=skills)))

    settings = {WITH_SKILL: under_test, BASELINE: having(baseline) if baseline else having()}
    if among:
        others = {read_skill(path).name: path for path in find_skills(among)}
        others.pop(under_test.id, None)
        if not others:
            raise UsageError(f"{among}: it holds no other skill. Give --among a folder of skills.")
        settings[AMONG_OTHERS] = having(Path(under_test.agent.inputs.skills[0].path), *others.values())
    return settings
