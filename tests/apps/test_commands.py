"""`apps-probe` and `apps-render`, and widgets in `discover` and `check`."""

import json
import struct

import pytest

from support.conversations import write
from support.programs import ROOT, npm_bin
from support.targets import server_command

EXAMPLE = ROOT / "docs/examples/apps"
PNG_IN_BASE64 = "iVBORw0KGgo"


def target_file(folder, command, **more):
    return write(
        folder / "target.json", {"mcpServers": {"sample": {"command": command[0], "args": command[1:], **more}}}
    )


def render(cli, target, *intents, flags=(), **options):
    words = [word for intent in intents for word in ("--intent", json.dumps(intent))]
    done = cli("apps-render", "--target", target, "--json", *words, *flags, **options)
    return done.returncode, json.loads(done.stdout or json.dumps(done.stderr))


def test_an_intent_that_cannot_be_carried_out_fails_and_lists_the_controls(any_cli, tmp_path):
    target = target_file(tmp_path, [npm_bin("mcp-server-basic-vanillajs"), "--stdio"])
    intents = [{"type": "choose", "target": label} for label in ("Get Server Time", "Open Link")]
    code, report = render(any_cli, target, *intents, {"type": "submit"})
    events, bridge = report["interaction_transcript"]["events"], report["host_bridge_transcript"]
    assert (code, [event["ok"] for event in events]) == (1, [True, True, False])
    assert 'button "Send Message"' in events[2]["error"]
    assert [each["name"] for each in report["assertions"] if not each["passed"]] == ["intents_carried_out"]
    assert bridge["tool_calls"][0]["result"]["structuredContent"]["time"] in report["final_app_state"]["body_text"]
    assert [entry["method"] for entry in bridge["recorded"]] == ["ui/open-link"]
    paths = report["render_artifacts"]["screenshots"].values()
    widths = [struct.unpack(">I", (tmp_path / report["run_dir"] / path).read_bytes()[16:20])[0] for path in paths]
    assert widths == [760, 760, 360] * 2


def test_every_type_of_intent(cli, tmp_path):
    code, report = render(
        cli,
        target_file(tmp_path, server_command("widgets", "quiz")),
        {"type": "reorder", "value": ["One", "Two"]},
        {"type": "rate", "target": "Stars", "value": 4},
        {"type": "type", "target": "#note", "value": "<b>é</b>"},
        {"type": "mark", "value": "I knew it"},
        {"type": "reveal"},
        {"type": "submit"},
        {"type": "choose", "target": "Skip"},
        {"type": "submit"},
    )
    assert report["final_app_state"]["body_text"].endswith("took=One took=Two stars=4 <b>é</b> known answer checked")
    disabled, unreached = report["interaction_transcript"]["events"][-2:]
    assert (code, "is disabled" in disabled["error"], unreached["error"]) == (1, True, "An earlier intent failed.")


def test_a_disabled_option_cannot_be_chosen(cli, tmp_path):
    target = target_file(tmp_path, server_command("widgets", "sold_out"))
    code, report = render(cli, target, {"type": "choose", "value": "L"})
    (event,) = report["interaction_transcript"]["events"]
    assert (code, "The option 'L' of the combobox \"Size\" is disabled." in event["error"]) == (1, True)


@pytest.mark.parametrize(
    ("target", "fitting", "unfit", "said"),
    [("Stars", 5, 9, "take '9' as '5'"), ("PIN", "1234", "12345", "as '1234'"), ("Size", "S", "", "no option ''")],
)
def test_a_value_that_a_field_cannot_take_fails_its_intent(cli, tmp_path, target, fitting, unfit, said):
    intents = [{"type": "type", "target": target, "value": value} for value in (fitting, unfit)]
    code, report = render(cli, target_file(tmp_path, server_command("widgets", "bounded")), *intents)
    taken, refused = report["interaction_transcript"]["events"]
    assert (code, taken["ok"], said in refused.get("error", "")) == (1, True, True), refused


def test_what_the_host_tells_a_widget(cli, tmp_path):
    target = target_file(tmp_path, server_command("widgets", "telling"), env={"SHOWN_TOKEN": "${TOKEN}"})
    flags = ["--arguments", f"@{write(tmp_path / 'arguments.json', {'day': 3})}"]
    code, report = render(cli, target, {"type": "choose", "value": "Read"}, flags=flags, env={"TOKEN": "s3cr3t-t0ken"})
    text = report["final_app_state"]["body_text"]
    told = [
        "walled",
        'tool-input{"arguments":{"day":3}}',
        '"text":"${TOKEN}"',
        '{"theme":"dark"}',
        '"width":360',
        "the note",
    ]
    assert code == 0
    assert sorted(told, key=text.index) == told


def test_no_call_gives_only_the_input(cli, tmp_path):
    code, report = render(cli, target_file(tmp_path, server_command("widgets", "telling")), flags=["--no-call"])
    methods = [message["method"] for message in report["host_bridge_transcript"]["messages"]]
    assert (code, "ui/notifications/tool-input" in methods, "ui/notifications/tool-result" in methods) == (
        0,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("flags", "approved"),
    [([], True), (["--sandbox", "local"], False), (["--sandbox", "local", "--approve-mutations"], True)],
)
def test_on_a_live_target_the_example_books_a_seat_only_with_approval(cli, tmp_path, flags, approved):
    code, report = render(
        cli,
        "target.json",
        {"type": "choose", "target": "A1"},
        {"type": "type", "target": "Name", "value": "Ada"},
        {"type": "choose", "value": "Popcorn"},
        {"type": "submit"},
        flags=["--output-dir", tmp_path, *flags],
        cwd=EXAMPLE,
    )
    is_booked = "Seat A1 is booked for Ada. Snack: Popcorn." in report["final_app_state"]["body_text"]
    assert (code, is_booked, report["findings"]) == (0 if approved else 1, approved, [])
    assert all(each["passed"] for each in report["assertions"])
    assert report.get("skip_reason") == (None if approved else "needs_approval")
    assert ("--approve-mutations" in (report["render_artifacts"]["error"] or "")) != approved


def test_naming_a_tool_does_not_approve_its_call(cli, tmp_path):
    env = {"UNANNOTATED": "1", "CALL_LOG": str(tmp_path / "calls")}
    target = target_file(tmp_path, server_command("widgets", "sound"), env=env)
    done = cli("apps-render", "--target", target, "--tool", "show_sound", "--sandbox", "local")
    assert (done.returncode, "--allow-tool show_sound" in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "calls").exists()


def test_a_widget_with_no_control_is_opened_by_the_models_tool_and_passes(cli, tmp_path):
    code, report = render(cli, target_file(tmp_path, server_command("widgets", "defaults")))
    assert (code, report["tool"], report["final_app_state"]["body_text"]) == (0, "show_defaults", "C D E")


def test_a_page_that_the_server_rightly_withholds_is_no_finding(cli, tmp_path):
    target = target_file(tmp_path, server_command("widgets", "locked"))
    (widget,) = json.loads(cli("apps-probe", "--target", target, "--json").stdout)["ui_resources"]
    assert (widget["diagnostics"], "-32042" in widget["resource"]["fetch_error"]) == ([], True)
    code, said = render(cli, target)
    assert (code, "resources/read was not served" in said) == (2, True)


def test_probe_reports_what_hosts_cannot_read(cli, tmp_path):
    done = cli("apps-probe", "--target", target_file(tmp_path, server_command("widgets", "misdeclared")), "--json")
    (widget,) = json.loads(done.stdout)["ui_resources"]
    assert [each["kind"] for each in widget["diagnostics"]] == ["resource_not_mcp_app", "invalid_ui_meta"]
    assert "connectDomains, permissions.clipboard-write, permissions.camera" in widget["diagnostics"][1]["message"]


def test_probe_reports_and_render_fails_on_a_widget_that_cannot_be_read(cli, tmp_path):
    target = target_file(tmp_path, server_command("widgets", "dangling", "empty", "declared"))
    done = cli("apps-probe", "--target", target, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["summary"]) == (
        0,
        {"ui_tools": 3, "renderable_resources": 1, "diagnostic_findings": 2},
    )
    found = [[each["kind"] for each in widget["diagnostics"]] for widget in report["ui_resources"]]
    assert found == [["resource_unfetchable"], ["resource_empty"], []]
    assert report["ui_resources"][2]["resource"]["csp"] == {
        "connectDomains": [],
        "resourceDomains": ["https://cdn.invalid"],
    }
    code, report = render(cli, target)
    assert (code, report["render_artifacts"]["status"]) == (1, "failed")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--tool", "show_nothing"], "These have one: show_sound"),
        (["--intent", '{"type": "chose"}'], "choose"),
        (["--intent", '{"type": "reorder", "value": "a"}'], "list of labels"),
        (["--intent", '{"type": "reorder", "value": ["a", ""]}'], "cannot be blank"),
        (["--intent", '{"type": "choose", "target": " "}'], "cannot be blank"),
        (["--arguments", "[1]"], "one JSON object"),
    ],
)
def test_bad_usage(cli, tmp_path, flags, said):
    done = cli("apps-render", "--target", target_file(tmp_path, server_command("widgets", "sound")), *flags)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_a_broken_widget_fails_the_gate_and_is_in_the_dashboard(cli, tmp_path):
    done = cli("check", "--output-dir", tmp_path, "--", *server_command("widgets", "late_error", "dangling"))
    assert done.returncode == 1, done.stderr
    gates = {gate["gate"]: gate for gate in json.loads(next(tmp_path.rglob("readiness.json")).read_text())["gates"]}
    assert gates["no_ui_console_errors"]["status"] == "fail"
    contract = json.loads(next(tmp_path.rglob("contract.json")).read_text())
    dangling = [each["in"] for each in contract["findings"] if each["kind"] == "dangling_ui_resource"]
    assert dangling == ["tool:show_dangling"]
    folder = next(tmp_path.rglob("results.json")).parent
    assert cli("dashboard", folder).returncode == 0
    assert (folder / "dashboard.html").read_text().count(PNG_IN_BASE64) >= 6
