"""People, their roles and sessions, one-time links, and the audit log. Of a password or a token,
only a hash is kept.
"""

import sqlalchemy as sa

from pentad.model.settings import ROLES
from pentad.store.schema.base import metadata, one_of, project_column
from pentad.store.schema.columns import Key, Text, Time


def _points_to(name: str, target: str, *, nullable: bool = False) -> sa.Column[int]:
    return sa.Column(name, Key, sa.ForeignKey(target, ondelete="CASCADE"), nullable=nullable)


# A row outlasts its person's removal, so that what they did keeps its author.
people = sa.Table(
    "people",
    metadata,
    sa.Column("id", Key, primary_key=True),
    sa.Column("email", Text, nullable=False, unique=True),
    sa.Column("is_owner", sa.Boolean, nullable=False),
    sa.Column("by_rule", sa.Boolean, nullable=False),  # let in by a domain or a group alone
    sa.Column("created_at", Time, nullable=False),
    sa.Column("removed_at", Time),
    sa.Column("password_hash", Text),
    sa.Column("identity", Text, unique=True),  # a hash of their provider, and their id there
)

members = sa.Table(
    "members",
    metadata,
    project_column(),
    _points_to("person_id", "people.id"),
    sa.Column("role", Text, nullable=False),
    sa.PrimaryKeyConstraint("person_id", "project_id"),
    one_of("role", ROLES),
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("sha256", Text, primary_key=True),
    _points_to("person_id", "people.id"),
    _points_to("project_id", "projects.id", nullable=True),  # the one that its pages show
    sa.Column("expires_at", Time, nullable=False),
)

links = sa.Table(
    "links",
    metadata,
    sa.Column("sha256", Text, primary_key=True),
    sa.Column("kind", Text, nullable=False),
    sa.Column("expires_at", Time, nullable=False),
    sa.Column("email", Text),
    _points_to("project_id", "projects.id", nullable=True),
    sa.Column("role", Text),
    sa.Column("author", Text),
)

guesses = sa.Table(
    "guesses",
    metadata,
    sa.Column("sha256", Text, primary_key=True),  # of an account, an address or a browser
    sa.Column("made", sa.Integer, nullable=False),
    sa.Column("expires_at", Time, nullable=False),
)

audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", Key, primary_key=True),
    _points_to("project_id", "projects.id", nullable=True),  # null for the whole server
    sa.Column("created_at", Time, nullable=False),
    sa.Column("author", Text),  # null for the command line
    sa.Column("action", Text, nullable=False),
    sa.Column("about", Text),
    sa.Column("finished", sa.Boolean, nullable=False),
    sa.Index(None, "project_id", "id"),
)
