"""Target files, as we and as MCP clients write them."""

import json

import pytest

from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.expansion import expand_target
from ghostlab_formats.targets.files import load_target, server_names

VS_CODE = """\ufeff{
  // The project's servers.
  "servers": {
    "pantry": {
      "type": "stdio",
      "command": "python3",
      "args": ["${workspaceFolder}/pantry.py", "--home", "https://example.com//a"],
      "env": {"PANTRY_TOKEN": "${input:pantry-token}"},
      "envFile": ".env",
      "cwd": "data",
    },
    "orders": {"type": "sse", "url": "http://127.0.0.1:8100/sse"},
  },
}"""


def saved(folder, content, name="target.json"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def test_a_vs_code_file(tmp_path):
    path = saved(tmp_path, VS_CODE, ".vscode/mcp.json")
    saved(tmp_path, "SHELF=top\nPANTRY_TOKEN=overridden\n", ".env")
    secrets = Secrets({"PANTRY_TOKEN": "t0ken-1234"})
    connection = expand_target(load_target(path, "pantry"), secrets).connection
    assert connection.argv == ["python3", f"{tmp_path}/pantry.py", "--home", "https://example.com//a"]
    assert (connection.cwd, connection.env) == (str(tmp_path / "data"), {"SHELF": "top", "PANTRY_TOKEN": "t0ken-1234"})
    assert secrets.values == {"PANTRY_TOKEN": "t0ken-1234"}
    assert (server_names(path), load_target(path, "orders").transport) == (["pantry", "orders"], "sse")


def test_claude_codes_own_file_gives_the_servers_of_the_current_project(tmp_path, monkeypatch):
    projects = {
        str(tmp_path / "shop"): {"mcpServers": {"a": {"command": "${CLAUDE_PROJECT_DIR}/a"}}},
        str(tmp_path / "other"): {"mcpServers": {"b": {"command": "b"}}},
    }
    path = saved(tmp_path, {"mcpServers": {"a": {"command": "old"}, "c": {"command": "c"}}, "projects": projects})
    (tmp_path / "shop/src").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "shop/src")
    assert (server_names(path), load_target(path, "a").connection.argv) == (["a", "c"], [f"{tmp_path}/shop/a"])


def test_a_claude_plugin_lists_its_servers_at_the_top(tmp_path):
    target = load_target(saved(tmp_path, {"a": {"command": "${CLAUDE_PLUGIN_ROOT}/a"}}, ".mcp.json"))
    assert (target.id, target.connection.argv) == ("a", [f"{tmp_path}/a"])


def test_with_no_cwd_the_sandbox_decides(tmp_path):
    target = load_target(saved(tmp_path, {"mcpServers": {"a": {"command": "a"}}}))
    assert expand_target(target, Secrets({})).connection.cwd == ""


def test_credentials_that_are_written_out_are_known_as_secrets(tmp_path):
    entry = {"url": "https://me:pass-w0rd@example.com/mcp?api_key=key-1234&team=quality"}
    entry["headers"] = {"Authorization": "Bearer bearer-1234", "X-Team": "quality"}
    secrets = Secrets({})
    expand_target(load_target(saved(tmp_path, {"mcpServers": {"a": entry}})), secrets)
    assert sorted(secrets.values.values()) == ["bearer-1234", "key-1234", "pass-w0rd"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (VS_CODE, r"several servers \(pantry, orders\). Choose one with --server"),
        ({"mcpservers": {"a": {"command": "a"}}}, "'mcpservers' a misspelling"),
        ({"mcpServers": {}}, "lists no server"),
        ({"projects": {"/shop": {"mcpServers": {"a": {"command": "a"}}}}}, r"other folders \(/shop\)"),
        ({"mcpServers": {"a": {"args": []}}}, "neither `command` nor `url`"),
        ({"mcpServers": {"a": {"url": "localhost:8000"}}}, "not a web address"),
        ({"mcpServers": {"a": {"url": "${UNSET_URL}"}}}, "Set UNSET_URL"),
        ({"mcpServers": {"a": {"url": "http://a", "headers": {"X": "a\nb"}}}}, "line break"),
        ({"id": "a", "transport": "stdio", "connection": {}}, "needs `command`"),
        ([], "must be a mapping"),
    ],
)
def test_a_wrong_file_gets_its_cause(tmp_path, content, said):
    with pytest.raises(UsageError, match=said):
        expand_target(load_target(saved(tmp_path, content)), Secrets({}))
