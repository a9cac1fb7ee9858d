"""The schema of 0.1.0. No store is older, and a new one is made from `store/schema/`."""

revision = "0001"
down_revision = None


def upgrade() -> None:
    pass
