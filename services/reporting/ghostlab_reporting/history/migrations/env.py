"""Alembic's entry point. `database.writing` hands it a connection whose transaction holds the write lock."""

from alembic import context

from ghostlab_reporting.history.location import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
