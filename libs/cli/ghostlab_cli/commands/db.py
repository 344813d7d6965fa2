"""Create or check the history database."""

import typer

from ghostlab.runs.history import examine_database
from ghostlab_cli.options import DbOption
from ghostlab_cli.output import on_terminal
from ghostlab_cli.terminal import say, warn

app = typer.Typer()


@app.command()
def init(db: DbOption = None) -> None:
    """Create the tables, or bring them up to date. No run is lost."""
    with on_terminal():
        state = examine_database(db, initialize=True)
    say(f"{state.name} is ready, with the schema {state.schema}.")


@app.command()
def verify(db: DbOption = None) -> None:
    """Check the schema, and a SQLite file's integrity. Changes nothing, and exits 1 on a problem."""
    with on_terminal():
        state = examine_database(db, initialize=False)
    if state.problems:
        warn("\n".join(f"{state.name}: {problem}" for problem in state.problems))
        raise typer.Exit(1)
    say(f"{state.name} is sound, with the schema {state.schema}.")
