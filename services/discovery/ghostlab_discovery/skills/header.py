"""The rules of the Agent Skills format."""

import posixpath
import re
from collections.abc import Iterator
from itertools import combinations

from ghostlab_discovery.skills.skill import Skill, estimated_tokens, line_at
from ghostlab_formats.checks.finding_kinds import skills as kinds
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.conversations.dataset import nearly_the_same, words_in
from ghostlab_formats.targets.skill_folder import SKILL_FILE

LONGEST_NAME = 64
LONGEST_DESCRIPTION = 1024
LONGEST_COMPATIBILITY = 500
MOST_LINES = 500
MOST_TOKENS = 5000

_NAME = re.compile(r"[^\W_]+(-[^\W_]+)*")


def format_findings(skill: Skill) -> Iterator[Finding]:
    main = skill.folder.main
    if main != SKILL_FILE and main.lower() == SKILL_FILE.lower():
        yield skill.finding(kinds.SKILL_FILE_CASE, f"Hosts look for {SKILL_FILE}, and the file is named {main}.")
    if main not in skill.texts:
        yield skill.finding(kinds.SKILL_FRONT_MATTER, f"{main} cannot be read as UTF-8 text.")
        return
    yield from _length(skill)
    if (lost := skill.text.find("\ufffd")) >= 0:
        message, fix = "A character here is not UTF-8, so hosts lose it or skip the skill.", "Save the file as UTF-8."
        details = {"severity": "warning", "fix": fix, "keyword": "encoding"}
        yield skill.finding(kinds.SKILL_FRONT_MATTER, message, line_at(skill.text, lost), "", **details)
    if skill.front is None:
        yield skill.finding(kinds.SKILL_FRONT_MATTER, "There is no front matter between two `---` lines.")
        return
    if skill.yaml_error:
        at = re.match(r"line (\d+), column \d+: ", skill.yaml_error)
        message = f"The front matter is not valid YAML: {skill.yaml_error[at.end() if at else 0 :]}"
        yield skill.finding(kinds.SKILL_FRONT_MATTER, message, int(at[1]) if at else 1)
    yield from _name(skill)
    yield from _description(skill)
    for key, problem in _other_fields(skill):
        yield skill.finding(kinds.SKILL_FIELD, f"`{key}` {problem}.", skill.line_of(key), referenced=key)


def collisions(skills: list[Skill]) -> Iterator[tuple[Skill, Finding]]:
    """Skills in folders apart may be copies for different hosts, which are never installed together."""
    for (first, words), (second, other_words) in combinations([(s, words_in(s.description)) for s in skills], 2):
        are_siblings = posixpath.dirname(first.folder.path) == posixpath.dirname(second.folder.path)
        if first.name and first.name == second.name:
            key, problem = "name", f"also has the name '{first.name}', so a host loads only one of them"
        elif nearly_the_same(words, other_words):
            key, problem = "description", "has nearly the same description, so a model cannot choose between them"
        else:
            continue
        details = {"severity": "error" if key == "name" and are_siblings else "warning"}
        message, details["referenced"] = f"{first.folder.label} {problem}.", first.folder.label
        yield second, second.finding(kinds.SKILL_COLLISION, message, second.line_of(key), "", **details)


def _name(skill: Skill) -> Iterator[Finding]:
    name, line, folder = skill.name, skill.line_of("name"), posixpath.basename(skill.folder.label)
    if not name:
        yield skill.finding(kinds.SKILL_NAME, "There is no `name`, or it is not text.", line)
    elif len(name) > LONGEST_NAME:
        yield skill.finding(kinds.SKILL_NAME, f"The name has {len(name):,} characters, over {LONGEST_NAME}.", line)
    elif not _NAME.fullmatch(name) or name != name.lower():
        message = f"The name '{name}' may hold only lower-case letters, digits and single hyphens between them."
        yield skill.finding(kinds.SKILL_NAME, message, line)
    elif name != folder and skill.folder.main == SKILL_FILE:
        message = f"The name is '{name}', and the folder's is '{folder}'."
        yield skill.finding(kinds.SKILL_NAME, message, line, severity="warning")


def _description(skill: Skill) -> Iterator[Finding]:
    length, line = len(skill.description), skill.line_of("description")
    if not length and not skill.yaml_error:
        yield skill.finding(kinds.SKILL_DESCRIPTION, "There is no `description`, or it is not text.", line)
    elif length > LONGEST_DESCRIPTION:
        message = f"The description has {length:,} characters, over {LONGEST_DESCRIPTION:,}."
        yield skill.finding(kinds.SKILL_DESCRIPTION, message, line)


def _other_fields(skill: Skill) -> Iterator[tuple[str, str]]:
    header = skill.header
    for key in ("compatibility", "license", "allowed-tools"):
        if not isinstance(header.get(key, ""), str):
            yield key, "is not text"
    if isinstance(text := header.get("compatibility"), str) and not 0 < len(text) <= LONGEST_COMPATIBILITY:
        yield "compatibility", f"has {len(text):,} characters, and may have 1 to {LONGEST_COMPATIBILITY}"
    metadata = header.get("metadata", {})
    if not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
        yield "metadata", "is not a map of text to text"


def _length(skill: Skill) -> Iterator[Finding]:
    lines, tokens = len(skill.text.splitlines()), estimated_tokens(skill.text)
    if lines > MOST_LINES or tokens > MOST_TOKENS:
        yield skill.finding(kinds.SKILL_TOO_LONG, f"It has {lines:,} lines and about {tokens:,} tokens.")
