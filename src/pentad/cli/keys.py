"""`pentad keys`: the keys that the server accepts."""

from contextlib import closing
from typing import Annotated, Any

import typer

from pentad.cli import options
from pentad.cli.options import flag, option
from pentad.cli.terminal.output import TerminalProgress, print_json, print_list
from pentad.model.names import check_name
from pentad.store.accounts.audit import add_entry
from pentad.store.projects.keys import ApiKey, create_key, key_by_secret, list_keys, revoke_key
from pentad.store.projects.names import ensure_project, project_names

app = typer.Typer(help="Create, list and revoke the server's keys.", no_args_is_help=True)


@app.command()
def create(
    project: Annotated[str, option("NAME", "Its project, which is made if it is new.")] = "default",
    name: Annotated[str | None, typer.Option(help="What the key is for.")] = None,
    read_only: Annotated[bool, flag("--read-only", "It can change nothing.")] = False,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """Make a key, and print it this once."""
    project = project.strip()
    check_name("--project: a project's", project)
    with closing(options.workspace(db).store) as store, store.write() as tx:
        key, secret = create_key(tx, ensure_project(tx, project), name=name, read_only=read_only)
        add_entry(tx, "pentad keys create", None, key.project_id, f'key="{key.id}"')
    if json:
        return print_json(_shown(key, project) | {"key": secret})
    TerminalProgress().say(f"Key {key.id}, of project '{project}'. It is shown only this once:")
    print(secret)


@app.command("list")
def list_(
    project: Annotated[str | None, option("NAME", "Only its keys.")] = None,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """List the keys, without their secrets."""
    workspace = options.workspace(db, project)
    with closing(workspace.store) as store, store.read() as tx:
        keys, names = list_keys(tx, workspace.project_id if project else None), project_names(tx)
    print_list(
        [_shown(key, names[key.project_id]) for key in keys],
        json,
        _cells,
        "There is no key yet. `pentad keys create` makes one.",
    )


@app.command()
def revoke(
    key: Annotated[str, typer.Argument(help="The key's id, or the key itself.")],
    db: options.Db = None,
) -> None:
    """Stop a key from working, at once and for good."""
    with closing(options.workspace(db).store) as store, store.write() as tx:
        known = key_by_secret(tx, key)
        revoked = revoke_key(tx, known.id if known else key)
        add_entry(tx, "pentad keys revoke", None, revoked.project_id, f'key="{revoked.id}"')
    print(f"Key {revoked.id} is revoked.")


def _cells(key: dict[str, Any]) -> dict[str, object]:
    access = "revoked" if key["revoked_at"] else "read" if key["read_only"] else "read, write"
    more = {"ends in": key["ending"], "access": access, "created": key["created_at"].date()}
    return {name: key[name] for name in ("id", "project", "name")} | more


def _shown(key: ApiKey, project: str) -> dict[str, Any]:
    kept = ("name", "ending", "read_only", "created_at", "revoked_at")
    return {"id": key.id, "project": project} | {name: getattr(key, name) for name in kept}
