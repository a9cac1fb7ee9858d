"""Accounts, roles, the audit log, and the authors of labels and keys."""

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.columns import Key, Text, Time

revision = "0012"
down_revision = "0011"


def _points_to(table: str, name: str, target: str, *, nullable: bool = False) -> sa.Column[int]:
    key = sa.ForeignKey(target, name=op.f(f"fk_{table}_{name}"), ondelete="CASCADE")
    return sa.Column(name, Key, key, nullable=nullable)


def upgrade() -> None:
    op.add_column("annotations", sa.Column("author", Text()))
    op.add_column("keys", sa.Column("author", Text()))
    op.create_table(
        "people",
        sa.Column("id", Key, nullable=False),
        sa.Column("email", Text(), nullable=False),
        sa.Column("is_owner", sa.Boolean(), nullable=False),
        sa.Column("by_rule", sa.Boolean(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("removed_at", Time()),
        sa.Column("password_hash", Text()),
        sa.Column("identity", Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_people")),
        sa.UniqueConstraint("email", name=op.f("uq_people_email")),
        sa.UniqueConstraint("identity", name=op.f("uq_people_identity")),
    )
    op.create_table(
        "members",
        _points_to("members", "project_id", "projects.id"),
        _points_to("members", "person_id", "people.id"),
        sa.Column("role", Text(), nullable=False),
        sa.PrimaryKeyConstraint("person_id", "project_id", name=op.f("pk_members")),
        sa.CheckConstraint(
            "role IN ('viewer', 'reviewer', 'editor', 'admin')", name=op.f("ck_members_role")
        ),
    )
    op.create_table(
        "sessions",
        sa.Column("sha256", Text(), nullable=False),
        _points_to("sessions", "person_id", "people.id"),
        _points_to("sessions", "project_id", "projects.id", nullable=True),
        sa.Column("expires_at", Time(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_sessions")),
    )
    op.create_table(
        "links",
        sa.Column("sha256", Text(), nullable=False),
        sa.Column("kind", Text(), nullable=False),
        sa.Column("expires_at", Time(), nullable=False),
        sa.Column("email", Text()),
        _points_to("links", "project_id", "projects.id", nullable=True),
        sa.Column("role", Text()),
        sa.Column("author", Text()),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_links")),
    )
    op.create_table(
        "guesses",
        sa.Column("sha256", Text(), nullable=False),
        sa.Column("made", sa.Integer(), nullable=False),
        sa.Column("expires_at", Time(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_guesses")),
    )
    op.create_table(
        "audit",
        sa.Column("id", Key, nullable=False),
        _points_to("audit", "project_id", "projects.id", nullable=True),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("author", Text()),
        sa.Column("action", Text(), nullable=False),
        sa.Column("about", Text()),
        sa.Column("finished", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit")),
        sa.Index("ix_audit_project_id_id", "project_id", "id"),
    )
    op.create_table(
        "holds",
        _points_to("holds", "project_id", "projects.id"),
        sa.Column("subject", Text(), nullable=False),
        sa.Column("author", Text(), nullable=False),
        sa.Column("item", Text(), nullable=False),
        sa.Column("expires_at", Time(), nullable=False),
        sa.PrimaryKeyConstraint("project_id", "subject", "author", name=op.f("pk_holds")),
    )
