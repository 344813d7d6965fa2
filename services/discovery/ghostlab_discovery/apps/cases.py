"""`app_render` and `app_interact`: a widget shows a real result, and survives the use of each of its controls."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

from ghostlab_discovery.apps.opening import OpeningCall, guessed_opening
from ghostlab_discovery.apps.probing import resource_findings
from ghostlab_discovery.apps.session import WidgetSession
from ghostlab_discovery.cases.batch import run_batch
from ghostlab_discovery.cases.context import CaseContext, CaseFailedError, CaseSkippedError
from ghostlab_discovery.reach.calling import call_as_given
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import LONGEST_PAYLOAD
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds import widgets as kinds
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import fingerprint, slug
from ghostlab_formats.jobs.plan import Expect
from ghostlab_formats.reports.results import CaseCall, CaseResult, Screenshot
from ghostlab_formats.text.wording import count
from ghostlab_mcp.apps.browser import NoBrowserError
from ghostlab_mcp.apps.resource import WidgetResource, fetch_widget
from ghostlab_mcp.widgets import ui_resource
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import CaseBatch

if TYPE_CHECKING:
    from ghostlab_mcp.apps.visit import Visit

MOST_CONTROLS = {"default": 40, "deep": 200}
_MOST_CALLS_KEPT = 20


async def run_widget_cases(work: Work, request: CaseBatch) -> list[CaseResult]:
    cases = _WidgetCases(request)
    return await run_batch(
        work, request, {"app_render": cases.render, "app_interact": cases.interact}, cases.session.open
    )


class _Subject(NamedTuple):
    tool: Tool
    resource: WidgetResource
    opening: OpeningCall
    why_no_result: CaseSkippedError | None


class _WidgetCases:
    def __init__(self, request: CaseBatch) -> None:
        self.session = WidgetSession()
        self._request = request

    async def render(self, context: CaseContext) -> str:
        """If the tool refuses the lab's values, the page is still loaded: it can fail, but not pass."""
        subject = await self._subject(context)
        visit = await self._visit(context, subject, None)
        if subject.why_no_result:
            raise subject.why_no_result
        _require_judged(visit)
        return f"Rendered with {count(len(visit.first_controls), 'control')}. {visit.view.problems.advice}".strip()

    async def interact(self, context: CaseContext) -> str:
        subject = await self._subject(context)
        if subject.why_no_result:
            raise subject.why_no_result
        from ghostlab_mcp.apps.tour import Tour

        tour = Tour()
        visit = await self._visit(
            context, subject, lambda visit: tour.take(visit.view, MOST_CONTROLS[self._request.depth])
        )
        context.interactions += tour.interactions
        _require_judged(visit)
        worked = sum(interaction.ok for interaction in tour.interactions)
        if not worked:
            raise CaseSkippedError("not_applicable", "The widget has no control that can be used.")
        notes = [
            f"Operated {worked} of {count(len(tour.interactions) + tour.left_out, 'control')}.",
            *_refusals(context, visit),
            visit.view.problems.advice,
        ]
        return " ".join(filter(None, notes))

    async def _subject(self, context: CaseContext) -> _Subject:
        tool = context.tool()
        uri = ui_resource(tool.definition) or context.case.execution.resource
        resource = await fetch_widget(context.server.probe, uri, context.server.inventory.resources)
        if not_served := resource.not_served:
            raise CaseSkippedError("unavailable", not_served.cause, not_served.exchange.advice)
        if not resource.facts().renderable:
            context.trials.report(next(resource_findings(resource)))
            raise CaseFailedError(f"{uri} cannot be shown.")
        context.require_approval(tool)
        try:
            await self.session.browser.start()
        except NoBrowserError as error:
            raise CaseSkippedError("unavailable", str(error)) from None
        try:
            return _Subject(tool, resource, await _call(context, tool), None)
        except CaseSkippedError as skip:
            return _Subject(tool, resource, OpeningCall(None, None), skip)

    async def _visit(
        self, context: CaseContext, subject: _Subject, act: Callable[["Visit"], Awaitable[None]] | None
    ) -> "Visit":
        async with self.session.visit(subject.tool, subject.resource, subject.opening) as visit:
            await visit.pay(act and (lambda: act(visit)))
        for finding in visit.findings:
            if _is_expected_of(finding, context.case.execution.expect):
                context.trials.report(finding)
        request = self._request
        folder = (
            f"widgets/{slug(context.case.id)[:80]}-{fingerprint([context.case.id, request.host, request.attempt])[:6]}"
        )
        for label, picture in visit.pictures.items():
            blob = await context.server.work.put_blob(picture)
            context.screenshots.append(Screenshot(label=label, path=f"{folder}/{slug(label)}.png", blob=blob))
        context.trials.calls += [
            CaseCall(
                tool=call.tool,
                failed=call.status != "completed",
                expected_failure=call.failure_cause == "tool_error",
                duration_ms=call.duration_ms,
                arguments=context.trials.quote(as_typed(call.arguments or {}), LONGEST_PAYLOAD),
                result=context.trials.quote(as_typed(call.answer), LONGEST_PAYLOAD),
                upstream=call.upstream,
            )
            for call in visit.view.bridge.calls[:_MOST_CALLS_KEPT]
            if call.failure_cause != "permission_denied"
        ]
        return visit


def _require_judged(visit: "Visit") -> None:
    if reason := visit.view.problems.why_unjudged:
        raise CaseSkippedError(reason, visit.view.problems.advice)


async def _call(context: CaseContext, tool: Tool) -> OpeningCall:
    planned = context.case.execution.arguments
    is_given = planned is not None and context.case.is_the_users_own
    if is_given:
        search = await call_as_given(context.server, tool, planned or {})
    else:
        search = await context.planned_call(tool) or await context.search(tool)
    is_fixture = is_given or context.working.has_fixture(tool)
    exchange = context.trials.keep(search.trial, must_succeed=search.succeeded).exchange
    if search.succeeded and exchange.result is not None:
        if is_fixture:
            return OpeningCall(search.arguments, exchange.result)
        return guessed_opening(tool, search.arguments, exchange.result, made_up=tool.is_guessed_in(search.arguments))
    if not search.trial.is_faulty:
        if not is_fixture:
            context.skip_as_unreached(tool, search)
        context.skip_if_beyond_the_lab(tool, search)
    raise CaseFailedError(f"{tool.name} gave no result to show: {exchange.text}")


def _refusals(context: CaseContext, visit: "Visit") -> list[str]:
    """A refusal may be right, as when a seat is taken, so it is shown and not judged."""
    refused = {call.tool: call.failure_detail for call in visit.view.bridge.calls if call.failure_cause == "tool_error"}
    return [f"The server refused {tool}: {context.trials.quote(why or '', 120)}" for tool, why in refused.items()]


def _is_expected_of(finding: Finding, expect: Expect | None) -> bool:
    """A case with no `expect` expects everything."""
    checks = expect and {
        kinds.WIDGET_BLANK.name: expect.non_empty_body,
        kinds.WIDGET_CONSOLE_ERROR.name: expect.no_console_errors,
        kinds.WIDGET_NO_HANDSHAKE.name: expect.bridge_initialized,
    }
    return not checks or checks.get(finding.kind, True)
