"""How much of a plan a run covers: flags beat `--profile`, which beats the spec's `test` section."""

from dataclasses import dataclass, field
from typing import Self

from ghostlab.options import Options, RunProfile
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.plan import SUITES
from ghostlab_formats.jobs.spec import RunSettings
from ghostlab_formats.reports.results import CaseFilters
from ghostlab_formats.text.spelling import nearest
from ghostlab_wire.v1.common import Depth

_SUITES_OF_PROFILE: dict[RunProfile, list[str]] = {
    "smoke": ["smoke", "edge", "regression"],
    "nightly": [],
    "release": [],
}
_ATTEMPTS_FOR_A_RELEASE = 3


@dataclass(frozen=True)
class Scope:
    profile: RunProfile | None = None
    suites: list[str] = field(default_factory=list)
    cases: list[str] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    approved_only: bool = False
    repeat: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_known("--suite", "suite", self.suites, list(SUITES))

    @classmethod
    def of(cls, options: Options) -> Self:
        suites, cases = names_in(options.get("suite")), options.get("case") or []
        return cls(options.get("profile"), suites, cases, repeat=options.get("repeat"), seed=options.get("seed") or 0)

    @property
    def depth(self) -> Depth:
        return "deep" if self.profile in ("nightly", "release") else "default"

    def filters(self, settings: RunSettings) -> CaseFilters:
        preset = _SUITES_OF_PROFILE[self.profile] if self.profile else settings.suites
        # A case that is asked for by name runs, whatever suite it is in.
        suites = self.suites or ([] if self.cases else list(preset))
        approved_only = self.approved_only or settings.approved_only
        return CaseFilters(suites=suites or None, approved_only=approved_only, hosts=self.hosts, cases=self.cases)

    def attempts(self, settings: RunSettings) -> int:
        return self.repeat or (_ATTEMPTS_FOR_A_RELEASE if self.profile == "release" else settings.repeat)

    def words(self) -> list[str]:
        """The flags that make another run explore the same inputs."""
        return [
            *(["--profile", "nightly"] if self.depth == "deep" else []),
            *(["--seed", str(self.seed)] if self.seed else []),
        ]


def names_in(values: list[str] | None) -> list[str]:
    """The names in a flag that may be repeated, or hold several with commas between."""
    return list(dict.fromkeys(name.strip() for value in values or [] for name in value.split(",") if name.strip()))


def require_known(flag: str, noun: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            near = nearest(name, known)
            advice = f"Did you mean '{near}'?" if near else f"Choose from: {', '.join(known) or 'none'}."
            raise UsageError(f"{flag}: there is no {noun} '{name}'. {advice}")
