"""From what an outsider submits to the planner's request, with the defaults of the command line filled in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from ghostlab_formats.agents.models import Budget, ModelChoice, Provider, Usage
from ghostlab_formats.agents.prices import cost_of
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.ids import first_repeated
from ghostlab_formats.jobs.plan import SUITES, Plan
from ghostlab_formats.jobs.selection import selected_cases
from ghostlab_formats.jobs.setup import Fingerprint
from ghostlab_formats.jobs.spec import DIRECT, Review
from ghostlab_formats.parsing.reader import parse_data, parse_document
from ghostlab_formats.parsing.validation import ModelT
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.reports.results import CaseFilters, RunHeader
from ghostlab_formats.security.sandbox import DEFAULT_IMAGE, SandboxConfig
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.expansion import expand_target
from ghostlab_formats.targets.target import Target
from ghostlab_wire.v1.conversation import Actor, AgentServer, Participants, Subject
from ghostlab_wire.v1.discovery import Access
from ghostlab_wire.v1.planner import CheckRequest, Episode, Judging, RunEpisodesRequest, RunPlanRequest
from ghostlab_wire.v1.reporting import ReviewBasis
from ghostlab_wire.v1.submissions import (
    Conversations,
    Selection,
    Speaker,
    SubmitCheckRequest,
    SubmitDatasetRunRequest,
    SubmittedCase,
    SubmittedModel,
    SubmittedTarget,
    SubmitTestRequest,
)

_AGENT_HOST = "agent"
_USUAL_CONCURRENCY = 4


class _Talk(NamedTuple):
    participants: Participants
    judge: ModelChoice | None
    concurrency: int


def check_request(given: SubmitCheckRequest, secrets: Secrets) -> CheckRequest:
    return CheckRequest(
        header=_header(given.target, given.selection),
        access=_access(given.target, secrets),
        depth=given.selection.depth,
        seed=given.selection.seed,
        waived_tools=given.waived_tools,
    )


def plan_request(given: SubmitTestRequest, secrets: Secrets) -> RunPlanRequest:
    def read(path: str, model: type[ModelT]) -> ModelT:
        if path not in given.files:
            raise UsageError(f"files: the plan names {path!r}. Add its text under that key.")
        return _document(given.files[path], model, f"files[{path!r}]")

    plan, header = _document(given.plan, Plan, "plan"), _header(given.target, given.selection)
    header.plan_generated_at = plan.generated_at
    with _naming("selection.cases"):
        selected = {case.id for case in selected_cases(plan, header.filters)}
    review = _document(given.review, Review, "review") if given.review else Review()
    gates = review.gates if "gates" in review.model_fields_set else Gates.for_mcp()
    request = RunPlanRequest(
        header=header,
        access=_access(given.target, secrets),
        depth=given.selection.depth,
        seed=given.selection.seed,
        basis=ReviewBasis(plan=plan, gates=gates, baseline=review.baseline, waived_tools=review.waived_tools),
        direct_hosts=[DIRECT],
        discover_first=True,
    )
    if given.conversations:
        plan.cases = [case.with_files(read) if case.id in selected else case for case in plan.cases]
        talk = _talk(given.conversations, request.access, secrets)
        request.header.hosts.append({"id": _AGENT_HOST, "kind": talk.participants.agent.runner.kind})
        request.participants_by_host = {_AGENT_HOST: talk.participants}
        request.judging = Judging(model=talk.judge, critique=True)
        request.budget, request.concurrency = given.conversations.budget, talk.concurrency
    return request


def dataset_request(given: SubmitDatasetRunRequest, secrets: Secrets) -> RunEpisodesRequest:
    episodes = [_episode(case, f"cases[{index}]") for index, case in enumerate(given.cases)]
    if twice := first_repeated([episode.id for episode in episodes]):
        raise UsageError(f"cases: two have the id {twice!r}. Give each its own `id`.")
    talk = _talk(given.conversations, _access(given.target, secrets), secrets)
    return RunEpisodesRequest(
        name=given.name,
        participants=talk.participants,
        judging=Judging(model=talk.judge, only_assertions=not talk.judge),
        episodes=episodes,
        concurrency=talk.concurrency,
        budget=given.conversations.budget,
        attempts=given.repeat,
        target=given.target.name,
        summary_folder="summary",
    )


@contextmanager
def _naming(field: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{field}: {error}") from None


def _document(text: str, model: type[ModelT], field: str) -> ModelT:
    return parse_document(parse_data(text, field), model, field)


def _header(target: SubmittedTarget, selection: Selection) -> RunHeader:
    if unknown := [suite for suite in selection.suites if suite not in SUITES]:
        raise UsageError(f"selection.suites: there is no suite {unknown[0]!r}. Choose from: {', '.join(SUITES)}.")
    return RunHeader(
        id=target.name,
        filters=CaseFilters(suites=selection.suites or None, cases=selection.cases),
        hosts=[{"id": DIRECT, "kind": DIRECT}],
        fingerprint=Fingerprint.of_this_machine().to_data(),
        attempts=selection.repeat,
    )


def _access(given: SubmittedTarget, secrets: Secrets) -> Access:
    if bool(given.url) == bool(given.command):
        raise UsageError("target: give it either `url` or `command`.")
    other, its_fields = ("command", ("env", "cwd", "image", "network")) if given.url else ("url", ("headers",))
    if idle := [field for field in its_fields if getattr(given, field)]:
        raise UsageError(f"target.{idle[0]}: this is for a server that has a `{other}`.")
    if given.cwd and not given.cwd.startswith("/"):
        raise UsageError("target.cwd: write it as an absolute path.")
    if given.command and not given.command[0]:
        raise UsageError("target.command: its first word, the program, is empty.")
    connection: JsonObject = given.model_dump(include={"url", "headers", "command", "env", "cwd"})
    is_sse = given.url.partition("?")[0].rstrip("/").endswith("/sse")
    transport = "stdio" if given.command else "sse" if is_sse else "streamable-http"
    target = parse_document({"id": given.name, "transport": transport, "connection": connection}, Target, "target")
    with _naming("target"):
        target = expand_target(target, secrets)
    sandbox = SandboxConfig(image=given.image or DEFAULT_IMAGE, network="enabled" if given.network else "disabled")
    return Access(target=target, sandbox=sandbox, timeout=given.timeout, approvals=given.approvals)


def _episode(case: SubmittedCase, field: str) -> Episode:
    scenario = _document(case.scenario, Scenario, f"{field}.scenario")
    persona = _document(case.persona, Persona, f"{field}.persona") if case.persona else None
    return Episode(id=case.id or scenario.id, scenario=scenario, persona=persona)


def _talk(given: Conversations, access: Access, secrets: Secrets) -> _Talk:
    silent = Actor(runner=Runner(kind="script"))
    participants = Participants(
        subject=Subject(id=access.target.id, servers=[AgentServer(target=access.target, sandbox=access.sandbox)]),
        agent=_actor(given.agent, "agent", given.budget, secrets),
        user=_actor(given.user, "user", given.budget, secrets) if given.user else silent,
        request_timeout=access.timeout,
        approvals=access.approvals,
    )
    judge = _model(given.judge, "judge", given.budget, secrets) if given.judge else None
    return _Talk(participants, judge, given.concurrency or (1 if access.target.is_remote else _USUAL_CONCURRENCY))


def _actor(given: Speaker, role: str, budget: Budget, secrets: Secrets) -> Actor:
    if bool(given.model) == bool(given.script):
        raise UsageError(f"conversations.{role}: give it either `model` or `script`.")
    if given.model:
        model = _model(given.model, f"{role}.model", budget, secrets)
        return Actor(runner=Runner(kind="builtin", model=model.label), model=model)
    runner = _document(given.script, Runner, f"conversations.{role}.script")
    if runner.kind != "script":
        raise UsageError(f"conversations.{role}.script: its `kind` must be `script`, not `{runner.kind}`.")
    return Actor(runner=runner)


def _model(given: SubmittedModel, field: str, budget: Budget, secrets: Secrets) -> ModelChoice:
    base_url, key = secrets.expand(given.base_url).strip(), secrets.expand(given.api_key).strip()
    for name, text in (("base_url", base_url), ("api_key", key)):
        if "${" in text:
            raise UsageError(f"conversations.{field}.{name}: it names a variable that `options.secrets` lacks.")
    try:
        address = urlsplit(base_url)
    except ValueError:
        address = urlsplit("")
    if base_url and not (address.scheme in ("http", "https") and address.hostname):
        raise UsageError(f"conversations.{field}.base_url: write it as http://HOST:PORT/PATH or https://HOST/PATH.")
    for name, value in (("API_KEY", key), ("BASE_URL_PASSWORD", address.password)):
        if value and value not in secrets.values.values():
            secrets.values[f"{field.partition('.')[0].upper()}_{name}"] = value
    provider = Provider(api=given.api, base_url=base_url or None, api_key=key or None)
    choice = ModelChoice(backend=given.api, model=given.name, provider=provider, budget=budget)
    if budget.max_cost_usd is not None and cost_of(choice, given.name, Usage()) is None:
        raise UsageError(f"conversations.budget.max_cost_usd: the price of {given.name} is unknown. Use `max_tokens`.")
    return choice
