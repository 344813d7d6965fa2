"""Secrets stay out of what `check`, `init` and `config` print and write."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from support.commands import GHOSTLAB

IN_THE_FILE = "q7Zr2Lm9Xw4Tb8Nc1Vd6"
GIVEN = {"STRIPE_SK": "sk_live_dummydummy", "MYSQL_PWD": "open sesame/9", "UNGUESSABLE": "hunter2"}
TELLTALE = re.compile(f"{IN_THE_FILE}|sk_live|sesame|hunter2")


def test_check_reports_leaks_stores_no_secret_and_its_command_runs_again(any_cli, tmp_path):
    (project := tmp_path / "project").mkdir()
    shutil.copy(Path(__file__).parents[1] / "servers/careless.py", project)
    (project / ".env").write_text(f"SIGNING={IN_THE_FILE}\nPORT=808080\n")
    variables = GIVEN | {"DATA_DIR": "/srv/shop-data"}
    flags = [f"--env={name}={value}" for name, value in variables.items()]
    flags += ["--suite=smoke", *(f"--{kind}={tmp_path}/out/{kind}" for kind in ("junit", "sarif", "summary"))]
    done = any_cli("check", *flags, f"--output-dir={tmp_path}/out", "--", "python3", "careless.py", cwd=project)

    stored = "".join(path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert done.returncode == 1 and not TELLTALE.search(done.stdout + done.stderr + stored)
    assert set(re.findall(r"The reply holds the value of (\w+)\.", stored)) == {"SIGNING", "MYSQL_PWD", "STRIPE_SK"}
    assert "data in /srv/shop-data" in stored and "PORT=808080" in stored

    line = re.search(r"Reproduce: (.*)", done.stdout)[1]
    env = variables | {"PATH": f"{Path(GHOSTLAB).parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    again = subprocess.run(["sh", "-c", line], cwd=project, env=env, capture_output=True, text=True, check=False)
    assert (again.returncode, "secret_leaked" in again.stdout) == (1, True)


def test_init_names_variables_and_config_shows_no_secret(ghostlab, tmp_path):
    server = {"command": "server", "args": ["--header", f"Authorization: Bearer {IN_THE_FILE}"]}
    server["env"] = GIVEN | {"DATA_DIR": "/srv/shop-data"}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"shop": server}}))
    done, spec = ghostlab("init", "--target", "mcp.json", "--json"), tmp_path / "ghostlab.yaml"
    assert json.loads(done.out)["export"] == ["AUTHORIZATION", *GIVEN]
    assert not TELLTALE.search(spec.read_text()) and "/srv/shop-data" in spec.read_text()

    spec.write_text(json.dumps({"id": "shop", "target": {"transport": "stdio", "connection": server}}))
    shown = ghostlab("config", "--json").out
    assert not TELLTALE.search(shown) and "${UNGUESSABLE}" in shown and "/srv/shop-data" in shown
