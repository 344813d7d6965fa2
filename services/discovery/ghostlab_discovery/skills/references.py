"""Files that a skill's text names. Prose also names examples and the user's own files, so only some are errors."""

import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from ghostlab_discovery.skills.skill import CODE_SPAN, Line, Skill, markdown_lines
from ghostlab_formats.checks.finding_kinds import skills as kinds
from ghostlab_formats.checks.findings import Finding

_USUAL_FOLDERS = ("scripts", "references", "reference", "assets")
_LINK = re.compile(r"\]\(\s*(?:<([^>]+)>|([^\s()]+))(?:\s+[\"'][^)]*)?\)|^ {0,3}\[[^\]^]+\]:\s+(\S+)\s*$")
_ANCHOR = r"\{baseDir\}/|\$\{?(?:CLAUDE_)?SKILL_(?:DIR|ROOT)\}?/"
_PATH = re.compile(rf"(?<![\w/.~$}}>\\*@-])({_ANCHOR})?((?:[\w.-]+/)*[\w.-]*\w\.[A-Za-z]\w{{0,4}})(?![\w/*<{{$-]|\.\w)")
_NO_FILE = re.compile(r"^([a-z][\w+.-]*:|[/#~]|www\.)|[*<>{}$\[\]…|]|\.\.\.", re.IGNORECASE)
_AN_ORDER = re.compile(
    r"\b(run|execute|read|see|refer|consult|load|use|follow|python3?|bash|sh|node)\b\W*(\w+\W+){0,2}$", re.I
)
_NOT_ITS_OWN = r"examples?|e\.g|such as|like|would|might|project|repo|repository|your"
_MAKES = "creat|generat|writ|sav|add|output|mak|produc"
_ENDING = r"(e|es|s|ed|ing)?\b"
_IN_DOUBT = re.compile(rf"\b({_NOT_ITS_OWN}|{_MAKES}|if){_ENDING}", re.IGNORECASE)
_MAY_BE_ANOTHERS = re.compile(rf"\b({_NOT_ITS_OWN}|exist){_ENDING}|\b(present|available)\b", re.IGNORECASE)
_ORDER_TO_MAKE = rf"(?i)\b({_MAKES}){_ENDING}[^\w\n]*(?:(?!run|python)\w+[^\w\n]+){{0,3}}"
_STAND_IN = re.compile(r"(?i)(\b|_)(name|filename|foo|bar|my|your|some|x{3}|example|path/to)(\b|_)|/(script|file)\.")
_SHELLS = ("", "sh", "bash", "shell", "zsh", "console", "powershell", "pwsh", "cmd", "bat")
# Not one before `_` or `*`, which Markdown escapes so.
_BACKSLASH_IN_A_PATH = re.compile(r"(?<=[\w.}])\\{1,2}(?=[^\W_]|\.\.\\)")


class Mention(NamedTuple):
    path: str
    line: int
    is_sure: bool
    """Whether it can only mean a file of the skill."""


def reference_findings(skill: Skill) -> Iterator[Finding]:
    """In `SKILL.md`, and in each page that a reader gets to from there."""
    known = {str(part) for path in skill.folder.paths for part in (path, *PurePosixPath(path).parents)}
    by_lower_case = {path.lower(): path for path in known}
    pages = [skill.folder.main]
    for page in pages:
        for mention in _mentions(skill, page, known):
            places = [posixpath.normpath(posixpath.join(base, mention.path)) for base in (posixpath.dirname(page), "")]
            if found := next((place for place in places if place in known), None):
                pages += [found] if found.endswith(".md") and found not in pages else []
            elif finding := _not_found(skill, page, mention, places, by_lower_case):
                yield finding
    for link in skill.folder.links_out:
        yield skill.finding(kinds.SKILL_FILE_OUTSIDE, "It is a symbolic link that leads out of the skill.", file=link)


def _not_found(
    skill: Skill, page: str, mention: Mention, places: list[str], by_lower_case: dict[str, str]
) -> Finding | None:
    path = mention.path
    if any(place.startswith(f"{link}/") for place in places for link in skill.folder.links_out):
        return None
    if spelt := next(filter(None, (by_lower_case.get(place.lower()) for place in places)), None):
        kind, problem = kinds.SKILL_FILE_CASE, f"is spelt {spelt} on disk"
    elif places[0].partition("/")[0] == "..":
        kind, problem = kinds.SKILL_FILE_OUTSIDE, "is outside the skill's folder"
    elif any(f"/{each}".endswith(f"/{places[1]}") for each in skill.nearby):
        kind, problem = kinds.SKILL_FILE_OUTSIDE, "is not at that place in the skill, though it is nearby"
    else:
        kind, problem = kinds.SKILL_FILE_MISSING, "is not in the skill"
    # Other pages are often copies of a project's documentation, with its links.
    is_sure = mention.is_sure and (bool(spelt) or (page == skill.folder.main and not _STAND_IN.search(path)))
    severity = kind.severity if is_sure else "warning"
    return skill.finding(kind, f"{path} {problem}.", mention.line, page, referenced=path, severity=severity)


def _mentions(skill: Skill, page: str, known: set[str]) -> Iterator[Mention]:
    before, text = "", _BACKSLASH_IN_A_PATH.sub("/", skill.texts.get(page, ""))
    # A skill that works in a checkout may mean that project's scripts.
    is_elsewhere = "scripts" not in known and re.search(r"(?im)\bclone\b|^\s*cd ", text)
    own_folders = [name for name in _USUAL_FOLDERS if name != "scripts" or not is_elsewhere]
    for line in markdown_lines(text):
        if line.fence is None:
            yield from _links(line)
        if line.fence is None or line.fence in _SHELLS:
            introduction = before if line.fence is not None else ""
            yield from _paths(line, introduction, text, known, own_folders if page == skill.folder.main else ())
        if line.fence is None and line.text.strip():
            before = line.text


def _links(line: Line) -> Iterator[Mention]:
    for link in _LINK.finditer(CODE_SPAN.sub("code", line.text)):
        target = link[1] or link[2] or link[3]
        path = unquote(re.split(r"[#?]", target)[0])
        # `[text](url)` shows how a link is written.
        if not _NO_FILE.search(target) and re.search(r"\w\.\w|/", path):
            is_example = re.search(r"(?i)\b(example:|for example|e\.g\.)", line.text[: link.end()])
            yield Mention(path, line.number, is_sure=not is_example and bool(posixpath.splitext(path)[1]))


def _paths(
    line: Line, introduction: str, page: str, known: set[str], own_folders: Collection[str]
) -> Iterator[Mention]:
    text = re.sub(r"\[[^\]]*\]\([^)]*\)", "link", line.text)
    for found in _PATH.finditer(text):
        path = found[2].removeprefix("./")
        folder = path.partition("/")[0]
        if found[1] or path in known:
            yield Mention(path, line.number, is_sure=not _IN_DOUBT.search(text))
        elif own_folders and "/" in path and (folder.lower() in _USUAL_FOLDERS or folder in known - {"."}):
            lead = text[: found.start()]
            is_meant = _AN_ORDER.search(lead) or (folder in known and not re.search(r"\w", lead))
            context = f"{introduction} {text.replace(found[0], '')}"
            # In "To create the report, run scripts/report.py", it is not the script that gets created.
            is_made = re.search(f"{_ORDER_TO_MAKE}{re.escape(path)}", page)
            is_bundled = folder in known and folder != "assets" and not is_made
            doubt = _MAY_BE_ANOTHERS if is_bundled else _IN_DOUBT
            is_sure = folder.lower() in own_folders and is_meant and not doubt.search(context)
            yield Mention(path, line.number, is_sure=bool(is_sure))
