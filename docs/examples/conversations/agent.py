"""An agent with no model: it reads its prompt on stdin, looks up the item that the user names, and prints a reply."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

(entry,) = json.loads(Path(os.environ["REHEARSAL_MCP_CONFIG"]).read_text())["mcpServers"].values()
server = subprocess.Popen([entry["command"], *entry["args"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(method, **params):
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())["result"]


ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "agent", "version": "1"})
item = re.findall(r"[Hh]ow much (\w+)", sys.stdin.read())[-1]
print("You have", ask("tools/call", name="stock_get", arguments={"item": item})["content"][0]["text"] + ".")
