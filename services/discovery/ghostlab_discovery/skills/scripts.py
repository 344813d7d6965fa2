"""Whether a skill's scripts parse. None is run: Python is parsed here, and the others' parsers start in a sandbox."""

import ast
import posixpath
import re
import sys
import warnings
from typing import NamedTuple

from ghostlab_discovery.skills.skill import Skill
from ghostlab_formats.checks.finding_kinds.skills import SKILL_FILE_UNCHECKED, SKILL_SCRIPT_SYNTAX
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import utf8
from ghostlab_formats.errors import GhostlabError, HarnessError, InterruptedWorkError
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed
from ghostlab_formats.text.wording import gist
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Sandbox, lease

# By program, the ways to have it parse its input. A script is sound if one of them accepts it.
_PARSERS = {
    "bash": [["-O", "extglob", "-n"]],
    "node": [["--input-type=commonjs", "--check"], ["--input-type=module", "--check"]],
    "ruby": [["-c"]],
}
_BY_SUFFIX = {".py": "python", ".sh": "bash", ".bash": "bash", ".rb": "ruby"} | dict.fromkeys(
    (".js", ".mjs", ".cjs"), "node"
)
_SHEBANG = re.compile(r"#!\S*/(?:env +(?:-\S+ +)*)?([a-z]+)")
# It opens with what is a command to the shell and a string to another language, and hands itself over to that.
_TWO_LANGUAGES = re.compile(r"""(?:[ \t]*(?:#.*)?\n)++((?:["']{3}|(["'])(?::|exec|true|eval)\2).*)""")
_BY_INTERPRETER = {"sh": "bash", "uv": "python"} | {name: name for name in ("python", *_PARSERS)}
_NEWER_PYTHON = re.compile(r"""(?i)\b(r?[ft]|[ft]r)["']|^\s*(type \w+|(async )?(def|class) \w+\[|except .*,)""")
_LINE_NUMBER = re.compile(r"(?:line |\[stdin\]:|-:)(\d+)")
_CAUSE = re.compile(r"(?im)(?:syntax ?error|unexpected).*$")


class Script(NamedTuple):
    skill: Skill
    path: str
    language: str

    @property
    def text(self) -> str:
        return self.skill.texts[self.path]

    def fault(self, line: int, cause: str, doubt: str = "") -> Finding:
        is_meant_to_run = self.path.startswith("scripts/") or self.path in self.skill.text or self.text[:2] == "#!"
        if re.search(r"(?i)template|example|fixture|asset|evals/|(?<![a-z])tests?/", self.path) or not is_meant_to_run:
            doubt = doubt or " It may be a template or an example."
        elif "\ufffd" in cause or "token '<'" in cause:
            doubt = " It may be in another encoding than UTF-8, or hold JSX."
        message, severity = f"It does not parse: {cause.rstrip('.')}.{doubt}", "warning" if doubt else "error"
        return self.skill.finding(SKILL_SCRIPT_SYNTAX, message, line, self.path, severity=severity)

    def unchecked(self, why: GhostlabError) -> Finding:
        return self.skill.finding(SKILL_FILE_UNCHECKED, f"It was not parsed. {gist(str(why))}", file=self.path)


def scripts_of(skill: Skill) -> list[Script]:
    languages = {path: _language(path, text) for path, text in skill.texts.items()}
    return [Script(skill, path, language) for path, language in languages.items() if language]


def python_fault(script: Script) -> Finding | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(script.text)
    except SyntaxError as error:
        may_be_newer = "never closed" not in error.msg and _NEWER_PYTHON.search(error.text or "")
        is_in_doubt = "f-string" in error.msg or may_be_newer
        doubt = f" It may need a newer Python than {sys.version_info.major}.{sys.version_info.minor}."
        return script.fault(error.lineno or 1, error.msg, doubt if is_in_doubt else "")
    except (ValueError, RecursionError, MemoryError):
        return script.unchecked(HarnessError("It is too deeply nested."))
    return None


async def other_faults(work: Work, config: SandboxConfig, scripts: list[Script]) -> list[Finding | None]:
    """One for each script."""
    if not scripts:
        return []
    programs = [Program(argv=[name], cwd=config.workdir) for name in sorted({each.language for each in scripts})]
    try:
        async with lease(work, SandboxNeed(config=config, programs=programs)) as sandbox:
            return [await _parse_in(sandbox, script) for script in scripts]
    except InterruptedWorkError:
        raise
    except GhostlabError as error:
        return [script.unchecked(error) for script in scripts]


async def _parse_in(sandbox: Sandbox, script: Script) -> Finding | None:
    faults = []
    for flags in _PARSERS[script.language]:
        try:
            done = await sandbox.run(Program(argv=[script.language, *flags]), stdin=utf8(script.text))
        except InterruptedWorkError:
            raise
        except GhostlabError as error:
            return script.unchecked(error)
        if done.exit_code == 0:
            return None
        line, causes = _LINE_NUMBER.search(done.stderr), _CAUSE.findall(done.stderr)
        if not (line and causes):
            return script.unchecked(HarnessError(f"{script.language} ended with code {done.exit_code}."))
        faults.append((int(line[1]), causes[-1 if script.language == "node" else 0][:200]))
    # The reading that got furthest is the one that the author meant.
    return script.fault(*max(faults))


def _language(path: str, text: str) -> str | None:
    if shebang := _SHEBANG.match(text):
        language = _BY_INTERPRETER.get(shebang[1])
        if language == "bash" and (opening := _TWO_LANGUAGES.match(text)) and re.search(r"\$\{?0", text):
            language = "node" if re.search(r"\s//", opening[1]) else "python"
        return None if path.endswith((".ts", ".mts")) else language
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])
