"""`apps-render`: one widget, one call, and the user's own intents."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ghostlab_discovery.apps.opening import Opening, guessed_opening
from ghostlab_discovery.apps.probing import resource_findings, widget_uris
from ghostlab_discovery.apps.session import WidgetSession
from ghostlab_discovery.pages.apps import apps_render_files
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.working_call import WorkingCalls
from ghostlab_formats.blob import Files
from ghostlab_formats.checks.finding_kinds import widgets as kinds
from ghostlab_formats.document import JsonObject, canonical, slug
from ghostlab_formats.errors import TargetError, UsageError
from ghostlab_formats.targets.apps import AppsRender, FinalState, IntentOutcome, RenderArtifacts, WidgetAssertion
from ghostlab_mcp.apps.openers import openers
from ghostlab_mcp.apps.resource import fetch_widget
from ghostlab_mcp.exchange import Exchange, NotServedError, excerpt
from ghostlab_mcp.widgets import is_visible_to
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import RenderWidgetRequest, RenderWidgetResponse

if TYPE_CHECKING:
    from ghostlab_mcp.apps.visit import Visit

_USUAL_NAMES = {"before, light": "widget.png", "after, light": "widget-final.png"}
_CHECKED_APART = {kind.name for kind in (kinds.WIDGET_NO_HANDSHAKE, kinds.WIDGET_BLANK, kinds.WIDGET_HANGS)}


async def render_widget(work: Work, request: RenderWidgetRequest) -> RenderWidgetResponse:
    session = WidgetSession()
    async with session.open(work, request.access) as server:
        uris = widget_uris(server.inventory, request.tool)
        if not uris:
            raise TargetError(f"No tool of '{request.access.target.id}' has a widget: none sets _meta.ui.resourceUri.")
        name = request.tool or _first_opener(server, uris)
        uri = uris[name]
        tool, resource = server.tools[name], await fetch_widget(server.probe, uri, server.inventory.resources)
        if resource.excused:
            raise resource.excused
        render = AppsRender(target_id=request.access.target.id, tool=name, resource_uri=uri)
        render.findings = list(resource_findings(resource))
        if not resource.facts().renderable:
            return _unrendered(render, f"{uri}: {render.findings[0].message}")
        if request.call and (reason := server.why_withheld(tool)):
            raise UsageError(f"{name} was not called: {reason}. To show its widget with no call, add --no-call.")
        await session.browser.start()
        opening, exchange = await _call(server, request, tool)
        if exchange and exchange.why_not_served:
            raise NotServedError(exchange)
        if exchange and not exchange.succeeded:
            failure = f"{name} failed on {excerpt(canonical(opening.arguments))}: {excerpt(exchange.text)}"
            render.assertions.append(WidgetAssertion(name="tool_call_succeeded", passed=False, description=failure))
        async with session.visit(tool, resource, opening, is_directed=bool(request.intents)) as visit:
            outcomes = await _pay(visit, request)
    _describe(render, visit, outcomes)
    paths = render.render_artifacts.screenshots
    files: Files = {paths[label]: await work.put_blob(picture) for label, picture in visit.pictures.items()}
    return RenderWidgetResponse(render=render, files={**files, **apps_render_files(render)})


def _first_opener(server: Server, uris: dict[str, str]) -> str:
    opener_of = openers(tool.definition for tool in server.tools.values())
    names = [opener_of[uri] for uri in uris.values()]
    return next((name for name in names if is_visible_to(server.tools[name].definition, "model")), names[0])


async def _call(server: Server, request: RenderWidgetRequest, tool: Tool) -> tuple[Opening, Exchange | None]:
    if request.arguments is not None:
        exchange = await server.call(tool, request.arguments) if request.call else None
        return Opening(request.arguments, exchange.result if exchange else None), exchange
    working = WorkingCalls(server)
    if not request.call:
        arguments: JsonObject = next((guess.data for guess in working.guesses(tool)), {})
        return guessed_opening(tool, arguments, None, made_up=True), None
    if (search := await working.find(tool)) is None:
        raise UsageError(f"No arguments could be made for {tool.name}. Give them with --arguments.")
    exchange = search.trial.exchange
    return guessed_opening(
        tool, search.arguments, exchange.result, made_up=tool.is_guessed_in(search.arguments)
    ), exchange


async def _pay(visit: "Visit", request: RenderWidgetRequest) -> list[IntentOutcome]:
    from ghostlab_mcp.apps.intents import carry_out

    outcomes: list[IntentOutcome] = []

    async def act() -> None:
        for intent in request.intents:
            outcomes.append(await carry_out(visit.view, intent))
            if not outcomes[-1].ok:  # What follows was meant for a widget in another state.
                return
        await visit.view.check_not_blank()

    await visit.pay(act if request.intents else None)
    cause = "The widget froze." if visit.view.is_frozen else "An earlier intent failed."
    return outcomes + [IntentOutcome(intent=each, ok=False, error=cause) for each in request.intents[len(outcomes) :]]


def _unrendered(render: AppsRender, error: str) -> RenderWidgetResponse:
    render.render_artifacts = RenderArtifacts(status="failed", error=error)
    render.host_bridge_transcript.status = render.final_app_state.status = "empty"
    render.interaction_transcript.status = "none"
    return RenderWidgetResponse(render=render, files={**apps_render_files(render)})


def _describe(render: AppsRender, visit: "Visit", outcomes: list[IntentOutcome]) -> None:
    symptoms = visit.view.symptoms
    paths = {label: _USUAL_NAMES.get(label, f"widget-{slug(label)}.png") for label in visit.pictures}
    errors = [each for each in visit.findings if each.severity == "error" and each.kind not in _CHECKED_APART]
    frozen = [finding.message for finding in symptoms.of(kinds.WIDGET_HANGS)]
    render.findings += visit.findings
    render.host_bridge_transcript = visit.view.bridge.transcript()
    render.interaction_transcript.status = "captured" if outcomes else "none"
    render.interaction_transcript.events = outcomes
    render.render_artifacts = RenderArtifacts(
        status="failed" if frozen else "captured",
        screenshot=paths.get("before, light"),
        final_screenshot=paths.get("after, light"),
        screenshots=paths,
        interactive_count=len(visit.first_controls),
        console_errors=[finding.message for finding in errors],
        network_failures=[*symptoms.blocked, *map(excerpt, symptoms.unreachable)],
        error=" ".join(filter(None, [*frozen, symptoms.advice])) or None,
    )
    render.final_app_state = FinalState(
        status="captured" if visit.text else "empty", body_text=visit.text, controls=list(map(str, visit.last_controls))
    )
    render.skip_reason = symptoms.why_unjudged
    render.assertions[:0] = [
        WidgetAssertion(name=name, passed=passed, description=meaning)
        for name, passed, meaning in _checks(render, visit)
    ]


def _checks(render: AppsRender, visit: "Visit") -> Iterator[tuple[str, bool, str]]:
    """Where the lab stood in the widget's way, what cannot be told is left out."""
    is_judged, outcomes = render.skip_reason is None, render.interaction_transcript.events
    is_initialized, errors = visit.view.bridge.is_initialized, render.render_artifacts.console_errors
    if is_judged or is_initialized:
        yield "handshake_completed", is_initialized, "The widget completes ui/initialize."
    if is_judged or not visit.ended_blank:
        yield "body_rendered", not visit.ended_blank, "The widget shows something."
    if is_judged or errors:
        yield "no_console_errors", not errors, "No script, CSP, message or call error occurs."
    # A widget that is only looked at, such as a chart, needs no control.
    if visit.first_controls or (is_judged and outcomes):
        yield "has_interactive_elements", bool(visit.first_controls), "The widget has a control."
    if is_judged and outcomes:
        yield "intents_carried_out", all(outcome.ok for outcome in outcomes), "Every intent is carried out."
