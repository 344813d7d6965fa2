import re
import subprocess
import sys

import pytest

from ghostlab.frontend import printable
from ghostlab_cli.main import summaries
from support.commands import clean_environment


def test_help_imports_no_command_and_no_heavy_library():
    code = "import sys; from ghostlab_cli.main import app; app(['--help'], standalone_mode=False); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    modules = set(done.stdout.splitlines()[-1].split())
    assert "Check an MCP server" in done.stdout
    assert not modules & {"grpc", "pydantic", "rich", "ghostlab", "ghostlab_cli.commands"}


def test_help_lists_each_command_once_under_its_task_with_check_first(cli):
    tasks = cli("--help").stdout.partition("Show this message and exit.\n")[2]
    listed = re.findall(r"^  ([a-z-]+) ", tasks, re.MULTILINE)
    assert (listed[0], sorted(listed)) == ("check", sorted(summaries()))
    assert "\nUse a shared lab:\n  up " in tasks


def test_each_command_can_be_the_first_to_import_what_it_needs():
    """A fork has the formats imported already, which would hide a cycle among them."""
    code = """
import gc, sys
from ghostlab_cli.main import load_command, summaries
gc.disable()
for name in summaries():
    for module in [each for each in sys.modules if each.startswith("ghostlab") and "_wire" not in each]:
        del sys.modules[module]
    load_command(name)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["chek"], {}, "Did you mean 'check'"),
        (["runs"], {}, "`ghostlab up` starts one"),
        (["check", "--detach", "--", "true"], {}, "--detach needs a lab"),
        (["check", "--", "true"], {"GHOSTLAB_MAX_CASES": "many"}, "GHOSTLAB_MAX_CASES: Input should be"),
        (["check", "--", "true"], {"GHOSTLAB_LOG_LEVEL": "loud"}, "Use debug, info"),
        (["serve", "jugde"], {}, "The services are: gateway"),
        (["trace", "."], {}, "has no spans.jsonl"),
        (["--scenario", "missing.json", "--target", "missing.json"], {}, "missing.json"),
    ],
)
def test_bad_usage_exits_2_with_the_fix(cli, arguments, env, message):
    done = cli(*arguments, env=env)
    assert (done.returncode, message in done.stderr) == (2, True), done


@pytest.mark.parametrize(("words", "completed"), [("ghostlab chec", "check"), ("ghostlab check --sandb", "--sandbox")])
def test_shell_completion(words, completed):
    asking = {"_GHOSTLAB_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    done = subprocess.run(["ghostlab"], env=clean_environment(asking), capture_output=True, text=True)
    assert done.stdout.split() == [completed]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b]0;title\x07é\t日本\r\n", "\\x1b]0;title\\x07é\t日本\n"),
        ("ok\rFAIL \u202egnp.exe", "ok\\rFAIL \\u202egnp.exe"),
        ("first\n  ::error::planted a::b", "first\n  : :error::planted a::b"),
        ("x ##vso[task.complete] ## Title", "x # #vso[task.complete] ## Title"),
        ("half \ud800", "half \\ud800"),
    ],
)
def test_foreign_text_cannot_steer_a_terminal_or_a_ci_runner(text, shown):
    assert printable(text) == shown
