"""Runs every check on each skill of a folder."""

import asyncio

from ghostlab_discovery.skills.contents import content_findings
from ghostlab_discovery.skills.header import collisions, format_findings
from ghostlab_discovery.skills.hosts import host_findings
from ghostlab_discovery.skills.references import reference_findings
from ghostlab_discovery.skills.scripts import other_faults, python_fault, scripts_of
from ghostlab_discovery.skills.skill import Skill, estimated_tokens
from ghostlab_formats.blob import Blob
from ghostlab_formats.checks.findings import Finding, distinct, most_urgent_first
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.skill_folder import SkillFolders
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import CheckedSkill


async def check_skills(work: Work, folders: Blob, sandbox: SandboxConfig) -> list[CheckedSkill]:
    read = SkillFolders.model_validate_json(await work.read_blob(folders))
    skills = [Skill(folder, read.nearby) for folder in read.skills]
    others = [script for skill in skills for script in scripts_of(skill) if script.language != "python"]
    found, faults = await asyncio.gather(asyncio.to_thread(_in_the_text, skills), other_faults(work, sandbox, others))
    for script, fault in zip(others, faults, strict=True):
        found[script.skill] += filter(None, [fault])
    return [
        CheckedSkill(
            label=skill.folder.label,
            findings=distinct(most_urgent_first(findings)),
            listed_tokens=estimated_tokens(f"{skill.name}: {skill.description}"),
            loaded_tokens=estimated_tokens(skill.text),
        )
        for skill, findings in found.items()
    ]


def _in_the_text(skills: list[Skill]) -> dict[Skill, list[Finding]]:
    found = {
        skill: [
            *format_findings(skill),
            *host_findings(skill, skills),
            *reference_findings(skill),
            *content_findings(skill),
            *filter(None, (python_fault(script) for script in scripts_of(skill) if script.language == "python")),
        ]
        for skill in skills
    }
    for skill, finding in collisions(skills):
        found[skill].append(finding)
    return found
