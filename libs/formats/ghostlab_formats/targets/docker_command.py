"""A command of Docker, Podman or nerdctl, read as far as the lab knows its flags."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import NamedTuple, Self

ENGINES = ("docker", "podman", "nerdctl")
ENGINE_SETTING = re.compile(
    r"(DOCKER|PODMAN|CONTAINERS?|CONTAINERD|NERDCTL|COMPOSE|STORAGE|XDG|DBUS|SSH|SSL_CERT)_\w+|REGISTRY_AUTH_FILE"
    r"|PATH|PATHEXT|HOME|USER|TMPDIR|TEMP|TMP|USERPROFILE|(LOCAL)?APPDATA|PROGRAM(DATA|FILES)|SYSTEMROOT",
    re.IGNORECASE,
)
"""The variables that an engine's own program reads."""

RUN_IN_A_SCRIPT = re.compile(rf"(?<![^\s;&|(])((?:[\w./-]*/)?(?:{'|'.join(ENGINES)})) +(?:container +)?run(?=\s)")

_SHORT = {
    "-a": "--attach",
    "-c": "--cpu-shares",
    "-d": "--detach",
    "-e": "--env",
    "-h": "--hostname",
    "-i": "--interactive",
    "-l": "--label",
    "-m": "--memory",
    "-p": "--publish",
    "-P": "--publish-all",
    "-q": "--quiet",
    "-t": "--tty",
    "-u": "--user",
    "-v": "--volume",
    "-w": "--workdir",
    "--net": "--network",
}
_SWITCHES = {
    *("--detach", "--interactive", "--tty", "--quiet", "--rm", "--init", "--read-only", "--no-healthcheck"),
    *("--sig-proxy", "--replace", "--privileged", "--publish-all", "--use-api-socket", "--env-host"),
}
_WITH_A_VALUE = {
    *("--env", "--env-file", "--volume", "--mount", "--tmpfs", "--user", "--workdir", "--entrypoint", "--name"),
    *("--platform", "--pull", "--network", "--hostname", "--label", "--attach", "--expose", "--restart"),
    *("--memory", "--memory-swap", "--memory-reservation", "--cpus", "--cpu-shares", "--shm-size", "--ulimit"),
    *("--pids-limit", "--cap-drop", "--security-opt", "--log-driver", "--log-opt", "--stop-signal", "--stop-timeout"),
    *("--publish", "--add-host", "--dns", "--link", "--volumes-from", "--device", "--gpus", "--cap-add", "--group-add"),
    *("--pid", "--ipc", "--uts", "--userns", "--cgroupns", "--pod", "--secret", "--sysctl", "--runtime"),
}
_CHOOSE_THE_ENGINE = ("--host", "-H", "--context", "-c", "--config", "--connection", "--url", "--namespace", "-n")


class Flag(NamedTuple):
    name: str
    """In its long form."""
    value: str | None = None

    @property
    def words(self) -> list[str]:
        return [self.name if self.value is None else f"{self.name}={self.value}"]

    @property
    def is_on(self) -> bool:
        return self.value is None or self.value.lower() in ("1", "t", "true")


@dataclass
class DockerCommand:
    engine: list[str]
    """The program, and the flags that choose its daemon."""
    rest: list[str]
    """What follows the flags that were read: for `run`, the image and its arguments, or a flag that is not known."""
    is_run: bool = False
    flags: list[Flag] = field(default_factory=list)

    @classmethod
    def read(cls, argv: Sequence[str]) -> Self | None:
        """None for any other program."""
        if not argv or engine_name(argv[0]) not in ENGINES:
            return None
        end = 1
        while end < len(argv) and argv[end].partition("=")[0] in _CHOOSE_THE_ENGINE:
            end += 1 if "=" in argv[end] else 2
        match list(argv[end:]):
            case ["run", *rest] | ["container", "run", *rest]:
                return cls(list(argv[:end]), rest, is_run=True, flags=list(_take_flags(rest)))
        return cls(list(argv[:end]), list(argv[end:]))

    @property
    def argv(self) -> list[str]:
        run = ["run", *(word for flag in self.flags for word in flag.words)] if self.is_run else []
        return [*self.engine, *run, *self.rest]

    @property
    def image(self) -> str | None:
        return self.rest[0] if self.is_run and self.rest and not self.rest[0].startswith("-") else None

    def values(self, name: str) -> list[str]:
        return [flag.value or "" for flag in self.flags if flag.name == name]

    def last(self, name: str) -> str | None:
        return next(reversed(self.values(name)), None)

    def has(self, switch: str) -> bool:
        return next((flag.is_on for flag in reversed(self.flags) if flag.name == switch), False)


def engine_name(program: str) -> str:
    return PureWindowsPath(program).name.lower().removesuffix(".exe")  # It takes both kinds of slash.


def engine_in_script(argv: Sequence[str]) -> str | None:
    """The engine's program, in a command such as `sh -c 'cd app && docker run -i app'`."""
    is_a_script = len(argv) > 2 and engine_name(argv[0]).endswith("sh") and re.fullmatch(r"-\w*c", argv[1])
    return found[1] if is_a_script and (found := RUN_IN_A_SCRIPT.search(argv[2])) else None


def _take_flags(words: list[str]) -> Iterator[Flag]:
    """Stops at a flag that is not known, since nothing tells whether the next word is its value."""
    while words and (flags := _flags_in(words[0])):
        is_open = flags[-1].name in _WITH_A_VALUE and flags[-1].value is None
        if is_open and len(words) < 2:
            return
        words.pop(0)
        yield from flags[:-1]
        yield Flag(flags[-1].name, words.pop(0)) if is_open else flags[-1]
    if words[:1] == ["--"]:
        words.pop(0)


def _flags_in(word: str) -> list[Flag]:
    """Short flags may share a word, as in `-ie` and `-eNAME=value`. It is empty unless all are known."""
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        name = _SHORT.get(name, name)
        return [Flag(name, value if equals else None)] if name in _SWITCHES | _WITH_A_VALUE else []
    if not word.startswith("-") or not (name := _SHORT.get(word[:2], "")):
        return []
    if (rest := word[2:]) and name in _SWITCHES and not rest.startswith("="):
        return [Flag(name), *others] if (others := _flags_in(f"-{rest}")) else []
    return [Flag(name, rest.removeprefix("=") if rest else None)]
