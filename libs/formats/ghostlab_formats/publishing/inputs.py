"""The values that a published file asks its user for."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import gist, some


@dataclass(frozen=True, kw_only=True)
class Input:
    name: str
    about: str = ""
    type: str = "string"
    is_required: bool = False
    is_secret: bool = False
    is_repeated: bool = False
    default: Sequence[str] | None = None
    choices: Sequence[str] = ()
    least: float = -math.inf
    most: float = math.inf


def input_key(name: str) -> str:
    """`--api-key`, `API_KEY` and `api_key` name one input."""
    return re.sub(r"\W+", "_", name.lstrip("-")).upper()


class Inputs:
    """Only what the user gave is used. A file cannot help itself to a variable of their environment."""

    def __init__(self, given: Mapping[str, str | list[str]], secrets: Secrets, folder: Path) -> None:
        self._given = {input_key(name): [each] if isinstance(each, str) else each for name, each in given.items()}
        self._secrets = secrets
        self._folder = folder
        self._asked: dict[str, Input] = {}
        self._missing: dict[str, Input] = {}

    def has(self, name: str) -> bool:
        return input_key(name) in self._given

    def offer(self, wanted: Input) -> None:
        """Lets the user give it, even if nothing then asks for its value."""
        self._asked[input_key(wanted.name)] = wanted

    def values_of(self, wanted: Input) -> list[str] | None:
        self.offer(wanted)
        key = input_key(wanted.name)
        if key not in self._given:
            if wanted.is_required and not any(wanted.default or ()):
                self._missing[key] = wanted
            return None if wanted.default is None else list(wanted.default)
        values = [self._checked(wanted, value) for value in self._given[key]]
        if len(values) > 1 and not wanted.is_repeated:
            raise UsageError(f"The input {wanted.name} takes one value. Give it once.")
        for value in filter(None, values if wanted.is_secret else ()):
            self.keep_secret(key, value)
        return values

    def keep_secret(self, name: str, value: str) -> None:
        known = self._secrets.values
        if value not in known.values():
            known[name if name not in known else f"{name}_{len(known)}"] = value

    def finish(self, file: str) -> None:
        """Names all that is missing at once."""
        if unknown := [key for key in self._given if key not in self._asked]:
            names = some((each.name.lstrip("-") for each in self._asked.values()), most=30)
            choice = f"Its inputs are: {names}." if names else "It has none here. A variable is set with --env."
            raise UsageError(f"{file} has no input {unknown[0].lower()}. {choice}")
        if self._missing:
            raise UsageError("\n".join([f"{file} needs a value for each of these. Add:", *self._flags()]))

    def _flags(self) -> list[str]:
        flags = []
        for key, wanted in self._missing.items():
            name = wanted.name.lstrip("-") if re.fullmatch(r"[\w.-]+", wanted.name) else key.lower()
            flag = f"'{name}=${{{key}}}'" if wanted.is_secret else f"{name}=VALUE"
            flags.append(f"  --input {flag}  {gist(wanted.about, 120)}".rstrip())
        return flags

    def _checked(self, wanted: Input, value: str) -> str:
        if wanted.choices and value not in wanted.choices:
            raise UsageError(f"The input {wanted.name} must be one of: {some(wanted.choices, most=20)}.")
        if wanted.type == "boolean":
            if value.lower() not in ("true", "false"):
                raise UsageError(f"The input {wanted.name} must be true or false.")
            return value.lower()
        if wanted.type == "number":
            if not re.fullmatch(r"-?\d+(\.\d+)?", value, re.ASCII):
                raise UsageError(f"The input {wanted.name} must be a number, such as 30 or 0.5.")
            if not wanted.least <= float(value) <= wanted.most:
                bound = f"at least {wanted.least:g}" if float(value) < wanted.least else f"at most {wanted.most:g}"
                raise UsageError(f"The input {wanted.name} must be {bound}.")
        if wanted.type in ("directory", "file", "filepath") and value:
            # The server starts elsewhere. A spec's path starts at the spec, and a typed one where the user stands.
            places = [(folder / Path(value).expanduser()).absolute() for folder in (self._folder, Path())]
            return str(next(filter(Path.exists, places), places[-1]))
        return value
