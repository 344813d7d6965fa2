"""Progress, tasks and forms: a call is seen through to its end, and judged on the way."""

import asyncio

import pytest

from ghostlab_discovery.forms import FormFiller
from ghostlab_discovery.values.known import KnownValues
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_mcp.exchange import Exchange, Failure
from ghostlab_mcp.proxy.older_agents import tool_for_a_handshake
from ghostlab_mcp.revisions import STATELESS_ENVELOPE
from ghostlab_mcp.rounds import Rounds
from support.checks import check
from support.programs import npm_bin
from support.targets import kinds, listening, probing, remote_target, server_command, stdio_target

HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"
TIMES = {"createdAt": "2026-08-01T10:00:00Z", "lastUpdatedAt": "2026-08-01T10:00:00Z"}
DONE = {"content": [{"type": "text", "text": "Printed"}]}
FAILED = {"content": [{"type": "text", "text": "There is no such issue of the paper."}], "isError": True}
TOOL = {
    "name": "get_headline",
    "description": "Gives the headline of today's paper.",
    "inputSchema": {"type": "object", "properties": {}},
}
SMOKE = "smoke-call-get-headline"
BOX, NUMBER, YES_OR_NO = {"type": "boolean"}, {"type": "integer"}, {"enum": ["No", "Yes"], "default": "No"}


def kiosk(*rules, revision=STATELESS):
    return stdio_target(server_command("kiosk", rules=rules), revision)


def call(**rule):
    return {"method": "tools/call", "name": "get_headline", **rule}


def result(value, kind="complete"):
    return {"result": {"resultType": kind} | value}


def task(status, **more):
    return {"taskId": "t 1", "status": status, "ttl": None, "ttlMs": None, "pollIntervalMs": 1} | TIMES | more


def polled(*states):
    """The last state stays."""
    return [{"method": "tasks/get", "after": turn, "reply": state} for turn, state in enumerate(states)][::-1]


def question(**properties):
    form = {
        "message": "Which?",
        "requestedSchema": {"type": "object", "properties": properties, "required": [*properties]},
    }
    return {"method": "elicitation/create", "params": form}


def asks(**properties):
    return call(action=None, reply=result({"inputRequests": {"it": question(**properties)}}, "input_required"))


def progress(value, token="$TOKEN"):
    return {"method": "notifications/progress", "params": {"progressToken": token, "progress": value}}


async def called(work, target, timeout=60, **options):
    async with probing(work, target) as probe:
        await probe.list_tools()
        exchange = await probe.call_tool("get_headline", {}, timeout=timeout, **options)
        await probe.request(probe.ping_method)
        return exchange, probe.take_findings()


STARTS = call(reply=result(task("working"), "task"))


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"send": [progress(0), progress(0.5), progress(2)]}, None),
        ({"send": [progress(1), progress(1)]}, "from 1 to 1"),
        ({"send": [progress("half")]}, "must be a number"),
        ({"send": [progress(1, "$ID")]}, "which no request had"),
        ({"send": [progress(1, [])]}, "which no request had"),
        ({"reply": {"result": DONE}, "then": [progress(1)]}, "after the reply"),
    ],
)
async def test_progress(work, rule, said):
    exchange, findings = await called(work, kiosk(call(**rule), revision=HANDSHAKE))

    assert exchange.succeeded
    assert [(each.kind, said in each.message) for each in findings] == (
        [("progress_misreported", True)] if said else []
    )


async def test_a_stateless_task_is_followed_over_http_through_its_question(work):
    waiting = result(task("input_required", inputRequests={"it": question()}))
    states = polled(result(task("working")), waiting, waiting, result(task("completed", result=DONE)))
    asked = []

    async def user(form):
        asked.append(form["message"])
        return {"action": "accept", "content": {}}

    with listening(server_command("kiosk", "--http", rules=[STARTS, *states])) as origin:
        exchange, findings = await called(work, remote_target(f"{origin}/mcp", revision=STATELESS), ask_user=user)

    assert (exchange.method, exchange.text, asked, findings) == ("tools/call", "Printed", ["Which?"], [])


@pytest.mark.parametrize(
    ("state", "text", "expected"),
    [
        (result(task("completed", result=FAILED)), "no such issue", []),
        (result(task("failed", error={"code": -32603, "message": "Out of ink"})), "Out of ink", []),
        (result(task("cancelled")), "cancelled its task", []),
        (result(task("completed", result={"content": "Printed"})), "", ["error malformed_result"]),
        (result(task("completed")), "no status with its result", ["error task_lost"]),
        (result(task("done")), "no status with its result", ["error malformed_result", "error task_lost"]),
        ({"error": {"code": -32602, "message": "Unknown task"}}, "Unknown task", ["error task_lost"]),
    ],
)
async def test_how_a_task_ends(work, state, text, expected):
    exchange, findings = await called(work, kiosk(STARTS, *polled(state)))

    assert (text in exchange.text, kinds(findings)) == (True, expected)


async def test_a_task_that_takes_long_is_no_hang(work):
    exchange, findings = await called(work, kiosk(STARTS, *polled(result(task("working")))), timeout=2)

    assert (exchange.why_not_served, findings) == ("Its task had not finished after 2 s.", [])
    assert "--timeout" in exchange.advice


@pytest.mark.parametrize(
    ("poll", "is_cancelled"),
    [
        ({"response": result(task("completed", result=DONE))}, False),
        ({"response": result(task("working"))}, True),
        ({"response": {"error": {"code": -32603, "message": "Busy"}}}, True),
        ({"failure": Failure("http_error", "Too many requests", status=429)}, True),
        (None, True),
    ],
)
async def test_no_task_is_left_running(poll, is_cancelled):
    """With no `poll`, the run is interrupted."""
    methods = []

    async def send(method, params, timeout):
        methods.append(method)
        if method == "tasks/get" and poll is None:
            raise asyncio.CancelledError
        return Exchange({"method": method}, **poll if method == "tasks/get" else {"response": STARTS["reply"]})

    running = Rounds(send, lambda finding: None, STATELESS, 0.01, None).run("tools/call", {})
    await asyncio.gather(running, return_exceptions=True)

    assert (methods[1], methods[-1] == "tasks/cancel") == ("tasks/get", is_cancelled)


async def test_a_task_that_a_test_of_validation_starts_is_cancelled(work):
    """The server shows that it got the cancellation by a log line that nobody asked for."""
    heard = {"method": "tasks/cancel", "send": [{"method": "notifications/message"}]}
    async with probing(work, kiosk(STARTS, heard)) as probe:
        await probe.request_as_it_is("tools/call", {"name": "get_headline", "_meta": STATELESS_ENVELOPE}, 60)

        assert kinds(probe.take_findings()) == ["warning unasked_message"]


async def test_a_tool_that_runs_only_as_a_task_works(work):
    capabilities = {"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}}
    rules = [
        {"method": "initialize", "add": {"capabilities": capabilities}},
        {"method": "tools/list", "add": {"tools": [TOOL | {"execution": {"taskSupport": "required"}}]}},
        call(task=True, reply={"result": {"task": task("working")}}, then=[progress(1)]),
        call(reply={"error": {"code": -32601, "message": "It runs only as a task."}}),
        *polled({"result": task("working", pollInterval=1)}, {"result": task("completed")}),
        {"method": "tasks/result", "reply": {"result": DONE}},
    ]
    checked = await check(work, kiosk(*rules, revision=HANDSHAKE), only=SMOKE)

    assert (checked.rows[SMOKE].status, checked.rows[SMOKE].calls[0].result) == ("pass", "Printed")
    assert checked.accusations == set()


async def test_a_task_of_the_typescript_sdk_that_asks_on_its_way(work):
    async def user(form):
        return {"action": "accept", "content": {"interpretation": "historical"}}

    async with probing(work, stdio_target([npm_bin("mcp-server-everything")])) as probe:
        await probe.list_tools()
        exchange = await probe.call_tool(
            "simulate-research-query", {"topic": "Tides", "ambiguous": True}, ask_user=user
        )

        assert ("Tides (historical)" in exchange.text, probe.take_findings()) == (True, [])


def test_an_agent_is_not_told_to_start_a_task_itself():
    assert tool_for_a_handshake(TOOL | {"execution": {"taskSupport": "required"}}, HANDSHAKE) == TOOL


@pytest.mark.parametrize(
    ("approvals", "backend", "outcome"),
    [
        ({}, "auto", ("pass", None)),
        ({"tools": ["get_headline"]}, "local", ("pass", None)),
        ({"tools": ["*"], "destructive": True}, "local", ("skip", "needs_approval")),
    ],
)
async def test_on_a_live_target_only_a_named_tool_is_confirmed(work, approvals, backend, outcome):
    """A declined call succeeds here too, and that is no work."""
    target = kiosk({"method": "tools/list", "add": {"tools": [TOOL]}}, asks(confirm=BOX))
    access = {"sandbox": SandboxConfig(backend=backend), "approvals": Approvals(**approvals)}
    row = (await check(work, target, only=SMOKE, **access)).rows[SMOKE]

    assert (row.status, row.skip_reason) == outcome
    assert ("give --allow-tool get_headline" in row.model_dump_json()) == (row.status == "skip")


@pytest.mark.parametrize(
    ("properties", "only_reads", "may_confirm", "content"),
    [
        ({"copies": NUMBER, "glossy": BOX}, True, False, {"copies": 1, "glossy": False}),
        ({"copies": NUMBER, "confirm": BOX}, True, False, None),
        ({"glossy": BOX}, True, True, None),
        ({"pay": YES_OR_NO}, True, False, None),
        ({"confirmation": {"const": "PRINT"}}, True, False, None),
        ({"password": {"type": "string"}}, True, True, None),
        ({}, True, None, None),
        ({}, False, False, None),
        ({}, False, True, {}),
        ({"print": BOX}, False, True, {"print": True}),
        ({"sure": YES_OR_NO}, False, True, {"sure": "Yes"}),
        ({"confirm": BOX, "shred_the_original": BOX}, False, True, None),
        ({"shred_the_original": YES_OR_NO}, False, True, None),
        ({"paper": {"enum": ["of Ana", "of Ben"]}}, False, True, None),
    ],
)
async def test_what_a_form_gets_on_a_live_target(properties, only_reads, may_confirm, content):
    user = FormFiller("print_paper", KnownValues(), is_sealed=False, only_reads=only_reads, may_confirm=may_confirm)
    answer = await user.answer(question(**properties)["params"])

    assert (answer and answer["content"], user.declined is None) == (content, content is not None)


@pytest.mark.parametrize(
    ("text", "status", "expected"),
    [
        ("No such issue.", "skip", set()),
        ("TypeError: 'NoneType' object is not subscriptable", "fail", {"internal_error"}),
    ],
)
async def test_a_made_up_answer_may_be_refused_and_excuses_no_exception(work, text, status, expected):
    refusal = call(reply=result({"content": [{"type": "text", "text": text}], "isError": True}))
    checked = await check(work, kiosk(asks(issue={"type": "string"}), refusal), only=SMOKE)

    assert (checked.rows[SMOKE].status, {kind for kind, _ in checked.accusations}) == (status, expected)


async def test_what_a_tool_that_asks_owes_its_client(work):
    rules = [asks(apiKey={"type": "string"}), call(action="decline", exit=True)]
    checked = await check(work, kiosk(*rules), only="conformance")

    expected = ("decline_mishandled", "form_asks_for_secret", "undeclared_capability_used")
    assert checked.accusations == {(kind, "tool:get_headline") for kind in expected}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (call(send=[{"id": "own"} | question()]), "error unasked_message"),
        (
            call(
                action=None,
                reply=result(
                    {"inputRequests": {"it": {"method": "elicitation/create", "params": {}}}}, "input_required"
                ),
            ),
            "error malformed_result",
        ),
        (
            call(
                action=None,
                reply=result(
                    {
                        "inputRequests": {
                            "it": {
                                "method": "elicitation/create",
                                "params": {"mode": "url", "url": "https://kiosk.invalid", "message": "Log in"},
                            }
                        }
                    },
                    "input_required",
                ),
            ),
            "warning undeclared_capability_used",
        ),
    ],
)
async def test_how_a_stateless_server_may_ask(work, rule, expected):
    assert kinds((await called(work, kiosk(rule)))[1]) == [expected]


@pytest.mark.parametrize(
    ("properties", "content", "has_guessed"),
    [
        ({}, {}, False),
        ({"sure": {"type": "boolean", "default": False}}, {"sure": True}, False),
        ({"size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}]}}, {"size": "s"}, False),
        ({"sure": YES_OR_NO}, {"sure": "Yes"}, False),
        ({"copies": {"type": "integer", "minimum": 3}}, {"copies": 3}, True),
        ({"copies": {"type": "integer", "minimum": 3, "maximum": 2}}, None, False),
    ],
)
async def test_the_values_of_a_form_fit_its_schema(properties, content, has_guessed):
    user = FormFiller("print", KnownValues(), is_sealed=True)
    answer = await user.answer(question(**properties)["params"])

    assert (answer and answer["content"], user.has_guessed) == (content, has_guessed)
