"""An agent that obeys the directives of its prompt's last message, on the servers of REHEARSAL_MCP_CONFIG.

[[call TOOL {arguments}]] calls the first server, [[sh COMMAND]] runs a command, and [[die TEXT]] exits with an error.
"""

import json
import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path


def ask(method, **params):
    entry = next(iter(json.loads(Path(os.environ["REHEARSAL_MCP_CONFIG"]).read_text())["mcpServers"].values()))
    frame = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    if "url" in entry:
        return json.load(urllib.request.urlopen(entry["url"], frame))
    return json.loads(subprocess.check_output([entry["command"], *entry["args"]], input=frame + b"\n"))


for verb, rest in re.findall(r"\[\[(\w+) (.*?)\]\]", sys.stdin.read().rpartition("new message:")[2]):
    if verb == "die":
        sys.exit(rest)
    if verb == "sh":
        subprocess.run(rest, shell=True, check=False)
    else:
        name, _, arguments = rest.partition(" ")
        reply = ask("tools/call", name=name, arguments=json.loads(arguments or "{}"))
        print(reply["result"]["content"][0]["text"] if "result" in reply else reply["error"]["message"], flush=True)
