"""Keeps a trial's facts in step with a verdict that comes after the run."""

from pathlib import Path

from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import json_text
from ghostlab_formats.files import write_atomically
from ghostlab_formats.judging.verdict import CaseVerdict
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.trials.base import OUTPUT_FILE
from ghostlab_formats.trials.facts import ADDITIONS_FILE, structured_output
from ghostlab_formats.trials.output import TrialOutput


def update_outcome(folder: Path, conversation: Conversation, verdict: CaseVerdict) -> None:
    if (folder / OUTPUT_FILE).is_file():
        added = folder / ADDITIONS_FILE
        additions = read_document(added, TrialOutput).as_written() if added.is_file() else {}
        write_atomically(folder / OUTPUT_FILE, json_text(structured_output(conversation, verdict, additions)))
