"""Reading the folders of finished conversations, ours and Ghostlab's."""

import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from ghostlab_formats.conversations.conversation import Artifacts, Conversation, ConversationEvent
from ghostlab_formats.errors import UsageError
from ghostlab_formats.judging.verdict import CaseVerdict
from ghostlab_formats.parsing.reader import read_data, read_document, read_text
from ghostlab_formats.parsing.validation import parse_document

EVENTS_FILE = "events.jsonl"
VERDICT_FILE = "verdict.json"
_LARGEST_LOG = 256 * 2**20


def conversation_folder(path: Path) -> Path:
    """The folder that the user means by this path, which may be that of a file in it."""
    folder = path.parent if path.is_file() else path
    if (folder / EVENTS_FILE).is_file():
        return folder
    inner = conversation_folders([path])
    raise UsageError(f"{path}: this is not one conversation's folder. Name one in it, such as {inner[0]}.")


def conversation_folders(paths: Iterable[Path]) -> list[Path]:
    """Every conversation at or under the paths, once each."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path}: there is no such folder. Check the path.")
        logs = [path] if path.name == EVENTS_FILE else sorted(path.rglob(EVENTS_FILE))
        folders = [log.parent for log in logs if not log.with_name("artifact-run.json").exists()]
        if not folders:
            raise UsageError(f"{path}: it holds no {EVENTS_FILE}. Name a folder that `ghostlab run` or `test` wrote.")
        found |= {folder.resolve(): folder for folder in folders}
    return list(found.values())


def read_conversation(folder: Path) -> Conversation:
    path = folder / EVENTS_FILE
    lines = enumerate(read_text(path, max_bytes=_LARGEST_LOG).split("\n"), start=1)
    events = [_event(line, f"{path}, line {number}") for number, line in lines if line.strip()]
    try:
        conversation = Conversation.from_events(events)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise UsageError(f"{path}: the conversation's '{where}' is wrong: {first['msg']}.") from None
    except (ValueError, AttributeError, TypeError) as error:
        raise UsageError(f"{path}: this is not the log of a conversation: {error}.") from None
    # Ghostlab keeps the files that the agent created out of its log.
    if not conversation.artifacts.created and (artifacts := folder / "artifacts.json").is_file():
        conversation.artifacts = read_document(artifacts, Artifacts)
    return conversation


def stored_verdict(folder: Path) -> CaseVerdict | None:
    """None if there is none that can be read: a verdict can always be reached again."""
    try:
        return CaseVerdict.model_validate(read_data(folder / VERDICT_FILE))
    except (UsageError, ValidationError):
        return None


def verdict_would_be_lost(stored: CaseVerdict, new: CaseVerdict) -> bool:
    """A judge that is absent or down must erase neither a model's judgement nor what the assertions settled."""
    if new.judge or new.verdict == "fail":
        return False
    return bool(stored.judge) or (new.verdict == "unscored" and stored.verdict != "unscored")


def _event(line: str, source: str) -> ConversationEvent:
    try:
        return parse_document(json.loads(line), ConversationEvent, source)
    except (ValueError, RecursionError):
        raise UsageError(f"{source}: not valid JSON. Each line must be one whole event.") from None
