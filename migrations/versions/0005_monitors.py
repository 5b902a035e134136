"""Monitors, with their windows and rows. A run may belong to a monitor, and a webhook may carry an alarm."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _required(type_: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False) for name in names]


def _optional(type_: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=True) for name in names]


def _index(table: str, *columns: str, unique: bool = False) -> None:
    op.create_index(op.f("_".join(["ix", table, *columns])), table, columns, unique=unique)


def upgrade() -> None:
    op.add_column("runs", sa.Column("monitor", sa.String(), nullable=True))
    _index("runs", "monitor", "id")
    op.add_column("webhooks", sa.Column("event", sa.Text(), nullable=True))
    op.create_table(
        "monitors",
        *_required(sa.Integer, "number"),
        *_required(sa.String, "id", "project"),
        *_required(sa.Boolean, "is_deleted"),
        *_required(sa.Double, "due_at"),
        *_optional(sa.Double, "advanced_to"),
        *_optional(sa.BigInteger, "newest_window"),
        *_required(sa.BigInteger, "closed_through", "judged_through", "predictions", "labelled"),
        *_required(sa.BigInteger, "late_predictions", "late_labels", "waiting_labels"),
        *_optional(sa.String, "outputs"),
        *_required(sa.BigInteger, "version"),
        *_optional(sa.Text, "secret"),
        *_required(sa.Text, "document", "standing"),
        *_optional(sa.Text, "baseline_scores"),
        *_required(sa.Text, "evidence"),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_monitors")),
    )
    _index("monitors", "id", unique=True)
    _index("monitors", "project", "id")
    _index("monitors", "due_at")
    op.create_table(
        "monitor_windows",
        *_required(sa.Integer, "monitor"),
        *_required(sa.BigInteger, "number", "n", "labelled", "late_predictions", "late_labels"),
        *_required(sa.Double, "first_arrival", "last_arrival"),
        *_optional(sa.Double, "expires_at"),
        *_optional(sa.String, "run_id"),
        *_required(sa.Text, "contents"),
        *_optional(sa.Text, "preview", "judgement"),
        sa.ForeignKeyConstraint(
            ["monitor"], ["monitors.number"], name=op.f("fk_monitor_windows_monitor"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_monitor_windows_run_id"), ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("monitor", "number", name=op.f("pk_monitor_windows")),
    )
    _index("monitor_windows", "run_id")
    _index("monitor_windows", "monitor", "expires_at")
    op.create_table(
        "monitor_rows",
        *_required(sa.Integer, "monitor"),
        *_required(sa.String, "id"),
        *_optional(sa.BigInteger, "window_number"),
        *_required(sa.Double, "time"),
        *_optional(sa.Boolean, "is_late"),
        *_optional(sa.Integer, "label", "late_label", "prediction"),
        *_optional(sa.LargeBinary, "scores", "score_classes"),
        *_optional(sa.Text, "group_name", "cells"),
        sa.PrimaryKeyConstraint("monitor", "id", name=op.f("pk_monitor_rows")),
        sqlite_with_rowid=False,
    )
    _index("monitor_rows", "monitor", "window_number")
    op.create_table(
        "monitor_label_batches",
        *_required(sa.Integer, "monitor"),
        *_required(sa.String, "sha256"),
        *_required(sa.Double, "time"),
        sa.PrimaryKeyConstraint("monitor", "sha256", name=op.f("pk_monitor_label_batches")),
        sqlite_with_rowid=False,
    )
    _index("monitor_label_batches", "monitor", "time")
