import json
import os

from ghostlab_models.scripted import ModelReply
from support.jobs import write_json


def checks(ended):
    return {check["subject"]: check for check in json.loads(ended.out)["checks"]}


def test_a_machine_with_a_sandbox_and_no_model_is_healthy(ghostlab):
    ended = ghostlab("doctor", "--json")
    assert (ended.code, checks(ended)["model"]["status"]) == (0, "absent")
    assert "bubblewrap (private files, no network" in checks(ended)["sandbox"]["detail"]


def test_a_sandbox_that_cannot_start_fails_with_its_fix(ghostlab):
    os.environ["PATH"] = "/nonexistent"
    ended = ghostlab("doctor", "--sandbox", "bubblewrap")
    assert (ended.code, "[!!] sandbox" in ended.out, "Fix:" in ended.out) == (1, True, True)


def test_only_a_probe_finds_a_dead_key(ghostlab, model):
    flags = ["--model", "openai:scripted", "--json"]
    assert "answered" in checks(ghostlab("doctor", "--probe", *flags))["openai (selected)"]["detail"]

    model.script = lambda request: ModelReply(status=401)
    unprobed, probed = ghostlab("doctor", *flags), ghostlab("doctor", "--probe", *flags)

    assert (unprobed.code, "not verified" in checks(unprobed)["openai (selected)"]["detail"]) == (0, True)
    assert (probed.code, "401" in checks(probed)["openai (selected)"]["detail"]) == (1, True)


def test_a_probe_that_could_send_nothing_fails(ghostlab, model):
    for flags in ([], ["--llm-backend=openai"]):
        ended = ghostlab("doctor", "--probe", *flags)
        assert (ended.code, "--model openai:NAME" in ended.out, model.requests) == (1, True, [])


def test_an_agent_cli_must_tell_its_version(ghostlab, tmp_path):
    (program := tmp_path / "codex").touch(0o755)
    for body, code, words in [("echo codex-cli 9.9", 0, "9.9"), ("echo no node >&2; exit 127", 1, "no node")]:
        program.write_text(f"#!/bin/sh\n{body}\n")
        ended = ghostlab("doctor", "--codex-bin", program, "--json")
        assert (ended.code, words in checks(ended)["codex (selected)"]["detail"]) == (code, True)


def test_a_missing_backend_names_one_to_switch_to(ghostlab, model):
    ended = ghostlab("doctor", "--llm-backend", "codex", "--json")
    assert (ended.code, "--llm-backend openai" in checks(ended)["codex (selected)"]["fix"]) == (1, True)


def test_each_runner_is_checked(ghostlab, tmp_path):
    runners = {
        "good": {"kind": "process", "command": ["cat"]},
        "lost": {"kind": "process", "command": ["no-such-agent"]},
        "in-image": {"kind": "process", "command": ["no-such-agent"], "sandbox": {"image": "agents:1"}},
        "keyless": {"kind": "process", "command": ["cat"], "env": {"KEY": "$UNSET_KEY"}},
        "unserved": {"kind": "builtin", "model": "claude:any"},
        "an-agent": {"runner": {"kind": "process", "command": ["cat"]}},
        "kindless": {"command": ["cat"]},
    }
    files = [write_json(tmp_path / f"{name}.json", runner).name for name, runner in runners.items()]
    found = checks(ghostlab("doctor", "--runners", *files, "--json"))
    assert [found[f"runner {file}"]["status"] for file in files] == ["ok", "failed", "ok", *["failed"] * 4]
