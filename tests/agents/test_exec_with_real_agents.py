"""`ghostlab exec` on the pinned binaries, with an agent that has every kind of input."""

import json

import pytest

from support.agents import runtime_of
from support.conversations import GET_RICE, directive, target, write

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]


def test_an_agent_gets_its_instructions_skill_workspace_and_server(cli, scripted, tmp_path, backend):
    write(tmp_path / "repo/old.json", {})
    (tmp_path / "rules.md").write_text("Weigh everything twice.")
    (tmp_path / "menus").mkdir()
    (tmp_path / "menus/SKILL.md").write_text("---\nname: menu-writer\ndescription: Writes menus\n---\nBe brief.")
    agent = {
        "instructions": "Speak as a cook.",
        "workspace": "repo",
        "runtime": runtime_of(backend, instructions=["rules.md"]),
        "inputs": {"mcps": [target()], "skills": ["menus"]},
    }
    flags = ["--agent", write(tmp_path / "cook.json", agent), "--sandbox=bubblewrap", "--export=old.json", "--json"]
    done = cli("exec", directive(GET_RICE), *flags, env=scripted.env, timeout=850)
    assert done.returncode == 0, done.stderr
    record = json.loads(done.stdout)
    assert (record["backend"], record["tool_summary"]["by_tool"]) == (backend, {"pantry/stock_get": 1})
    told = json.dumps(scripted.requests[-1].body)
    assert all(words in told for words in ("Speak as a cook.", "Weigh everything twice.", "menu-writer", "2 kg"))
