import pytest
from fastapi.routing import iter_route_contexts

from pentad.server import permissions
from pentad.server.access import NOT_LISTED
from pentad.server.permissions import CLOSED, OPEN, ROUTES, right_of
from tests.support.accounts import Guest, member
from tests.support.browser import Visitor
from tests.support.routes import API, PRIVATE, Route, seed, stored_ids, stored_rows

# Who has each right, stated a second time so that a slip in the table's head shows.
PEOPLE = "outsider viewer reviewer editor admin owner"
HOLDERS = {
    "SIGNED_IN": f"{PEOPLE} key reading-key",
    "READ": "viewer reviewer editor admin owner key reading-key",
    "LABEL": "reviewer editor admin owner key",
    "SEND": "editor admin owner key",
    "EDIT": "editor admin owner key",
    "SEE_KEYS": "admin owner key reading-key",
    "ADMINISTER": "admin owner key",
    "PERSONAL": PEOPLE,
    "MEMBERS": "admin owner",
    "OWN": "owner",
}


def routes_of(app):
    return [
        (method, route.path_format)
        for route in iter_route_contexts(app.routes)
        for method in sorted(route.methods - {"HEAD"})
    ]


def test_the_table_lists_every_route_and_no_other(api):
    routes = routes_of(api.http.app)
    rows = {}
    for method, path in routes:
        if right_of(method, path) is CLOSED:
            rows.setdefault(path, []).append(f'"{method}": {"READ" if method == "GET" else "EDIT"}')
    lines = "\n".join(f'    "{path}": {{{", ".join(row)}}},' for path, row in rows.items())
    if rows:
        pytest.fail(
            "These routes are closed to everyone. Add them to ROUTES in src/pentad/server/"
            f"permissions.py, with the right that fits, and one row for each path:\n{lines}",
            pytrace=False,
        )
    stale = {(method, path) for path, row in ROUTES.items() for method in row} - set(routes)
    assert not stale, "ROUTES in src/pentad/server/permissions.py lists routes that are gone"


def test_nothing_but_a_get_is_open_to_those_who_only_read():
    changing = {right for row in ROUTES.values() for m, right in row.items() if m != "GET"}
    assert not changing & {permissions.READ, permissions.SEE_KEYS}


def test_a_route_that_is_not_listed_is_closed_to_all(api):
    api.http.app.post("/collections-new")(lambda: pytest.fail("It ran."))
    assert api.refused(403, "POST", "/collections-new") == NOT_LISTED
    assert member(api, "owner").post("/collections-new").status_code == 403


@pytest.mark.parametrize("who", [*HOLDERS["SIGNED_IN"].split(), "nobody"])
def test_each_caller_gets_what_the_table_gives_and_no_more(api, who):
    seed(api)
    caller = api.other(read_only=who == "reading-key")

    def browser():
        if who == "outsider":  # an admin elsewhere, whose session is pointed at this project
            member(api, "admin", who, "another")
            return member(api, None, who)
        return (
            Guest(api) if who == "nobody" else Visitor(caller) if "key" in who else member(api, who)
        )

    holders = {getattr(permissions, name): has.split() for name, has in HOLDERS.items()}
    allowed, refused, visitor = [], [], browser()
    for method, path in routes_of(api.http.app):
        if (right := right_of(method, path)) is not OPEN:
            # A person's cookie opens no route of the API, whatever their role.
            is_api = API.match(path := path.replace("{version}", "2"))
            may = who in holders[right] and ("key" in who or not is_api)
            (allowed if may else refused).append(Route(method, path))

    def ask(route, name):
        if API.match(route.path) and "key" in who:
            return caller.request(route.method, route.to(name), {})
        data = None if route.method == "GET" else {"csrf": visitor.csrf}
        return visitor.request(route.method, route.to(name), data=data)

    before = stored_rows(api.workspace.store)
    for route in refused:
        reply = ask(route, "tools")
        if API.match(route.path) and "key" not in who:
            assert reply.status_code == 401, route
        elif who == "nobody":
            assert reply.headers["location"].startswith("/sign-in"), route
        else:
            assert reply.status_code == 403 and PRIVATE not in reply.text, route
    assert stored_rows(api.workspace.store) == before
    for route in sorted(allowed, key=lambda route: route.path == "/sign-out"):
        if route.path != "/start/demo":  # which is slow
            reply = ask(route, "nothing")
            assert reply.status_code not in (401, 403, 500), route
            assert route.path == "/sign-out" or "/sign-in" not in reply.headers.get("location", "")
    assert len(allowed) + len(refused) > 140 and (allowed or who == "nobody")


def test_an_admin_of_another_project_reaches_nothing_here_by_id_or_name(api):
    seed(api)
    ours, owner = member(api, "editor"), member(api, "owner")
    owner.post("/members/invite", {"email": f"{PRIVATE}@corp.example", "role": "admin"})
    store, stranger = api.workspace.store, member(api, "admin", "stranger", "another")
    ids, before = stored_ids(store), stored_rows(store)
    form = {"person": ours.person.author, "role": "viewer", "project": 1, "run": "t1"}
    form |= {"email": f"{PRIVATE}@corp.example", "cause": "1.1", "verdict": "pass", "run_id": "t1"}
    for method, path in sorted(routes_of(api.http.app)):  # GET first, before it echoes the form
        if API.match(path.replace("{version}", "2")) or right_of(method, path) is OPEN:
            continue
        for address in dict.fromkeys(Route(method, path).to(each) for each in ids):
            if method == "GET":
                reply = stranger.get(address)
                assert PRIVATE not in reply.text and ours.person.email not in reply.text, address
            elif path not in ("/sign-out", "/start/demo", "/members/invite"):
                assert stranger.post(address, form).status_code < 500, address
    after = stored_rows(store)
    for table, rows in before.items():
        assert all(row in after[table] for row in rows), table
        mine = [[r for r in state[table] if r.get("project_id") == 1] for state in (before, after)]
        assert len(mine[0]) == len(mine[1]), table
