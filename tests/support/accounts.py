"""People for tests, made in the store so that no password need be hashed."""

import re
from datetime import timedelta
from html import unescape

from pentad.accounts.people import create_person, set_role
from pentad.server.access import SESSION_COOKIE
from pentad.store.accounts.people import find_person, has_people
from pentad.store.accounts.sessions import begin_session
from pentad.store.projects.names import ensure_project
from tests.support.browser import Visitor

OWNER, PASSWORD = "owner@corp.example", "a long enough phrase"


class Guest(Visitor):
    """Signed in with nothing. It posts with the token of the last page that had one."""

    def __init__(self, api):
        self.api, self.cookies, self.csrf = api, {}, ""

    def request(self, *arguments, **options):
        reply = super().request(*arguments, **options)
        self.csrf = self._token(reply) if 'name="csrf"' in reply.text else self.csrf
        return reply

    def submit(self, page, action=None, **fields):
        self.get(page)
        return self.post(action or page.partition("?")[0], fields)

    def sign_in(self, email, password=PASSWORD):
        return self.submit("/sign-in", email=email, password=password)

    def follow(self, link, password=PASSWORD, **fields):
        token = link.partition("token=")[2].strip()
        self.get("/sign-in")
        return self.post(
            "/join", {"token": token, "password": password, "again": password} | fields
        )


def member(api, role, name=None, project="default"):
    """A signed-in Guest with a `person`. The role "owner" gives the server's."""
    email = OWNER if role == "owner" else f"{name or role}@corp.example"
    with api.workspace.store.write() as tx:
        if not has_people(tx):
            create_person(tx, OWNER)
        person = find_person(tx, email=email) or create_person(tx, email)
        project_id = ensure_project(tx, project)
        if role not in ("owner", None):
            set_role(tx, project_id, person, role)
        token = begin_session(tx, person, timedelta(hours=1), project_id)
    guest = Guest(api)
    guest.person, guest.cookies[SESSION_COOKIE] = person, token
    guest.get("/projects")
    return guest


def shown_link(reply):
    return unescape(re.search(r"data-once>([^<]+)", reply.text)[1])


def text_of(reply):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", reply.text.partition("<main")[2])).split())
