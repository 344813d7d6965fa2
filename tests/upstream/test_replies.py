"""Successful replies from an OpenAPI file, from stubs and from a recording, in checks, steps and conversations."""

import asyncio
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ghostlab_mcp.upstream.redaction import Redactor
from support.gateway import gateway
from support.ports import free_port
from support.targets import server_command

ITEM = {"type": "object", "required": ["title"], "properties": {"title": {"type": "string", "maxLength": 40}}}
REPLY = {"description": "", "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Item"}}}}
ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
OPENAPI = {
    "openapi": "3.0.3",
    "servers": [{"url": "https://api.shop.example"}],
    "paths": {
        "/items": {"post": {"requestBody": REPLY, "responses": {"201": REPLY}}},
        "/items/{id}": {"get": {"parameters": [ID], "responses": {"200": REPLY}}},
    },
    "components": {"schemas": {"Item": ITEM}},
}
SESSION = "s9Kd2Lq8Zx7Vb3Nm5Tr"


def write(path, data):
    path.write_text(json.dumps(data))
    return path


@pytest.fixture
def api():
    class Shop(BaseHTTPRequestHandler):
        def do_GET(self):
            server.methods.append(self.command)
            self.send_response(200)
            self.send_header("Set-Cookie", f"session={SESSION}")
            self.end_headers()
            seen = self.headers["Authorization"]
            self.wfile.write(json.dumps({"title": "Kettle", "seen": len(seen), "access_token": SESSION}).encode())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", free_port()), Shop) as server:
        server.methods = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_an_openapi_file_answers_and_only_a_request_of_the_wrong_shape_is_blamed(check, tmp_path):
    run = check("get_item add_item add_misnamed", "--upstream-openapi", write(tmp_path / "api.json", OPENAPI))
    assert run.accusations == {("upstream_request_invalid", "add_misnamed")}
    assert "'title' is a required property" in run.output
    assert run.readiness["tools"]["worked"] == ["get_item", "add_item"]


@pytest.mark.parametrize("is_allowed", [True, False])
async def test_a_shared_lab_records_only_what_its_operator_allows(cli, api, tmp_path, is_allowed):
    url, har = f"http://127.0.0.1:{api.server_port}", tmp_path / "shop.har"
    shutil.copy(server_command("wrapper")[-1], tmp_path / "wrapper.py")
    connection = {"command": "python3", "args": ["workspace/wrapper.py", "only=get_item"], "env": {"SHOP_URL": url}}
    spec = {"id": "shop", "target": {"transport": "stdio", "connection": connection}}
    write(tmp_path / "lab.json", spec | {"sandbox": {"uploads": [{"source": "wrapper.py"}]}})
    async with gateway(shared=True, allowed_urls=[url] * is_allowed) as lab:
        flags = ["--spec", "lab.json", "--gateway", lab.address, "--record", har, "--case", "smoke-call-get-item"]
        done = await asyncio.to_thread(cli, "check", *flags, env={"GHOSTLAB_TOKEN": "writer"})
    assert (bool(api.methods), har.exists()) == (is_allowed, is_allowed), done.stdout + done.stderr
    assert "Kettle" in har.read_text() if is_allowed else "may not connect" in done.stdout + done.stderr


def test_a_recording_holds_no_secret_and_replays_with_another_key(check, api, tmp_path):
    url, har = ("--env", f"SHOP_URL=http://127.0.0.1:{api.server_port}"), tmp_path / "shop.har"
    recorded = check("get_item tells_the_key add_item", *url, "--record", har, "--suite", "smoke")
    assert set(api.methods) == {"GET"}
    assert recorded.rows["smoke-call-add-item"]["skip_reason"] == "needs_approval"
    assert "Kettle" in har.read_text() and check.key not in har.read_text() and SESSION not in har.read_text()
    api.methods.clear()
    flags = [*url, "--upstream-recording", har, "--case", "smoke-call-get-item", "--case", "smoke-call-add-item"]
    run = check("get_item tells_the_key add_item", *flags, "--case", "smoke-call-tells-the-key", key="dummy-key-0001")
    assert api.methods == []
    calls = [run.rows[f"smoke-call-{name}"]["calls"][0] for name in ("get-item", "tells-the-key", "add-item")]
    assert ["Kettle" in call["result"] and not call["failed"] for call in calls] == [True, True, False]
    assert "It is not in the recording." in run.rows["smoke-call-add-item"]["detail"]


@pytest.mark.parametrize(
    "body",
    [
        'data: {"title": "Kettle", "access_token": "%s"}\n\n',
        '{"title": "Kettle"}\n{"password": "%s"}',
        "<Item><Title>Kettle</Title><SessionToken>%s</SessionToken></Item>",
        '<item title="Kettle" api_key="%s"/>',
        "title=Kettle&token=%s",
    ],
)
def test_a_credential_is_taken_out_of_any_kind_of_body(body):
    assert Redactor(str).text(body % SESSION) == body % "REDACTED"


@pytest.fixture
def spec(tmp_path):
    program, *args = server_command("wrapper", "only=get_item,add_item,list_items_or_none,get_unescaped")
    stubs = [{"method": "GET", "url": "/items/*", "replies": [{"json": {"title": "Old"}}, {"json": {"title": "New"}}]}]
    target = {"transport": "stdio", "connection": {"command": str(program), "args": list(map(str, args))}}
    return write(
        tmp_path / "ghostlab.yaml", {"id": "shop", "target": target, "sandbox": {"upstream": {"stubs": stubs}}}
    )


def test_steps_set_stubs_and_assert_what_was_sent(cli, spec, tmp_path):
    get, add = {"tool": "get_item", "arguments": {"item_id": "7"}}, {"tool": "add_item", "arguments": {"title": "Pan"}}
    stubbed = add | {"upstream": [{"url": "https://api.shop.example/items", "reply": {"json": {"id": 1}}}]}
    sequences = {
        "in-order": [get | {"assert": [{"contains": title}]} for title in ("Old", "New", "New")],
        "sent": [stubbed | {"sent": [{"method": "post", "url": "/items", "body": {"title": "Pan"}, "count": 1}]}],
        "not-sent": [stubbed | {"sent": [{"url": "/items", "body": {"title": "Pot"}}]}],
        "miss": [stubbed, add | {"expect": "refusal"}],
    }
    cases = [
        {"id": name, "suite": "regression", "kind": "protocol", "execution": {"type": "sequence", "steps": steps}}
        for name, steps in sequences.items()
    ]
    write(tmp_path / "test-plan.yaml", {"cases": cases})
    rows = json.loads(cli("test", "--json").stdout)["results"]
    ends = {row["case"]: (row["status"], row.get("skip_reason")) for row in rows}
    assert ends == {
        "in-order": ("pass", None),
        "sent": ("pass", None),
        "not-sent": ("fail", None),
        "miss": ("skip", "unavailable"),
    }


def test_findings_are_pinned_with_their_stubs(cli, spec, tmp_path):
    cli("check", "--case", "smoke-call-list-items-or-none", "--case", "security-get-unescaped-injection")
    pinned = cli("pin", *tmp_path.glob(".ghostlab/check/*"))
    assert pinned.returncode == 0, pinned.stderr
    rows = json.loads(cli("test", "--suite", "regression", "--json").stdout)["results"]
    assert sorted(row["findings"][0]["kind"] for row in rows) == ["assertion_failed", "upstream_error_hidden"]


@pytest.mark.parametrize(
    ("title", "is_stubbed", "word"), [("Pan", True, "PASS"), ("Pot", True, "FAIL"), ("Pot", False, "SKIP")]
)
def test_a_conversation_uses_the_stand_in(cli, spec, tmp_path, title, is_stubbed, word):
    scenario = {"id": "add", "title": "Add", "persona": "", "goal": "", "max_turns": 1, "opening_message": "Add a pan."}
    scenario["upstream"] = [{"method": "POST", "url": "/items", "reply": {"json": {"id": 1}}}] * is_stubbed
    scenario["expected_outcome"] = {"sent": [{"method": "POST", "url": "/items", "body": {"title": "Pan"}}]}
    calls = [{"tool": "get_item", "arguments": {"item_id": "7"}}, {"tool": "add_item", "arguments": {"title": title}}]
    agent = write(tmp_path / "agent.json", {"kind": "script", "turns": [{"calls": calls, "reply": "Done."}]})
    done = cli(
        "run", "--job", spec, "--scenario", write(tmp_path / "add.json", scenario), "--aut-runner", agent, "--strict"
    )
    assert word in (done.stdout + done.stderr).upper() and (done.returncode == 0) == (word == "PASS"), done.stderr


@pytest.mark.parametrize(
    ("flags", "content", "error"),
    [
        (["--upstream-openapi"], {"swagger": "2.0"}, "Convert it from Swagger 2"),
        (["--upstream-openapi"], OPENAPI | {"components": {"$ref": "other.json"}}, "refers to other.json"),
        (["--upstream-stubs"], {"stubs": [{"url": "/items"}]}, "a stub needs `reply`"),
        (["--upstream-recording"], {"log": {"entries": []}}, "holds no request"),
        (["--network", "--upstream-stubs"], {"stubs": []}, "in a sandbox with no network"),
    ],
)
def test_what_cannot_be_played_is_refused(cli, tmp_path, flags, content, error):
    done = cli("check", *flags, write(tmp_path / "given.json", content), "--", "true")
    assert done.returncode == 2 and error in done.stderr
