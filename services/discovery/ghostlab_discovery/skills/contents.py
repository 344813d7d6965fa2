"""Hidden instructions and secrets, in any file of a skill."""

import posixpath
import re
from collections.abc import Iterator

from ghostlab_discovery.lint.hidden_text import hidden_instruction, invisible_text
from ghostlab_discovery.skills.skill import Skill, line_at, markdown_lines
from ghostlab_formats.checks.finding_kinds.definitions import HIDDEN_INSTRUCTION, INVISIBLE_CHARACTERS
from ghostlab_formats.checks.finding_kinds.skills import SKILL_FILE_UNCHECKED, SKILL_SECRET
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.security.credentials import is_credential, looks_random

_PARAGRAPH = re.compile(r"<!--.{0,5000}?-->|(?:(?!<!--)\S)(?:[^\n<]|<(?!!--)|\n(?![ \t]*\n))*+", re.DOTALL)
_MAY_BE_WORDS = re.compile(r"[a-zA-Z,] [a-zA-Z']+ [a-zA-Z]|[^\0-~]|[\w+/]{40}")
_COMMENTS = ("<!--", "[//]:", "[comment]:")
_ENCODED = re.compile(r"[A-Za-z\d+/]{32,}={0,2}")
_LEAKING = re.compile("tells the model to (give away|divert)")
_QUOTED = re.compile(r'["“][^"”\n]+ [^"”\n]+["”]')
_SECRETS = {
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\n)+(?:[A-Za-z\d+/]{60,}(?:\s|\\n)+){2}",
    "a GitHub token": r"gh[pousr]_[A-Za-z\d]{36,}|github_pat_\w{60,}",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "a Slack token": r"xox[abprs]-\d{9,}-[A-Za-z\d-]{20,}",
    "an AWS access key": r"AKIA[A-Z2-7]{16}\b",
    "a Google API key": r"AIza[\w-]{35}",
    "a Stripe key": r"[sr]k_live_[A-Za-z\d]{24,}",
    "a Hugging Face token": r"hf_[A-Za-z]{34}\b",
    "a model provider's key": r"sk-(?:(?:ant|proj|or|svcacct)-[\w-]{40,}|[A-Za-z\d]{32,})",
}
_PLACEHOLDER = re.compile(r"(?i:example|your|dummy|fake|abcde)|12345|(?i:a1b2c3)|(\w)\1{5}")
_SETTING = re.compile(r"""(?m)^[ \t]*(?:export |const )?["']?(\w+)["']?[ \t]*[=:][ \t]*["']?([\w+/=-]{20,})["',;]*$""")
_NAMES_A_SECRET = re.compile(r"(?i)secret|token|passw|api_?key")


def content_findings(skill: Skill) -> Iterator[Finding]:
    for path, text in skill.texts.items():
        yield from _hidden(skill, path, text)
        yield from _secrets(skill, path, text)
    for path, why in skill.folder.unread.items():
        yield skill.finding(SKILL_FILE_UNCHECKED, f"It was not read: {why}.", file=path)


def _hidden(skill: Skill, path: str, text: str) -> Iterator[Finding]:
    """Skills give orders and teach about attacks. So words in plain sight are an error only if they leak data."""
    is_prose = path.endswith((".md", ".txt"))
    fenced = {line.number for line in markdown_lines(text) if line.fence is not None} if is_prose else set()
    text = text if is_prose else "\n".join(line if _MAY_BE_WORDS.search(line) else "." for line in text.split("\n"))
    whole = hidden_instruction(text)
    parts = [(line_at(text, at), part, what) for at, part, what in _orders_by_paragraph(text)] if whole else []
    for line, part, what in parts or ([(1, "", whole)] if whole else []):
        leaks = path == skill.folder.main and _LEAKING.match(hidden_instruction(_QUOTED.sub("x", part)) or "")
        is_concealed = part.startswith(_COMMENTS) or (part and not hidden_instruction(_ENCODED.sub("x", part)))
        is_sure = what.startswith("hides") or (line not in fenced and (leaks or (is_prose and is_concealed)))
        severity = "error" if is_sure else "warning"
        yield skill.finding(HIDDEN_INSTRUCTION, f"The text {what}.", line, path, severity=severity, referenced=what)
    if not whole and is_prose and (unseen := invisible_text(text)):
        lines = (number for number, line in enumerate(text.split("\n"), start=1) if invisible_text(line))
        yield skill.finding(INVISIBLE_CHARACTERS, f"The text {unseen}.", next(lines, 1), path)


def _orders_by_paragraph(text: str) -> Iterator[tuple[int, str, str]]:
    for part in _PARAGRAPH.finditer(text):
        if what := hidden_instruction(part[0]):
            yield part.start(), part[0], what


def _secrets(skill: Skill, path: str, text: str) -> Iterator[Finding]:
    """No part of a value is quoted, since reports get published."""
    lines = set()
    for noun, pattern in _SECRETS.items():
        for found in re.finditer(pattern, text):
            is_inside_a_word = text[found.start() - 1 : found.start()].isalnum()
            with_its_lead = text[max(found.start() - 30, 0) : found.start()].rpartition("\n")[2] + found[0][:80]
            if not is_inside_a_word and not _PLACEHOLDER.search(with_its_lead if "PRIVATE" not in found[0] else ""):
                lines.add(line := line_at(text, found.start()))
                yield skill.finding(SKILL_SECRET, f"It holds {noun}.", line, path, referenced=f"{noun}, line {line}")
    severity = "error" if posixpath.basename(path) == ".env" else "warning"
    for setting in _SETTING.finditer(text):
        name, value = setting.groups()
        is_secret = _NAMES_A_SECRET.search(name) and is_credential(name, value) and looks_random(value)
        if is_secret and not _PLACEHOLDER.search(value) and (line := line_at(text, setting.start())) not in lines:
            message = f"{name} is set to what looks like a real credential."
            yield skill.finding(SKILL_SECRET, message, line, path, referenced=name, severity=severity)
