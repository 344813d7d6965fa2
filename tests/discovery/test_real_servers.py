"""The official servers draw no false failure, and each answers real calls."""

import subprocess

import pytest

from support.checks import check
from support.programs import GIT_SERVER, TIME_SERVER, npm_bin
from support.targets import stdio_target


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "notes.txt").write_text("one\n")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "First"]):
        subprocess.run(["git", "-C", tmp_path, *words], check=True)
    return str(tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        [TIME_SERVER],
        [GIT_SERVER, "--repository", "{repo}"],
        [npm_bin("mcp-server-filesystem"), "{repo}"],
        [npm_bin("mcp-server-memory")],
    ],
    ids=["time", "git", "filesystem", "memory"],
)
async def test_every_read_only_tool_succeeds_and_no_case_fails(work, repo, command):
    checked = await check(work, stdio_target([word.format(repo=repo) for word in command]))
    assert {case: checked.rows[case].detail for case in checked.failed} == {}
    smoke = {case: row for case, row in checked.rows.items() if case.startswith("smoke-call-")}
    assert len(smoke) >= 2
    assert {case: row.detail for case, row in smoke.items() if row.status != "pass"} == {}
    assert [finding.message for row in checked.rows.values() for finding in row.findings] == []
