"""The looks at each test set are counted, and gates can draw on a budget.

The counts start from nothing. Telling an earlier gate's test set would take reading all the rows of its run.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "looks",
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("by_position", sa.String(), nullable=False),
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("by_ids", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("project", "by_position", "run_id", name=op.f("pk_looks")),
    )
    op.create_index(op.f("ix_looks_project_by_ids"), "looks", ["project", "by_ids"])
    op.create_table(
        "budgets",
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("gates", sa.Integer(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("used", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("project", "name", name=op.f("pk_budgets")),
    )
    op.create_table(
        "budget_claims",
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("budget", sa.String(), nullable=False),
        sa.Column("claim", sa.String(), nullable=False),
        sa.Column("gate_id", sa.String(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("project", "budget", "claim", name=op.f("pk_budget_claims")),
    )
