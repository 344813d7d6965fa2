"""Files as editors, browsers and Windows save them: the same result as a clean one, or a message with the cause."""

import json
import shutil

import pytest

from ghostlab._internal.inputs.skill_evals import eval_scenarios, read_queries, trigger_lists
from ghostlab._internal.inputs.skill_folders import read_skill_folders
from ghostlab.jobs.job import Job
from ghostlab_discovery.skills.header import format_findings
from ghostlab_discovery.skills.skill import Skill
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import InputWarning, read_document
from ghostlab_formats.targets.upstream import StubFile
from ghostlab_formats.targets.upstream_files import HarEntry, read_openapi, read_recording
from ghostlab_mcp.upstream.messages import WebRequest
from ghostlab_mcp.upstream.recording import Replay
from ghostlab_mcp.upstream.redaction import Redactor

SKILL = "---\nname: notes\ndescription: Keeps the café's notes.\n---\nWrite them down.\n"


def har(*contents):
    request = {"method": "GET", "url": "https://example.com/"}
    entries = [{"request": request, "response": {"status": 200, "content": each}} for each in contents]
    return json.dumps({"log": {"entries": entries}}, indent=1, ensure_ascii=False)


FILES = {
    "stubs.yaml": (
        "stubs:\n- url: /a\n  reply:\n    text: |\n      Café\n      hours\n",
        lambda path: read_document(path, StubFile),
    ),
    "api.har": (har({"text": "Café"}), read_recording),
    "openapi.yaml": ("openapi: 3.1.0\npaths:\n  /café: {}\n", read_openapi),
    "evals.json": (
        '{"evals": [\n{"prompt": "Café?", "expected_output": "Yes"}]}',
        lambda path: eval_scenarios(path, path.parent),
    ),
    "triggers.json": (
        '[\n{"query": "Café?", "should_trigger": true}]',
        lambda path: read_queries(trigger_lists(path.parent)),
    ),
    "ghostlab.yaml": (
        "id: a\nagent: {id: a}\ntest:\n  allow_tools:\n  - café_*\nreview:\n  waived_tools:\n  - café_pay\n",
        lambda path: Job.load(path).spec,
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_mark_and_line_ends_change_nothing_and_another_encoding_is_named(tmp_path, name):
    (text, read), path = FILES[name], tmp_path / name
    path.write_text(text, encoding="utf-8")
    clean = read(path)
    assert "afé" in str(clean)
    for encoding, newline in [("utf-8-sig", "\r\n"), ("utf-8", "\r\n"), ("utf-8", "\r")]:
        path.write_text(text, encoding=encoding, newline=newline)
        assert read(path) == clean
    for encoding in ("utf-16", "utf-16-le", "cp1252"):
        path.write_text(text, encoding=encoding)
        with pytest.raises(UsageError, match=f"{name}: this is not UTF-8"):
            read(path)


def test_a_reply_that_a_browser_saved_without_its_body_is_not_played(tmp_path):
    (path := tmp_path / "api.har").write_text(har({"size": 9}, {"size": 0}, {"size": 2, "text": "ok"}))
    with pytest.warns(InputWarning, match="lacks the reply's body for 1 request"):
        assert [each.response.content.text for each in read_recording(path)] == ["", "ok"]
    path.write_text(har({"size": 9}))
    with pytest.raises(UsageError, match="Export it with content"):
        read_recording(path)


@pytest.mark.parametrize(
    ("encoding", "found"),
    [
        ("utf-8", []),
        ("utf-8-sig", []),
        ("cp1252", ["warning Line 3: A character here is not UTF-8, so hosts lose it or skip the skill."]),
        ("utf-16", ["error Line 1: SKILL.md cannot be read as UTF-8 text."]),
    ],
)
def test_a_skill_from_windows(tmp_path, encoding, found):
    (folder := tmp_path / "notes").mkdir()
    (folder / "SKILL.md").write_text(SKILL, encoding=encoding, newline="\r\n")
    shutil.copy(folder / "SKILL.md", folder / "more.md")
    (read,) = read_skill_folders(folder).skills
    assert [f"{each.severity} {each.message}" for each in format_findings(Skill(read, []))] == found
    assert list(read.unread) == ["more.md"] * (encoding == "utf-16")


@pytest.mark.parametrize(
    ("saved", "played"),
    [
        ([(304, "cached")], [(200, b"cached")] * 2),
        ([(200, "old"), (304, ""), (200, "new")], [(200, b"old"), (200, b"old"), (200, b"new")]),
        ([(304, "")], [None]),
    ],
)
def test_a_reply_from_a_browsers_cache_is_played_whole(saved, played):
    request = {"method": "GET", "url": "https://example.com/"}
    replies = [{"status": status, "content": {"text": text}} for status, text in saved]
    replay = Replay([HarEntry(request=request, response=each) for each in replies], Redactor(str))
    answers = [replay.answer(WebRequest(**request)) for _ in played]
    assert [each and (each.status, each.body) for each in answers] == played
