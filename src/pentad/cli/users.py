"""`pentad users`: accounts, for whoever can open the store. No password passes through it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated, Literal

import typer

from pentad.accounts import people
from pentad.accounts.joining import link_address
from pentad.cli import options
from pentad.cli.options import flag, option
from pentad.cli.terminal.output import TerminalProgress, print_json, print_table
from pentad.model.settings import USUAL_ADDRESS, Role
from pentad.store.accounts.audit import add_entry
from pentad.store.accounts.people import Person, find_person, list_people, memberships
from pentad.store.engine.database import Tx
from pentad.store.projects.keys import ApiKey
from pentad.store.projects.names import project_id_of, project_names
from pentad.workspace import Workspace

app = typer.Typer(help="Create, list, reset and remove accounts.", no_args_is_help=True)

Email = Annotated[str, typer.Argument(help="The account's email address.")]


@app.command()
def create(
    email: Email,
    role: Annotated[
        Role, option("ROLE", "viewer, reviewer, editor or admin.", "--role")
    ] = "viewer",
    workspace: Workspace = options.OPENED,
) -> None:
    """Make an account, and print a link that sets its password. The first is the owner."""
    with workspace.store.write() as tx:
        person = people.create_person(tx, people.clean_email(email))
        if not person.is_owner:
            people.set_role(tx, workspace.project_id, person, role)
            _note(tx, "create", person, workspace.project_id, f' role="{role}"')
        token = people.reset_person(tx, person)
        _note(tx, "create", person)
    _print_link(workspace, f"{person.email} is {'the owner' if person.is_owner else role}.", token)


@app.command()
def reset(email: Email, db: options.Db = None) -> None:
    """End an account's password and sessions, and print a link that sets another."""
    with _opened(db) as workspace, workspace.store.write() as tx:
        token = people.reset_person(tx, person := _named(tx, email))
        _note(tx, "reset", person)
    _print_link(workspace, f"{person.email} is signed out.", token)


@app.command()
def role(
    email: Email,
    role: Annotated[
        Literal["viewer", "reviewer", "editor", "admin", "none", "owner"],
        typer.Argument(help="In the project; none removes them from it. owner is for all."),
    ],
    project: Annotated[str, option("NAME", "The project.")] = "default",
    db: options.Db = None,
) -> None:
    """Give an account a role in a project, or make it an owner."""
    with _opened(db) as workspace, workspace.store.write() as tx:
        person, project_id = _named(tx, email), None
        if role == "owner":
            revoked = people.set_owner(tx, person, True)
        else:
            project_id = project_id_of(tx, project)
            revoked = people.set_role(tx, project_id, person, None if role == "none" else role)
        _note(tx, "role", person, project_id, f' role="{role}"')
    print(f"{person.email}: {role}{f' in {project}' if project_id else ''}.{_about(revoked)}")


@app.command()
def remove(
    email: Email,
    forget: Annotated[bool, flag("--forget", "Erase their address too, for good.")] = False,
    db: options.Db = None,
) -> None:
    """Remove an account from every project, sign it out and revoke its keys. Its labels stay."""
    with _opened(db) as workspace, workspace.store.write() as tx:
        known = find_person(tx, email=people.clean_email(email)) if forget else None
        revoked = people.remove_person(tx, person := known or _named(tx, email))
        if forget:
            people.forget_person(tx, person)
        _note(tx, "remove", person)
    print(f"{person.email} is removed.{_about(revoked)}")


@app.command("list")
def list_(db: options.Db = None, json: options.Json = False) -> None:
    """List the accounts and their roles."""
    with _opened(db) as workspace, workspace.store.read() as tx:
        names = project_names(tx)
        found = {
            person: {names[at]: role for at, role in memberships(tx, person).items()}
            for person in list_people(tx)
        }
    if json:
        return print_json(
            [{"email": p.email, "owner": p.is_owner, "roles": has} for p, has in found.items()]
        )
    if not found:
        return print("There is no account yet. `pentad users create EMAIL` makes the owner's.")
    rows = [
        (p.email, "yes" if p.is_owner else "", ", ".join(f"{at}: {r}" for at, r in has.items()))
        for p, has in found.items()
    ]
    print_table(("email", "owner", "roles"), rows)


@contextmanager
def _opened(db: str | None) -> Iterator[Workspace]:
    workspace = options.workspace(db)
    with closing(workspace.store):
        yield workspace


def _named(tx: Tx, email: str) -> Person:
    return people.current_person(tx, email=people.clean_email(email))


def _note(
    tx: Tx, command: str, person: Person, project_id: int | None = None, more: str = ""
) -> None:
    add_entry(tx, f"pentad users {command}", None, project_id, f'person="{person.author}"{more}')


def _about(revoked: list[ApiKey]) -> str:
    ids = ", ".join(key.id for key in revoked)
    return f" Keys that they made are revoked: {ids}." if revoked else ""


def _print_link(workspace: Workspace, said: str, token: str) -> None:
    address = workspace.settings.server.url
    elsewhere = "" if address else " If the server is elsewhere, put its address in front of /join."
    TerminalProgress().say(f"{said} This link sets the password, once and within a day.{elsewhere}")
    print(link_address(address or USUAL_ADDRESS, token))
