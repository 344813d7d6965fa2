"""What hosts give an agent that has skills: their descriptions first, a tool to load one, files, and scripts."""

import posixpath
import shlex
import time

from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.document import JsonObject, utf8
from ghostlab_formats.errors import HarnessError, InterruptedWorkError
from ghostlab_formats.reports.results import excerpt
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, Program
from ghostlab_mcp.validation import misfit
from ghostlab_sandbox import Sandbox, TooLargeError
from ghostlab_wire.v1.conversation import Skill

LONGEST_OUTPUT = 30_000
LARGEST_FILE = 2**20
SECONDS_FOR_A_COMMAND = 120

_TEXT = {"type": "string"}
# By name: its description, and its arguments. Each is a method of OwnTools.
_TOOLS: dict[str, tuple[str, JsonObject]] = {
    "load_skill": ("Gives the instructions of one of your skills.", {"name": _TEXT}),
    "read_file": ("Gives a file's text, or lists a folder.", {"path": _TEXT}),
    "write_file": ("Makes or replaces a text file.", {"path": _TEXT, "text": _TEXT}),
    "run_command": ("Runs a shell command in your working directory, such as a skill's script.", {"command": _TEXT}),
}
_INTERPRETERS = ("python", "python3", "bash", "sh", "node", "ruby")


class _RefusedError(Exception):
    """The model is told why."""


class OwnTools:
    """With no isolation it is on the user's machine. It then stays in its own folder, and runs only skills' scripts."""

    def __init__(self, sandbox: Sandbox, folder: str, skills: list[Skill]) -> None:
        self._sandbox = sandbox
        self._folder = sandbox.path(folder)
        self._skills = {skill.name: skill for skill in skills}
        self._is_isolated = "private_files" in sandbox.record.guarantees

    @property
    def instructions(self) -> str:
        listed = "\n".join(f"- {skill.name}: {' '.join(skill.description.split())}" for skill in self._skills.values())
        skills = f"You have these skills. When a request fits one, call load_skill first, and follow it.\n{listed}"
        return f"Your working directory is {self._folder}." + (f"\n\n{skills}" if listed else "")

    @property
    def definitions(self) -> dict[str, JsonObject]:
        return {
            name: {
                "name": name,
                "description": description,
                "inputSchema": {"type": "object", "properties": arguments, "required": list(arguments)},
            }
            for name, (description, arguments) in _TOOLS.items()
            if self._skills or name != "load_skill"
        }

    async def call(self, name: str, arguments: JsonObject) -> ToolCall:
        call, started = ToolCall(tool=name, arguments=arguments, status="completed"), time.monotonic()
        try:
            if problem := misfit(self.definitions[name]["inputSchema"], arguments):
                raise _RefusedError(problem)
            call.result = await getattr(self, f"_{name}")(*(arguments[key] for key in _TOOLS[name][1]))
        except InterruptedWorkError:
            raise
        except (_RefusedError, OSError, ValueError, TooLargeError, HarnessError) as error:
            call.status, call.error, call.failure_cause = "failed", str(error), "tool_error"
        call.duration_ms = round((time.monotonic() - started) * 1000, 1)
        return call

    async def _load_skill(self, name: str) -> str:
        if (skill := self._skills.get(name)) is None:
            raise _RefusedError(f"There is no skill {name}. Choose from: {', '.join(self._skills)}.")
        folder = self._folder_of(skill)
        return f"The skill's folder is {folder}. Its relative paths start there.\n\n{skill.text}"

    async def _read_file(self, path: str) -> str:
        if listed := await self._sandbox.list_files(self._located(path), 200):
            return "\n".join(listed)
        return (await self._sandbox.read_file(self._located(path), limit=LARGEST_FILE)).decode(errors="replace")

    async def _write_file(self, path: str, text: str) -> str:
        located = self._located(path)
        if not self._is_isolated and _is_under(located, *map(self._folder_of, self._skills.values())):
            raise _RefusedError("A skill's own files cannot be changed.")
        await self._sandbox.put_files({located: utf8(text)})
        return f"Wrote {path}."

    async def _run_command(self, command: str) -> str:
        argv = ["sh", "-c", 'exec "$(command -v bash || echo sh)" -c "$0"', command]
        program = Program(argv=argv if self._is_isolated else self._script_in(command), cwd=self._folder)
        done = await self._sandbox.run(program, timeout=SECONDS_FOR_A_COMMAND)
        output = excerpt(done.stdout + done.stderr, LONGEST_OUTPUT)
        if done.timed_out or done.exit_code:
            ending = (
                f"It was stopped after {SECONDS_FOR_A_COMMAND} s" if done.timed_out else f"Exit code {done.exit_code}"
            )
            raise _RefusedError(f"{ending}.\n{output}")
        return output

    def _script_in(self, command: str) -> list[str]:
        words = shlex.split(command)
        script = next(iter(words[1:] if words and words[0] in _INTERPRETERS else words), "")
        if not any(_is_under(script, self._folder_of(skill)) for skill in self._skills.values()):
            raise _RefusedError(
                "There is no shell here. Give one of a skill's scripts by its full path, with arguments."
            )
        return words

    def _folder_of(self, skill: Skill) -> str:
        return self._sandbox.path(posixpath.dirname(skill.path))

    def _located(self, path: str) -> str:
        located = self._sandbox.path(posixpath.join(self._folder, path))
        if not (self._is_isolated or _is_under(located, self._sandbox.path(SANDBOX_ROOT), self._folder)):
            raise _RefusedError(f"{path} is outside your working directory.")
        return located


def _is_under(path: str, *folders: str) -> bool:
    return any(f"{posixpath.normpath(path)}/".startswith(f"{posixpath.normpath(folder)}/") for folder in folders)
