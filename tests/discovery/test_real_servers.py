"""The official servers draw no false finding, and each of their tools does its work."""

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
    ("command", "known"),
    [
        ([TIME_SERVER], set()),
        ([GIT_SERVER, "--repository", "{repo}"], set()),
        ([npm_bin("mcp-server-filesystem"), "{repo}"], {"warning write_damages_data"}),
        ([npm_bin("mcp-server-memory")], {"error concurrent_write_lost", "warning dangling_reference"}),
    ],
    ids=["time", "git", "filesystem", "memory"],
)
async def test_every_tool_works_and_only_the_known_bugs_are_found(work, repo, command, known):
    checked = await check(work, stdio_target([word.format(repo=repo) for word in command]))
    found = [finding for row in checked.rows.values() for finding in row.findings]
    assert {f"{each.severity} {each.kind}" for each in found} == known, [each.message for each in found]
    smoke = {case: row for case, row in checked.rows.items() if case.startswith("smoke-call-")}
    assert len(smoke) == checked.contract.counts.tools
    assert {case: row.detail for case, row in smoke.items() if row.status != "pass"} == {}
