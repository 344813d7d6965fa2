"""Create or check the history database."""

import typer

from ghostlab_cli.history import DbOption, find_database
from ghostlab_cli.terminal import say, warn
from ghostlab_reporting.history import database
from ghostlab_reporting.history.location import Location

app = typer.Typer()


@app.command()
def init(db: DbOption = None) -> None:
    """Create the tables, or bring them up to date. No run is lost."""
    location = _chosen(db)
    database.initialize(location)
    say(f"{database.describe(location)} is ready, with the schema {database.REVISIONS[-1]}.")


@app.command()
def verify(db: DbOption = None) -> None:
    """Check the schema, and a SQLite file's integrity. Changes nothing, and exits 1 on a problem."""
    location = _chosen(db)
    if problems := database.problems(location):
        warn("\n".join(f"{database.describe(location)}: {problem}" for problem in problems))
        raise typer.Exit(1)
    say(f"{database.describe(location)} is sound, with the schema {database.REVISIONS[-1]}.")


def _chosen(db: str | None) -> Location:
    location = find_database(db)
    if location.in_place_of:
        warn(f"{location.in_place_of} is another program's database, so it is left as it is. Ours lies beside it.")
    return location
