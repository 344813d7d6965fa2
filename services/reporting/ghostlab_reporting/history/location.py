"""Where the history is kept. A SQLite file that another program made is read, and never opened for writing."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ghostlab_formats.errors import HarnessError, UsageError

VERSION_TABLE = "history_version"
LOCK_PATIENCE_SECONDS = 30

_POSTGRES_SCHEMES = ("postgres", "postgresql", "postgresql+psycopg")
_WAL_HEADER = slice(18, 20), b"\2\2"


@dataclass(frozen=True)
class Location:
    path: Path | None = None
    postgres_url: str = ""
    in_place_of: Path | None = None
    """The other program's file, such as Ghostlab's, beside which `path` lies."""

    @property
    def is_missing(self) -> bool:
        return self.path is not None and not self.path.exists()


def locate(database: str | Path) -> Location:
    """`database` is the path of a SQLite file, a `sqlite:///` URL or a `postgresql://` URL."""
    scheme, is_url, rest = str(database).partition("://")
    if is_url and scheme in _POSTGRES_SCHEMES:
        return Location(postgres_url=f"postgresql+psycopg://{rest}")
    if is_url and scheme != "sqlite":
        raise UsageError(f"A database URL cannot start with {scheme}://. Give a file's path or a postgresql:// URL.")
    path = Path(rest.removeprefix("/") if is_url else database).expanduser()
    if not _belongs_to_another_program(path):
        return Location(path)
    beside = path.with_name(f"{path.stem}-history{path.suffix}")
    if _belongs_to_another_program(beside):
        raise UsageError(f"Both {path} and {beside} belong to other programs. Name another file with --db.")
    return Location(beside, in_place_of=path)


def file_damage(path: Path) -> list[str]:
    """What SQLite's own checks find."""
    with _reading(path) as connection:
        damage = [text for (text,) in connection.execute("PRAGMA integrity_check") if text != "ok"]
        orphans = {table for table, *_ in connection.execute("PRAGMA foreign_key_check")}
    return damage + [f"{table} has rows whose parent is gone" for table in sorted(orphans)]


def _belongs_to_another_program(path: Path) -> bool:
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a database file, such as {path / 'ghostlab.sqlite3'}.")
    if not path.exists():
        return False
    with _reading(path) as connection:
        names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    return bool(names) and VERSION_TABLE not in names


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{path.resolve().as_uri()}?{_read_only_options(path)}"
        with closing(sqlite3.connect(uri, uri=True, timeout=LOCK_PATIENCE_SECONDS)) as connection:
            yield connection
    except (sqlite3.Error, OSError) as error:
        raise HarnessError(f"{path} cannot be read as a SQLite database: {error}. It was left as it is.") from None


def _read_only_options(path: Path) -> str:
    """Even a reader leaves -wal and -shm files beside an idle database in WAL mode, unless it is opened immutable."""
    where, mark = _WAL_HEADER
    with path.open("rb") as file:
        is_idle_wal = file.read(where.stop)[where] == mark and not Path(f"{path}-wal").exists()
    return "immutable=1" if is_idle_wal else "mode=ro"
