"""Runs, and how each of their cases ended."""

import sqlalchemy as sa
from alembic import op

revision = "r0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "history_runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("finished_at", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("verdict", sa.Text),
        sa.Column("passed", sa.Integer, nullable=False),
        sa.Column("executed", sa.Integer, nullable=False),
        sa.Column("harness_errors", sa.Integer, nullable=False),
        sa.Column("distinct_cases", sa.Integer, nullable=False),
        sa.Column("flaky_cases", sa.Integer, nullable=False),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.Column("cost_usd", sa.Double),
    )
    op.create_index("history_runs_by_target", "history_runs", ["target", "finished_at"])
    op.create_table(
        "history_cases",
        sa.Column("run_id", sa.Text, sa.ForeignKey("history_runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("case_id", sa.Text, primary_key=True),
        sa.Column("host", sa.Text, primary_key=True),
        sa.Column("passed", sa.Integer, nullable=False),
        sa.Column("failed", sa.Integer, nullable=False),
    )
