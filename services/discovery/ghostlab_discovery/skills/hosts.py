"""Each host's own rules for skills, which are dated data in hosts.yaml."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from pydantic import Field

from ghostlab_discovery.skills.skill import BYTE_ORDER_MARK, CODE_SPAN, Skill, markdown_lines
from ghostlab_formats.checks.finding_kinds.skills import SKILL_HOST_RULE
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import Document
from ghostlab_formats.parsing.reader import read_data
from ghostlab_formats.text.wording import some

Breach = tuple[int, str]
"""The line, and what is there."""


class SkillRule(Document):
    check: str
    reaction: str
    source: str
    values: list[str] = Field(default_factory=list)
    limit: int = 0


class SkillHost(Document):
    host: str
    as_of: str
    rules: list[SkillRule]


def host_findings(skill: Skill, together: list[Skill]) -> Iterator[Finding]:
    for host in _hosts():
        for rule in host.rules:
            if breach := _CHECKS[rule.check](skill, rule, together):
                line, what = breach
                message = f"{what}. {host.host} {rule.reaction} (as of {host.as_of}: {rule.source})."
                yield skill.finding(SKILL_HOST_RULE, message, line, host=host.host, keyword=rule.check)


@cache
def _hosts() -> list[SkillHost]:
    return [SkillHost.model_validate(host) for host in read_data(Path(__file__).with_suffix(".yaml"))]


def _byte_order_mark(skill: Skill, rule: SkillRule, together: list[Skill]) -> Breach | None:
    has_one = skill.folder.texts.get(skill.folder.main, "").startswith(BYTE_ORDER_MARK)
    return (1, "The file starts with a byte-order mark") if has_one else None


def _other_keys(skill: Skill, rule: SkillRule, together: list[Skill]) -> Breach | None:
    keys = [key for key in skill.header if key not in rule.values]
    return (skill.line_of(keys[0]), f"The front matter has {some(keys)} outside `metadata`") if keys else None


def _holding(key: str) -> Callable[[Skill, SkillRule, list[Skill]], Breach | None]:
    def check(skill: Skill, rule: SkillRule, together: list[Skill]) -> Breach | None:
        found = next((value for value in rule.values if value in getattr(skill, key).lower()), None)
        return (skill.line_of(key), f"The {key} holds '{found}'") if found else None

    return check


def _accidental_command(skill: Skill, rule: SkillRule, together: list[Skill]) -> Breach | None:
    """A `!` in front of a code span is meant as a command. One at its end is not, and the next backtick closes it."""
    for line in markdown_lines(skill.text):
        spans = [span for span in CODE_SPAN.finditer(line.text) if span[2].endswith("!")]
        if spans and "`" in skill.text.partition(spans[0][0])[2]:
            return line.number, f"The code span {spans[0][0][-40:]} ends in '!'"
    return None


def _all_descriptions(skill: Skill, rule: SkillRule, together: list[Skill]) -> Breach | None:
    """It is told once, at the longest."""
    total = sum(len(each.description) for each in together)
    if total <= rule.limit or skill is not max(together, key=lambda each: len(each.description)):
        return None
    return skill.line_of("description"), f"All descriptions together have {total:,} characters, over {rule.limit:,}"


def _invalid_yaml(skill: Skill, rule: SkillRule, together: list[Skill]) -> Breach | None:
    return (1, "The front matter is not valid YAML") if skill.yaml_error else None


def _long_description(skill: Skill, rule: SkillRule, together: list[Skill]) -> Breach | None:
    is_long = len(skill.description) > rule.limit
    return (skill.line_of("description"), f"The description has over {rule.limit:,} characters") if is_long else None


_CHECKS = {
    "byte_order_mark": _byte_order_mark,
    "other_keys": _other_keys,
    "in_description": _holding("description"),
    "in_name": _holding("name"),
    "accidental_command": _accidental_command,
    "all_descriptions": _all_descriptions,
    "invalid_yaml": _invalid_yaml,
    "long_description": _long_description,
}
