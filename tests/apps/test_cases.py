"""The apps suite in real Chromium, on broken widgets of our own and on the official examples."""

import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ghostlab_formats.errors import HarnessError, InterruptedWorkError
from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.jobs.setup import Fixture
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_mcp.apps.view import WidgetView
from ghostlab_sandbox import routes
from ghostlab_sandbox.attachment import Attachment
from ghostlab_wire.v1.discovery import Access, CaseBatch, RunWidgetCasesRequest
from support.programs import npm_bin
from support.targets import PATIENT, kinds, server_command, stdio_target

LIVE = SandboxConfig(backend="local")
RENDERED = {
    "script_error": ("fail", ["error widget_console_error"], "undefinedFunction is not defined"),
    "no_handshake": ("fail", ["error widget_no_handshake"], "never sent ui/initialize"),
    "blocked": ("fail", ["error widget_csp_violation"] * 2, "blocked https://cdn.invalid/"),
    "relative": ("fail", ["error widget_console_error"], "assets/main.js"),
    "dangling": ("fail", ["error resource_unfetchable"], "Resource not found"),
    "empty": ("fail", ["error resource_empty"], "no HTML"),
    "blank": ("fail", ["error widget_blank"], "shows no text"),
    "veiled": ("fail", ["error widget_blank"], "shows no text"),
    "needs_eval": ("fail", ["error widget_console_error", "warning widget_uses_eval"], "EvalError"),
    "shows_eval": ("fail", ["error widget_csp_violation", "warning widget_uses_eval"], "needs eval"),
    "hides_eval": ("pass", ["warning widget_uses_eval"], "Rendered"),
    "tries_wasm": ("pass", ["warning widget_uses_eval"], "Rendered"),
    "tries_eval": ("pass", [], "Rendered"),
    "devices": ("pass", [], "Rendered"),
    "devices_undeclared": ("fail", ["error widget_console_error"], "Permissions policy violation"),
    "live": ("skip", [], "does not reach feed.invalid"),
    "flooding": ("fail", ["error widget_hangs"], "flooded its host"),
    "declared": ("skip", [], "does not reach cdn.invalid"),
}
AT_ODDS_WITH_THE_HOST = {
    "empty_greeting": ("fail", ["error widget_invalid_message"], "ui/initialize: params lacks appInfo"),
    "undefined_id": ("fail", ["error widget_invalid_message"], "message.id"),
    "misspelled": ("pass", ["warning widget_message_ignored"], "Rendered"),
    "no_farewell": ("pass", ["warning widget_teardown_failed"], "Rendered"),
    "late_farewell": ("fail", ["error widget_call_failed"], "After ui/resource-teardown"),
    "only_layout": ("fail", ["error widget_blank"], "shows no text"),
    "killing": ("fail", ["error widget_call_failed"], "stop_now got no answer"),
    "defaults": ("pass", [], "Rendered"),
    "compiling": ("skip", [], "could not use the lab's value of shader"),
    "crashing": ("fail", ["error widget_console_error"], "syntax error"),
    "refused": ("skip", [], "No such shader"),
    "fetching": ("skip", [], "The server needs the network"),
    "locked": ("skip", [], "resources/read was not served"),
    "polling": ("pass", [], "Rendered"),
    "shadowed": ("pass", [], "Rendered"),
    "cramped": ("pass", ["warning widget_overflow", "warning widget_unlabelled_control"], "1 control"),
}
OPERATED = {
    "late_error": ("fail", ["error widget_console_error"], 'button "Export": Uncaught TypeError'),
    "blanked": ("fail", ["error widget_blank"], 'button "Next"'),
    "hidden_tool": ("fail", ["error widget_call_failed"], "visibility leaves out apps"),
    "fields": ("fail", ["error widget_console_error"], "After setting the textbox \"Note\" to 'sample'"),
    "sold_out": ("fail", ["error widget_console_error"], "After setting the combobox \"Size\" to 'M'"),
    "menu": ("pass", [], "Operated 2 of 2"),
    "deleting": ("pass", [], "Operated 1 of 1"),
    "plain_message": ("fail", ["error widget_invalid_message"], "ui/message: params lacks role, content"),
    "copying": ("pass", [], "Operated 1 of 1"),
    "copying_undeclared": ("fail", ["error widget_console_error"] * 2, "ermissions policy"),
    "dictating": ("pass", [], "Operated 1 of 1"),
    "covered": ("skip", [], "no control that can be used"),
    "leaving": ("pass", [], "Operated 4 of 4"),
    "form": ("pass", [], "The server refused get_refusal: Sold out."),
    "modal": ("pass", [], "Operated 3 of 3"),
    "sound": ("pass", [], "Operated 1 of 1"),
}


async def run(work, command, kind, tools, sandbox=None, timeout=PATIENT, attempt=1, **access):
    cases = [Case(id=tool, suite="apps", kind="ui", execution={"type": kind, "tool": tool}) for tool in tools]
    target = stdio_target(command)
    target.startup.timeout_seconds = PATIENT
    request = RunWidgetCasesRequest(
        batch=CaseBatch(
            access=Access(target=target, sandbox=sandbox or SandboxConfig(), timeout=timeout, **access),
            cases=cases,
            attempt=attempt,
        )
    )
    return (await work.call(request, key=f"widgets-{attempt}")).results


async def run_ours(work, kind, names, **settings):
    return await run(work, server_command("widgets", *names), kind, [f"show_{name}" for name in names], **settings)


@pytest.mark.parametrize(
    ("kind", "expected"), [("app_render", RENDERED), ("app_render", AT_ODDS_WITH_THE_HOST), ("app_interact", OPERATED)]
)
async def test_each_fault_fails_its_own_case_and_no_other(work, kind, expected):
    rows = await run_ours(work, kind, expected)
    seen = {
        name: (row.status, kinds(row.findings), said if said in row.detail else row.detail)
        for row, (name, (_, _, said)) in zip(rows, expected.items(), strict=True)
    }
    assert seen == expected


@pytest.mark.parametrize(("kind", "moments"), [("app_render", ["before"]), ("app_interact", ["before", "after"])])
async def test_each_look_is_photographed(work, kind, moments):
    (row,) = await run_ours(work, kind, ["sound"])
    shots = row.screenshots
    assert [shot.label for shot in shots] == [
        f"{when}, {look}" for when in moments for look in ("light", "dark", "phone")
    ]
    assert len({await work.read_blob(shot.blob) for shot in shots}) == len(shots)


@pytest.mark.parametrize(
    ("kind", "name", "said"),
    [
        ("app_render", "endless", "did not respond"),
        ("app_interact", "endless_click", 'After a click on the button "Spin"'),
    ],
)
async def test_a_frozen_widget_fails_its_own_case_and_not_the_next(work, kind, name, said):
    frozen, following = await run_ours(work, kind, [name, "sound"], timeout=10)
    assert (frozen.status, kinds(frozen.findings), said in frozen.detail) == ("fail", ["error widget_hangs"], True)
    assert (following.status, following.findings) == ("pass", []), following.detail


async def test_the_users_own_arguments_are_not_replaced_when_they_are_refused(work):
    execution = {"type": "app_render", "tool": "show_refused", "arguments": {"shader": "mine"}}
    case = Case(id="mine", suite="apps", kind="ui", execution=execution)
    target = stdio_target(server_command("widgets", "refused"))
    request = RunWidgetCasesRequest(
        batch=CaseBatch(access=Access(target=target, sandbox=SandboxConfig(), timeout=PATIENT), cases=[case])
    )
    [row] = (await work.call(request, key="widgets")).results
    assert (row.status, row.detail) == ("fail", "show_refused gave no result to show: No such shader.")


async def test_a_case_whose_browser_is_lost_with_its_broker_runs_again(work, monkeypatch):
    attachments, attach, load = [], Attachment.__init__, WidgetView.load

    def remember(self, *arguments):
        attachments.append(self)
        attach(self, *arguments)

    async def lose_the_broker_once(view):
        monkeypatch.setattr(WidgetView, "load", load)
        for attachment in attachments:
            attachment.link.fail(InterruptedWorkError(routes.BROKER_GONE))
        await load(view)

    monkeypatch.setattr(Attachment, "__init__", remember)
    monkeypatch.setattr(WidgetView, "load", lose_the_broker_once)
    (row,) = await run_ours(work, "app_render", ["sound"])
    assert (row.status, len(attachments)) == ("pass", 4)


async def test_a_silence_while_the_broker_stood_still_is_not_the_widgets(work, monkeypatch):
    async def stood_still(self, seconds):
        raise HarnessError("The sandbox broker stood still.")

    monkeypatch.setattr(Attachment, "_confirm_timeout", stood_still)
    with pytest.raises(HarnessError, match="stood still"):
        await run_ours(work, "app_render", ["no_handshake"], timeout=5)


@pytest.mark.parametrize(
    ("kind", "names"), [("app_render", ["eager"]), ("app_interact", ["deleting", "stateful", "partly"])]
)
async def test_on_a_live_target_a_withheld_call_is_a_skip_that_names_the_flag(work, tmp_path, kind, names):
    command = ["env", f"CALL_LOG={tmp_path / 'calls'}", *server_command("widgets", *names)]
    tools = [f"show_{name}" for name in names]
    for row in await run(work, command, kind, tools, LIVE):
        assert (row.status, row.skip_reason, row.findings) == ("skip", "needs_approval", []), row.detail
        assert "--approve-destructive or --allow-tool delete_all" in row.detail
    assert set((tmp_path / "calls").read_text().split()) == set(tools)


async def test_an_approved_call_reaches_a_live_server_if_a_fixture_names_what_it_deletes(work):
    approved = {"sandbox": LIVE, "approvals": Approvals(tools=["delete_*"])}
    (row,) = await run_ours(work, "app_interact", ["deleting"], **approved)
    assert (row.status, row.skip_reason, "what this run did not make" in row.detail) == ("skip", "needs_fixture", True)
    fixtures = [Fixture(tool="delete_all")]
    (row,) = await run_ours(work, "app_interact", ["deleting"], fixtures=fixtures, attempt=2, **approved)
    assert (row.status, row.interactions[0].detail) == ("pass", "delete_all: completed")
    assert (row.calls[-1].tool, row.calls[-1].arguments, '"content"' in row.calls[-1].result) == (
        "delete_all",
        "{}",
        True,
    )


async def test_a_server_with_allowed_hosts_is_live_and_its_widget_is_not_opened_unasked(work):
    command = ["env", "UNANNOTATED=1", *server_command("widgets", "script_error")]
    (row,) = await run(work, command, "app_render", ["show_script_error"], SandboxConfig(allowed_hosts=["a.invalid"]))
    assert (row.status, row.skip_reason, row.calls, row.findings) == ("skip", "needs_approval", [], [])
    assert "--allow-tool show_script_error" in row.detail


@pytest.mark.parametrize(
    ("sandbox", "status"), [({}, "skip"), ({"backend": "local"}, "skip"), ({"network": "enabled"}, "pass")]
)
async def test_a_declared_origin_is_reached_only_if_the_spec_allows_it(work, tmp_path, sandbox, status):
    (tmp_path / "chart.js").write_text("function drawChart() {}")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as cdn:
        threading.Thread(target=cdn.serve_forever, daemon=True).start()
        command = ["env", f"CDN=http://127.0.0.1:{cdn.server_port}", *server_command("widgets", "declared")]
        (row,) = await run(work, command, "app_render", ["show_declared"], SandboxConfig(**sandbox))
        cdn.shutdown()
    assert row.status == status, row.detail


async def test_without_playwright_cases_are_skips_that_say_what_to_install(work, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    (row,) = await run_ours(work, "app_interact", ["sound"])
    assert (row.status, "pip install playwright" in row.detail) == ("skip", True)


async def test_without_a_browser_cases_are_skips_that_say_what_to_install(work, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_BROWSER", "no-such-browser")
    rows = await run_ours(work, "app_render", ["sound", "dangling"])
    assert [(row.status, row.skip_reason) for row in rows] == [("skip", "unavailable"), ("fail", None)]
    assert "no-such-browser, which is not installed" in rows[0].detail


@pytest.mark.parametrize(
    ("program", "tool", "controls"),
    [
        ("mcp-server-basic-react", "get-time", 7),
        ("mcp-budget-allocator-server", "get-budget-data", 7),
        ("mcp-system-monitor-server", "get-system-info", 1),
    ],
)
async def test_official_examples_pass(work, program, tool, controls):
    (row,) = await run(work, [npm_bin(program), "--stdio"], "app_interact", [tool])
    assert row.status == "pass", row.detail
    assert sum(interaction.ok for interaction in row.interactions) >= controls
    assert not [each.action for each in row.interactions if each.action.startswith(("click the text", "click the sl"))]


async def test_the_official_example_that_needs_eval_fails(work):
    (row,) = await run(work, [npm_bin("mcp-threejs-server"), "--stdio"], "app_render", ["show_threejs_scene"])
    assert (row.status, kinds(row.findings)) == ("fail", ["error widget_csp_violation", "warning widget_uses_eval"])
