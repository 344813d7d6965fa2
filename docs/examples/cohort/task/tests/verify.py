"""Adds a fact to each trial: whether the answer was in the units that the persona uses."""

import json
import os
from pathlib import Path

conversation = json.loads(Path(os.environ["GHOSTLAB_TRIAL"], "conversation.json").read_text())
units = conversation["persona"].get("dimensions", {}).get("units", "Metric")
unit = {"Metric": " kg", "Imperial": " lb"}[units]
facet = {
    "key": "task_own_units",
    "label": "Answered in the user's units",
    "kind": "categorical",
    "role": "evidence",
    "value": unit in conversation["turns"][-1]["assistant"],
}
additions = {"contexts": [{"key": "task_outcome.primary", "facets": [facet]}]}
Path(os.environ["GHOSTLAB_OUTPUT"]).write_text(json.dumps(additions))
