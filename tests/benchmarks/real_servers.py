"""Runs `ghostlab check` on public servers, with no network, and prints each error and warning.

    python tests/benchmarks/real_servers.py [NAME ...]

Each server is installed on its own under .tools/real, as its users would install it.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

BIN = Path(sys.executable).parent
INSTALLS = Path(__file__).parents[2] / ".tools/real"
OFFICIAL = "@modelcontextprotocol/server"

# By name: the installer, what it installs, and the command after any variables.
SERVERS = {
    "time": ("pip", ["mcp-server-time==2026.10.19"], ["mcp-server-time"]),
    "git": ("pip", ["mcp-server-git==2026.10.19"], ["mcp-server-git", "--repository", "{folder}"]),
    "fetch": ("pip", ["mcp-server-fetch==2026.10.24"], ["mcp-server-fetch"]),
    "sqlite": ("pip", ["mcp-server-sqlite==2025.4.25"], ["mcp-server-sqlite"]),
    "sqlite-on-sdk-1": ("pip", ["mcp-server-sqlite==2025.4.25", "mcp<2"], ["mcp-server-sqlite"]),
    "calculator": ("pip", ["mcp-server-calculator==0.2.1"], ["mcp-server-calculator"]),
    "excel": ("pip", ["excel-mcp-server==2.2.2"], ["excel-mcp-server", "stdio"]),
    "filesystem": ("npm", [f"{OFFICIAL}-filesystem@2026.8.31"], ["mcp-server-filesystem", "{folder}"]),
    "older-filesystem": ("npm", [f"{OFFICIAL}-filesystem@2026.1.14"], ["mcp-server-filesystem", "{folder}"]),
    "older-git": (
        "pip",
        ["mcp-server-git==2025.7.1", "mcp<2", "gitpython==3.1.44"],
        ["mcp-server-git", "--repository", "{folder}"],
    ),
    "memory": (
        "npm",
        [f"{OFFICIAL}-memory@2026.8.31"],
        ["MEMORY_FILE_PATH={folder}/memory.jsonl", "mcp-server-memory"],
    ),
    "taskmanager": (
        "npm",
        ["@kazuph/mcp-taskmanager@1.1.1"],
        ["TASK_MANAGER_FILE_PATH={folder}/tasks.json", "mcp-taskmanager"],
    ),
    "memory-bank": (
        "npm",
        ["@allpepper/memory-bank-mcp@0.2.2"],
        ["MEMORY_BANK_ROOT={folder}/empty", "mcp-server-memory-bank"],
    ),
    "node-git": (
        "npm",
        ["@cyanheads/git-mcp-server@2.15.3"],
        ["GIT_BASE_DIR={folder}", "MCP_TRANSPORT_TYPE=stdio", "git-mcp-server"],
    ),
    "text-editor": ("pip", ["mcp-text-editor==1.0.2", "mcp<2"], ["mcp-text-editor"]),
    "duckdb": (
        "pip",
        ["mcp-server-duckdb==1.1.0", "mcp<2"],
        ["mcp-server-duckdb", "--db-path", "{folder}/data.duckdb"],
    ),
    "powerpoint": ("pip", ["office-powerpoint-mcp-server==2.0.7", "mcp<2"], ["ppt_mcp_server"]),
    "word": ("pip", ["office-word-mcp-server==1.1.11"], ["word_mcp_server"]),
    "everything": ("npm", [f"{OFFICIAL}-everything@2026.8.31"], ["mcp-server-everything"]),
    "thinking": ("npm", [f"{OFFICIAL}-sequential-thinking@2026.8.31"], ["mcp-server-sequential-thinking"]),
    "context7": ("npm", ["@upstash/context7-mcp@4.7.1"], ["context7-mcp"]),
}


def installed(name):
    installer, packages, words = SERVERS[name]
    variables = [f"--env={word}" for word in words if "=" in word]
    program, *arguments = words[len(variables) :]
    home = INSTALLS / name
    path = home / ("bin" if installer == "pip" else "node_modules/.bin") / program
    if installer == "npm" and not path.exists():
        subprocess.run(["npm", "install", "--silent", "--no-package-lock", "--prefix", home, *packages], check=True)
    elif not path.exists():
        shutil.rmtree(home, ignore_errors=True)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
        install = [BIN / "uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", home]
        subprocess.run([*install, *packages], check=True)
    return [*variables, "--", str(path), *arguments]


def furnish(folder):
    (folder / "notes.txt").write_text("one\n")
    (folder / "empty").mkdir()
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "First"]):
        subprocess.run(["git", "-C", folder, *words], check=True)


def report(name, folder):
    command = [word.format(folder=folder) for word in installed(name)]
    began = time.monotonic()
    check = [BIN / "ghostlab", "check", "--sandbox", "bubblewrap", "--json", *command]
    verdict = json.loads(subprocess.run(check, cwd=folder, capture_output=True, text=True).stdout)
    run = folder / verdict["run_dir"]
    tools = json.loads((run / "readiness.json").read_text()).get("tools") or {}
    print(f"{name}: {verdict['verdict']} ({tools.get('summary')}) in {time.monotonic() - began:.1f} s")
    rows = json.loads((run / "results.json").read_text())["results"]
    contracts = [json.loads(path.read_text()) for path in run.glob("contract.json")]
    findings = [
        each for holder in [*contracts, *rows] for each in holder.get("findings", []) if each["severity"] != "info"
    ]
    places = Counter(kind for kind, _ in {(each["kind"], each["in"]) for each in findings})
    for kind, first in {each["kind"]: each for each in reversed(findings)}.items():
        print(f"    {first['severity']} {kind} x{places[kind]}, as at {first['in']}: {first['message'][:160]}")
    for row in rows:
        if row["status"] == "error" and not row.get("findings"):
            print(f"    {row['case']}: {row['detail'].splitlines()[-1]}")


for chosen in sys.argv[1:] or SERVERS:
    with tempfile.TemporaryDirectory() as scratch:
        furnish(Path(scratch))
        report(chosen, Path(scratch))
