"""The schema as the code expects it. Each change needs a file in migrations/versions."""

from sqlalchemy import BigInteger, Column, Double, ForeignKey, Index, Integer, MetaData, Table, Text

metadata = MetaData()

runs = Table(
    "history_runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("target", Text, nullable=False),
    Column("finished_at", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("verdict", Text),
    Column("passed", Integer, nullable=False),
    Column("executed", Integer, nullable=False),
    Column("harness_errors", Integer, nullable=False),
    Column("distinct_cases", Integer, nullable=False),
    Column("flaky_cases", Integer, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("cost_usd", Double),
    Index("history_runs_by_target", "target", "finished_at"),
)

cases = Table(
    "history_cases",
    metadata,
    Column("run_id", Text, ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("case_id", Text, primary_key=True),
    Column("host", Text, primary_key=True),
    Column("passed", Integer, nullable=False),
    Column("failed", Integer, nullable=False),
)

inspections = Table(
    "history_inspections",
    metadata,
    Column("target", Text, primary_key=True),
    Column("seen_at", Text, primary_key=True),
    Column("server", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("tools", Integer, nullable=False),
    Column("errors", Integer),
    Column("warnings", Integer),
)

steps = Table(
    "history_steps",
    metadata,
    Column("finished_at", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("command", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("cost_usd", Double),
)
