"""The real programs that `make tools` installs."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
GHOSTLAB = str(Path(sys.executable).with_name("ghostlab"))
TIME_SERVER = str(ROOT / ".tools/servers/bin/mcp-server-time")
GIT_SERVER = str(ROOT / ".tools/servers/bin/mcp-server-git")


def npm_bin(name):
    return str(ROOT / ".tools/node/node_modules/.bin" / name)
