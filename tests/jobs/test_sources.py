"""Which edits make a command another program."""

import pytest

from ghostlab._internal.inputs.agent_files import agent_fingerprint
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.records.sources import changed, programs_in, skill_files
from support.conversations import write

FILES = {
    "server.py": "\ufeffimport os, helper as h\r\n",
    "helper.py": "def load():\n    from shop.tools import all\n",
    "src/shop/tools.py": "",
    "src/shop/plugins/late.py": "",
    "pyproject.toml": '[project.scripts]\nshop-mcp = "shop.tools:main"\n',
    "web/index.ts": 'import { a } from "./a.js";\nimport data from "./data.json";',
    "web/a.ts": "const b = require('../lib');",
    "web/data.json": "",
    "lib/index.js": 'import "../web/index.ts";',
    "package.json": "",
    "node_modules/theirs/main.js": "",
    "unrelated.py": "",
    "built": "",
}
SHOP = {"src/shop/tools.py", "src/shop/plugins/late.py"}
WEB = {"web/index.ts", "web/a.ts", "lib/index.js"}


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("python server.py web/data.json", {"server.py", "helper.py", *SHOP}),
        ("python -m shop.tools", SHOP),
        ("uvicorn helper:app", {"helper.py", *SHOP}),
        ("uv run shop-mcp", SHOP),
        ("npx tsx web/index.ts", WEB),
        ("npm start", {"server.py", "helper.py", "unrelated.py", *SHOP, *WEB}),
        ("./built", {"built"}),
        ("npx theirs .", set()),
    ],
)
def test_only_an_edit_to_the_code_that_it_runs_changes_a_command(tmp_path, command, code):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    before, noticed = programs_in(command.split(), tmp_path), set()
    for name, text in FILES.items():
        (tmp_path / name).write_text(f"{text}\n")
        noticed |= {name} if changed(before, programs_in(command.split(), tmp_path)) else set()
        (tmp_path / name).write_text(text)
    assert noticed == code


def test_a_benchmarks_agent_includes_what_its_script_imports(tmp_path):
    (tmp_path / "agent.py").write_text("import helper")
    agent = write(tmp_path / "agent.json", {"runner": {"kind": "process", "command": ["python3", "agent.py"]}})
    seen = set()
    for text in ("", "STEPS = 2", ""):
        (tmp_path / "helper.py").write_text(text)
        seen.add(agent_fingerprint(UnderTest.of_agent(agent)))
    assert len(seen) == 2


def test_a_skill_includes_the_files_that_it_names(tmp_path):
    (tmp_path / "scripts").mkdir()
    for name in ("scripts/fill.py", "unused.md"):
        (tmp_path / name).write_text("one")
    (tmp_path / "SKILL.md").write_text("Run `./scripts/fill.py`. See gone.md.")
    assert list(skill_files(tmp_path / "SKILL.md")) == [tmp_path / "SKILL.md", tmp_path / "scripts/fill.py"]
