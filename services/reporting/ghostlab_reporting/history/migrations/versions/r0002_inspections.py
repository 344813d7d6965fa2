"""The versions of each target's definitions."""

import sqlalchemy as sa
from alembic import op

revision = "r0002"
down_revision = "r0001"


def upgrade() -> None:
    op.create_table(
        "history_inspections",
        sa.Column("target", sa.Text, primary_key=True),
        sa.Column("seen_at", sa.Text, primary_key=True),
        sa.Column("server", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("tools", sa.Integer, nullable=False),
        sa.Column("errors", sa.Integer),
        sa.Column("warnings", sa.Integer),
    )
