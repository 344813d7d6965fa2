"""A target as services need it, be it written out or described by a published file."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from ghostlab.frontend import warn
from ghostlab.jobs.typed_target import ONLY_PUBLISHED_INPUTS, typed_inputs
from ghostlab.options import Options
from ghostlab_formats.errors import UsageError
from ghostlab_formats.publishing.inputs import Inputs, input_key
from ghostlab_formats.security.literals import Variables
from ghostlab_formats.security.secrets import Secrets, map_strings
from ghostlab_formats.targets.expansion import expand_target, warn_of_unset_variables, with_connection
from ghostlab_formats.targets.target import Connection, Target
from ghostlab_formats.text.wording import count


@dataclass
class _Operation:
    inputs: dict[str, str | list[str]]
    closing: ExitStack
    described: dict[str, Target] = field(default_factory=dict)


_current: ContextVar[_Operation] = ContextVar("operation")


@contextmanager
def preparing_targets(options: Options) -> Iterator[None]:
    """For the length of an operation. Its bundles are unpacked once, and removed at the end."""
    with ExitStack() as closing:
        closing.callback(_current.reset, _current.set(_Operation(typed_inputs(options.get("input")), closing)))
        yield


def input_words(options: Options) -> list[str]:
    """`--input` as it would be typed again, with a variable in place of each value that could be a secret."""
    shown = Variables(prefix="INPUT_").in_connection(Connection(inputs=typed_inputs(options.get("input")))).inputs
    lists = {name: [given] if isinstance(given, str) else given for name, given in shown.items()}
    return [word for name, values in lists.items() for value in values for word in ("--input", f"{name}={value}")]


def prepared(target: Target, secrets: Secrets, base: Path | None = None) -> Target:
    """For a command that gives no verdict on a published file."""
    target = prepared_with_listing(target, secrets, base)
    if target.listing and (errors := sum(finding.blocks for finding in target.listing.findings)):
        warn(f"warning: {target.listing.file} has {count(errors, 'error')}. `ghostlab check` shows each.")
    return target.model_copy(update={"listing": None})


def prepared_with_listing(target: Target, secrets: Secrets, base: Path | None = None) -> Target:
    operation = _current.get(None)
    if not target.connection.published:
        if operation and operation.inputs:
            raise UsageError(ONLY_PUBLISHED_INPUTS)
        return expand_target(target, secrets, base)
    assert operation
    if (key := target.to_json()) not in operation.described:
        operation.described[key] = _described(target, secrets, base or Path(), operation)
    return operation.described[key].model_copy(deep=True)


def _described(target: Target, secrets: Secrets, base: Path, operation: _Operation) -> Target:
    """Only the user's own words are expanded. `${VAR}` in the file is text, as it is to a host."""
    from ghostlab._internal.inputs.published import described_by

    written = {input_key(name): value for name, value in (target.connection.inputs | operation.inputs).items()}
    own = secrets.expand_document(target.connection.model_copy(update={"inputs": {}}))
    warn_of_unset_variables(target.id, own)
    inputs = Inputs(map_strings(written, lambda text: _expanded(text, secrets)), secrets, base)
    connection, listing = described_by(base / Path(own.published).expanduser(), own, inputs, operation.closing)
    if bool(connection.url) != target.is_remote:
        raise UsageError(f"{listing.file}: it no longer describes a {target.transport} server. Correct `transport`.")
    return with_connection(target.model_copy(update={"listing": listing}), connection, secrets, base)


def _expanded(text: str, secrets: Secrets) -> str:
    """Only `${VAR}`, since a password may well hold a `$`."""

    def value_of(reference: re.Match[str]) -> str:
        if (value := secrets.expand(reference[0])) == reference[0]:
            raise UsageError(f"An input names {reference[0]}, which is not set. Export it.")
        return value

    return re.sub(r"\$\{[A-Za-z_][^{}]*\}", value_of, text)
