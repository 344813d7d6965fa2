"""Prints each action in a file of notes, with its owner."""

import re
import sys
from pathlib import Path

for owner, action in re.findall(r"(\w+) will (.+?)\.", Path(sys.argv[1]).read_text()):
    print(f"{owner}: {action}")
