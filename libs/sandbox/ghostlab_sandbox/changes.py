"""What happened to a sandbox's files between two moments."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Changes:
    created: list[str] = field(default_factory=list)
    modified: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.created or self.modified or self.deleted)


@dataclass(frozen=True)
class Snapshot:
    roots: list[str] | None
    differences: dict[str, list[str | None]]
    """The state at the sandbox's first snapshot and the state now, for each path where they differ."""

    def changes_until(self, later: "Snapshot") -> Changes:
        changes = Changes()
        for path, (first, _) in sorted({**self.differences, **later.differences}.items()):
            before, after = (snapshot.differences.get(path, [first])[-1] for snapshot in (self, later))
            if before != after:
                kind = changes.created if before is None else changes.deleted if after is None else changes.modified
                kind.append(path)
        return changes
