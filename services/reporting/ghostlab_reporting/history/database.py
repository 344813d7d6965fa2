"""Connections, migrations and checks of the history database."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_reporting.history.location import LOCK_PATIENCE_SECONDS, VERSION_TABLE, Location, file_damage
from ghostlab_reporting.history.tables import metadata

MIGRATIONS = Path(__file__).with_name("migrations")
REVISIONS = sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/r*.py"))
CONNECT_SECONDS = 10

_ADVISORY_LOCK = 0x67686F7374
_version = sa.Table(VERSION_TABLE, sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))
# Alembic keeps the running migration in module globals.
_one_migration = threading.Lock()


def describe(location: Location) -> str:
    """The database as messages name it, with no password."""
    if location.path:
        return str(location.path)
    return _url(location).set(drivername="postgresql", query={}).render_as_string(hide_password=True)


@contextmanager
def reading(location: Location) -> Iterator[sa.Connection]:
    try:
        with _engine(location).connect() as connection:
            yield connection
    except DBAPIError as error:
        raise HarnessError(f"{describe(location)}: {str(error.orig).splitlines()[0]}") from None


@contextmanager
def writing(location: Location) -> Iterator[sa.Connection]:
    """One transaction on the latest schema. Writers take turns, so that two cannot both migrate."""
    if location.path:
        _make_folder(location.path.parent)
    with reading(location) as connection:
        lock = "BEGIN IMMEDIATE" if location.path else f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"
        connection.exec_driver_sql(lock)
        if (found := revision(connection, location)) is None:
            _create(connection)
        elif found != REVISIONS[-1]:
            migrate(connection)
        yield connection
        connection.commit()


def revision(connection: sa.Connection, location: Location) -> str | None:
    """None for a database with no history in it."""
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    found: str | None = connection.scalar(sa.select(_version.c.version_num))
    if found is not None and found not in REVISIONS:
        raise HarnessError(
            f"{describe(location)} has the schema {found}, of a later version. Upgrade ghostlab-platform."
        )
    return found


def initialize(location: Location) -> None:
    with writing(location):
        pass


def problems(location: Location) -> list[str]:
    """Changes nothing."""
    if location.is_missing:
        return ["There is no such file. Run `ghostlab db init`."]
    if location.path and (damage := file_damage(location.path)):
        return damage
    with reading(location) as connection:
        found = revision(connection, location)
        if found != REVISIONS[-1]:
            return [f"The schema is {found or 'missing'}, and the latest is {REVISIONS[-1]}. Run `ghostlab db init`."]
        return list(_missing_parts(sa.inspect(connection)))


def _missing_parts(inspector: sa.Inspector) -> Iterator[str]:
    for table in metadata.sorted_tables:
        if not inspector.has_table(table.name):
            yield f"The table {table.name} is missing."
            continue
        present = {part["name"] for part in [*inspector.get_columns(table.name), *inspector.get_indexes(table.name)]}
        for name in [column.name for column in table.columns] + [index.name for index in table.indexes]:
            if name not in present:
                yield f"The table {table.name} lacks {name}."


def _create(connection: sa.Connection) -> None:
    """The same as all migrations in turn, without the half second that Alembic takes to load."""
    metadata.create_all(connection)
    _version.create(connection, checkfirst=True)
    connection.execute(_version.insert(), {"version_num": REVISIONS[-1]})


def migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with _one_migration:
        command.upgrade(config, "head")


def _engine(location: Location) -> sa.Engine:
    options = {"timeout": LOCK_PATIENCE_SECONDS} if location.path else {"connect_timeout": CONNECT_SECONDS}
    try:
        return sa.create_engine(_url(location), poolclass=sa.NullPool, connect_args=options)
    except ImportError:
        raise UsageError("PostgreSQL needs the `postgres` extra. Run: pip install 'psycopg[binary]'") from None


def _url(location: Location) -> sa.URL:
    if location.path:
        return sa.URL.create("sqlite", database=str(location.path.resolve()))
    try:
        return sa.make_url(location.postgres_url)
    except (ArgumentError, ValueError):
        raise UsageError("The database URL is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/NAME.") from None


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HarnessError(f"The folder {folder} cannot be made: {error.strerror}.") from None
