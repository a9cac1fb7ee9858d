"""What a user may call a batch, a dataset, a rule or a project, and when two names are one."""

from pentad.model.errors import InputError

LONGEST_NAME = 200


def name_key(name: str) -> str:
    """Names that differ only in case, spaces, hyphens and underscores are one name."""
    return name.casefold().replace(" ", "").replace("_", "").replace("-", "")


def check_name(whose: str, name: str) -> None:
    """`whose` starts the message, as in "A dataset's"."""
    if not name.strip() or len(name) > LONGEST_NAME or not name.isprintable():
        raise InputError(f"{whose} name needs 1 to {LONGEST_NAME} printable characters.")
