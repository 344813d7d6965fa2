"""The files of the user's that an agent file names, and a hash that changes when one of them does."""

import os
from pathlib import Path

from ghostlab._internal.inputs.agents import skill_file
from ghostlab._internal.inputs.artifacts import file_sha256
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.records.sources import digest_of_imports
from ghostlab_formats.agents.workspace import WorkspaceFilters
from ghostlab_formats.document import fingerprint
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.secrets import map_strings
from ghostlab_formats.targets.skill_folder import SKILL_FILE
from ghostlab_sandbox.guest.filters import is_left_out
from ghostlab_sandbox.trees import BadTreeError, Tree


def folders_given_to(under_test: UnderTest) -> list[Path]:
    """Those that are copied whole into its sandbox, but for its workspace."""
    agent, runner = under_test.agent, under_test.runner
    sandboxes = [config for config in (agent.sandbox, runner and runner.sandbox) if config]
    skills = [skill.path for skill in agent.inputs.skills]
    skills += runner.runtime.skills.paths if runner and runner.runtime else []
    paths = [
        *(Path(upload.source) for config in sandboxes for upload in config.uploads),
        *(Path(asset.source) for asset in agent.inputs.assets),
        *(file.parent for file in map(skill_file, map(Path, skills)) if file.name == SKILL_FILE),
    ]
    return [path for path in paths if path.is_dir()]


def agent_fingerprint(under_test: UnderTest) -> str:
    """Contents stand in for paths, so that it stays the same when the agent's folder moves."""
    folders = {str(folder): _folder_hash(folder) for folder in folders_given_to(under_test)}

    def content_of(text: str) -> str:
        if os.path.isfile(path := under_test.folder / text):  # noqa: PTH113  (a text may be too long for a path)
            return file_sha256(path) + digest_of_imports(path, under_test.folder)
        return "" if text in folders else text

    definition = under_test.agent.model_dump(mode="json", exclude={"workspace", "tests"}, exclude_defaults=True)
    return fingerprint([map_strings(definition, content_of), *folders.values()])


def _folder_hash(folder: Path) -> str:
    filters = WorkspaceFilters()
    with Tree() as tree:
        try:
            tree.add_folder(folder, lambda path: is_left_out(path, filters.excludes, []))
        except BadTreeError as error:
            raise UsageError(f"{folder}: this folder cannot be sent: {error}.") from None
        return filters.hash_of(tree.entries)
