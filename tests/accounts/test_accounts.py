import json
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

from pentad.accounts import joining, passwords, people
from pentad.model.errors import ConflictError
from pentad.server.access import SESSION_COOKIE
from pentad.server.permissions import OPEN, ROUTES
from pentad.store.projects.names import project_id_of
from pentad.store.schema import accounts
from pentad.store.schema.columns import now
from tests.support.accounts import OWNER, PASSWORD, Guest, member, shown_link, text_of
from tests.support.browser import Visitor
from tests.support.first_release import put_first_release
from tests.support.needs import ROOT
from tests.support.routes import collection, stored_rows, trace
from tests.support.server import Api, in_process, until, without_background_work

NEW = "new@corp.example"


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    """Real Argon2, at its least cost. Servers in processes of their own keep the default."""
    from argon2 import PasswordHasher

    monkeypatch.setattr(passwords, "_hasher", lambda: PasswordHasher(1, 8, 1))


def invitation(admin, email=NEW, role="reviewer", **options):
    return shown_link(admin.post("/members/invite", {"email": email, "role": role}, **options))


def joined(api, email=NEW):
    guest = Guest(api)
    assert guest.follow(invitation(member(api, "owner"), email)).status_code == 303
    return guest


def lapse(api, table):
    with api.workspace.store.write() as tx:
        tx.execute(table.update().values(expires_at=now() - timedelta(seconds=1)))


def test_the_first_releases_store_keeps_its_keys_and_its_operator_becomes_the_owner(db, serve):
    put_first_release(db)
    key = json.loads((ROOT / "tests/promises/releases/0.1.0/store.json").read_text())["key"]
    server = serve("--db", db, key=None)
    link = re.search(r"http\S+token=\S+", server.log)[0]
    assert link.startswith(server.url) and "Your key" not in server.log
    owner = Guest(server)
    assert owner.follow(link, email=" Owner@Corp.example").status_code == 303
    assert "shop" in owner.get("/projects").text and "before" in owner.get("/batches").text
    assert joining.DEAD_LINK in text_of(Guest(server).follow(link, email=NEW))
    assert Api(server.http, key).get("/v2/traces/t1")["uuid"] == "t1"
    assert Visitor(Api(server.http, key)).get("/batches").status_code == 200
    assert Guest(server).sign_in(OWNER).status_code == 303

    log = until(lambda: server.log, lambda log: "/v2/traces/t1" in log)
    token, cookie = link.partition("=")[2], owner.cookies[SESSION_COOKIE]
    assert log.count(token) == 1 and cookie not in log and PASSWORD not in log
    if "://" not in db:
        stored = b"".join(file.read_bytes() for file in Path().glob("pentad.db*"))
        assert b"$argon2id$v=19$m=65536" in stored
        assert not any(secret.encode() in stored for secret in (token, cookie, PASSWORD))


def test_no_owners_link_is_made_or_taken_once_there_is_an_account(api, cli):
    with api.workspace.store.write() as tx:
        early = joining.owner_link(tx)
    made = cli("users", "create", OWNER)
    assert "the owner" in made.stderr
    with api.workspace.store.write() as tx:
        assert joining.owner_link(tx) is None
    assert Guest(api).follow(f"token={early}", email=NEW).status_code == 404
    assert Guest(api).follow(made.stdout).status_code == 303


def test_an_invitation_works_once_for_its_own_address_and_role(any_api):
    link, guest = invitation(member(any_api, "admin")), Guest(any_api)
    assert NEW in guest.get(link).text
    for password, said in (("short", passwords.UNFIT), (NEW, passwords.UNFIT)):
        assert said in text_of(guest.follow(link, password))
    assert "differ" in text_of(guest.follow(link, again="something else again"))
    assert guest.follow(link, email=OWNER, role="admin").status_code == 303
    assert NEW in guest.get("/account").text and "Reviewer" in guest.get("/projects").text
    assert joining.DEAD_LINK in text_of(Guest(any_api).get(link))


def test_of_two_who_follow_one_link_at_once_one_gets_in(any_api):
    token = invitation(member(any_api, "owner")).partition("=")[2]

    def follow(hashed):
        with any_api.workspace.store.write() as tx:
            return joining.choose_password(tx, token, "", hashed)

    with ThreadPoolExecutor() as threads:
        tries = [threads.submit(follow, hashed) for hashed in "ab"]
    assert sorted(str(each.exception()) for each in tries) == ["None", joining.DEAD_LINK]


@pytest.mark.parametrize("end", ["expired", "withdrawn", "replaced", "its author is demoted"])
def test_a_link_that_has_ended_is_refused(api, end):
    admin, owner = member(api, "admin"), member(api, "owner")
    link = invitation(admin)
    {
        "expired": lambda: lapse(api, accounts.links),
        "withdrawn": lambda: owner.post("/members/withdraw", {"email": NEW}),
        "replaced": lambda: invitation(owner),
    }.get(
        end, lambda: owner.post("/members/role", {"person": admin.person.author, "role": "editor"})
    )()
    assert joining.DEAD_LINK in text_of(Guest(api).follow(link))


def test_an_invitation_does_not_open_an_account_that_exists(api):
    joined(api)
    link = invitation(member(api, "admin", project="another"))
    assert passwords.WRONG in text_of(Guest(api).follow(link, "the inviter's choice"))
    guest = Guest(api)
    assert guest.follow(link).status_code == 303
    assert "another Reviewer You are here" in text_of(guest.get("/projects"))


def test_a_link_has_the_servers_own_address_whatever_the_host_header_says(workspace):
    with in_process(workspace, server={"url": "https://evals.example/"}) as api:
        link = invitation(member(api, "owner"), headers={"Host": "other.example"})
    assert link.startswith("https://evals.example/join?token=")


def test_signing_in_ends_the_session_that_the_browser_came_with(api):
    joined(api)
    planted = member(api, "viewer")
    guest = Guest(api)
    guest.cookies |= planted.cookies
    assert guest.sign_in(NEW).status_code == 303
    assert guest.cookies[SESSION_COOKIE] != planted.cookies[SESSION_COOKIE]
    assert (planted.get("/runs").status_code, guest.get("/runs").status_code) == (303, 200)
    lapse(api, accounts.sessions)
    assert guest.get("/runs").status_code == 303


@pytest.mark.parametrize("address", ["//x.test", "https://x.test/", "/\\x.test"])
def test_a_way_back_to_another_site_is_refused(api, address):
    guest = joined(api)
    for page in ("/sign-in", "/sign-on"):
        assert "another site" in text_of(guest.get(page, next=address))
    reply = guest.submit("/sign-in", email=NEW, password=PASSWORD, next=address)
    assert reply.headers["location"] == "/"


def test_guesses_are_counted_across_servers_and_lock_nobody_out(any_api, cli):
    known = joined(any_api)
    with in_process(any_api.workspace) as second:
        for email in (NEW, "nobody@corp.example"):
            tries = [Guest(at).sign_in(email, "wrong") for at in [any_api, second] * 6]
            assert [reply.status_code for reply in tries] == [422] * 10 + [429] * 2
            assert passwords.WRONG in text_of(tries[0]) and "15 min" in tries[-1].text
    assert Guest(any_api).sign_in(NEW).status_code == 429
    assert known.sign_in(NEW).status_code == 303
    lapse(any_api, accounts.guesses)
    assert [Guest(any_api).sign_in(NEW).status_code for _ in range(11)] == [303] * 11

    assert [Guest(any_api).sign_in(NEW, "wrong").status_code for _ in range(11)][-1] == 429
    link = cli("users", "reset", NEW, "--db", any_api.workspace.store.location).stdout
    assert known.get("/runs").status_code == 303
    assert Guest(any_api).sign_in(NEW).status_code == 422
    assert Guest(any_api).follow(link, "another long phrase").status_code == 303
    assert Guest(any_api).sign_in(NEW, "another long phrase").status_code == 303


def test_one_address_cannot_try_a_password_on_every_account(api, monkeypatch):
    monkeypatch.setattr(passwords, "FROM_AN_ADDRESS", 3)
    tries = [Guest(api).sign_in(f"{n}@corp.example").status_code for n in range(4)]
    assert tries == [422, 422, 422, 429]


def test_a_new_password_needs_the_old_and_ends_the_other_sessions(api):
    here, there, korean = joined(api), Guest(api), "열두 글자가 넘는 긴 비밀번호"
    there.sign_in(NEW)
    new = {"password": korean, "again": korean}
    assert here.submit("/account", current="wrong", **new).status_code == 422
    assert here.submit("/account", current=PASSWORD, **new).status_code == 303
    assert "is changed" in here.get("/account").text and there.get("/runs").status_code == 303
    assert there.sign_in(NEW, unicodedata.normalize("NFD", korean)).status_code == 303


def test_an_account_works_where_email_addresses_are_masked(workspace):
    with in_process(workspace, masking={"emails": True}) as api:
        joined(api)
        guest = Guest(api)
        guest.sign_in(NEW)
        assert NEW in guest.get("/account").text


@pytest.mark.parametrize("page", ["/members/remove", "/people/remove"])
def test_a_new_role_holds_at_once_and_removal_ends_every_session(any_api, page):
    owner, sessions = member(any_api, "owner"), [member(any_api, "admin") for _ in range(2)]
    who = {"person": sessions[0].person.author}
    assert sessions[0].get("/members").status_code == 200
    owner.post("/members/role", who | {"role": "viewer"})
    assert sessions[0].get("/members").status_code == 403
    assert owner.post(page, who).status_code == 303
    assert all("/sign-in" in each.get("/runs").headers["location"] for each in sessions)


@pytest.mark.parametrize("page", ["/members/remove", "/people/remove"])
def test_a_key_ends_with_its_makers_right_to_it(any_api, page):
    def made_by(visitor, **fields):
        return shown_link(visitor.post("/keys", fields))

    def working():
        asked = {name: {"Authorization": f"Bearer {key}"} for name, key in keys.items()}
        get = any_api.http.get
        return {name for name in keys if get("/api/views", headers=asked[name]).status_code == 200}

    owner, admin, by_key = member(any_api, "owner"), member(any_api, "admin"), Guest(any_api)
    keys = {"writing": made_by(admin, name="CI"), "reading": made_by(admin, read_only="on")}
    by_key.submit("/sign-in", key=keys["writing"])
    by_key.get("/keys")
    keys |= {"made with it": made_by(by_key), "owner's": made_by(owner)}
    assert working() == keys.keys()
    owner.post("/members/role", who := {"person": admin.person.author, "role": "editor"})
    assert "Keys that they made are revoked: CI, " in text_of(owner.get("/members"))
    assert working() == {"reading", "owner's"}
    assert "/sign-in" in by_key.get("/keys").headers["location"]
    owner.post(page, who)
    assert working() == {"owner's"}
    assert text_of(owner.get("/audit")).count("Lost the right to a key") == 3
    any_api.get("/api/views")  # with a key that is nobody's


def test_an_owners_keys_end_where_they_are_no_admin(api, cli):
    owner, second = member(api, "owner"), member(api, "viewer")
    cli("users", "role", second.person.email, "owner")
    headers = {"Authorization": f"Bearer {shown_link(second.post('/keys', {}))}"}
    assert "revoked" not in cli("users", "role", second.person.email, "reviewer").stdout
    assert api.http.get("/api/views", headers=headers).status_code == 200
    owner.post("/people/owner", {"person": second.person.author, "owner": "no"})
    assert api.http.get("/api/views", headers=headers).status_code == 401


def test_the_last_admin_and_the_last_owner_stay(any_api):
    owner, admin = member(any_api, "owner"), member(any_api, "admin", project="shop")
    who = {"person": admin.person.author, "role": "editor"}
    for by, page in (
        (admin, "/members/remove"),
        (admin, "/members/role"),
        (owner, "/people/remove"),
    ):
        assert people.LAST_ADMIN in text_of(by.post(page, who))
    for page in ("/people/remove", "/people/owner"):
        assert people.LAST_OWNER in text_of(owner.post(page, {"person": owner.person.author}))

    def leave(person):
        with any_api.workspace.store.write() as tx:
            people.set_role(tx, project_id_of(tx, "shop"), person, None)

    both = [admin.person, member(any_api, "admin", "second", "shop").person]
    with ThreadPoolExecutor() as threads:
        tries = [threads.submit(leave, person) for person in both]
    assert [type(each.exception()) for each in tries].count(ConflictError) == 1


def test_a_form_from_before_a_switch_changes_nothing_in_the_other_project(api):
    owner = member(api, "owner")
    stale = owner.csrf
    assert owner.post("/projects/new", {"name": "Default"}).status_code == 422
    assert owner.post("/projects/new", {"name": "shop"}).status_code == 303
    assert owner.post("/keys", {"csrf": stale}).status_code == 403
    assert owner.submit("/projects", "/projects/switch", project=1).status_code == 303
    assert owner.post("/keys", {"csrf": stale}).status_code == 200


def test_changes_are_audited_with_their_author_and_ingest_is_not(any_api):
    api, admin, editor = any_api, member(any_api, "admin"), member(any_api, "editor")
    api.post("/v2/traces", trace())
    api.post("/v2/annotations", {"traceUuid": "t1", "value": 1})
    api.refused(422, "POST", "/v2/metric-collections", {"name": " "})
    assert stored_rows(api.workspace.store)["audit"] == []

    api.post("/v2/metric-collections", collection(description="Not for the log."))
    editor.post("/collections/tools/rate", {"sample_rate": "50", "revision": 1})
    admin.post("/members/role", {"person": editor.person.author, "role": "viewer"})
    link = invitation(admin)
    Guest(api).follow(link)
    key_id = stored_rows(api.workspace.store)["keys"][0]["id"]
    said = text_of(admin.get("/audit"))
    assert re.findall(r"UTC (.*?)(?= \d{4}-|$)", said) == [
        f"{NEW} Joined role=reviewer",
        f'admin@corp.example POST /members/invite email="{NEW}" role="reviewer"',
        'admin@corp.example POST /members/role person="editor@corp.example" role="viewer"',
        'editor@corp.example POST /collections/tools/rate sample_rate="50"',
        f'{key_id} POST /v2/metric-collections name="tools"',
    ]
    assert text_of(admin.get("/audit", by=key_id)).count("UTC") == 1
    assert "UTC" not in text_of(member(api, "admin", "stranger", "another").get("/audit"))
    assert f"{NEW} Signed in" in text_of(member(api, "owner").get("/people/audit"))


def test_a_forgotten_persons_address_is_nowhere_in_the_store(any_api, cli):
    guest, db = joined(any_api), any_api.workspace.store.location
    assert cli("users", "remove", NEW, "--db", db).returncode == 0
    assert guest.get("/runs").status_code == 303 and guest.sign_in(NEW).status_code == 422
    assert NEW in str(stored_rows(any_api.workspace.store)["audit"])
    assert cli("users", "remove", NEW, "--forget", "--db", db).returncode == 0
    assert not re.search(f"{NEW}|address=", str(stored_rows(any_api.workspace.store)))


def test_a_restored_store_has_its_accounts_and_no_session_or_link(any_workspace, cli):
    with without_background_work(any_workspace) as api:  # which could deadlock with the restore
        guest, db = joined(api), api.workspace.store.location
        link = invitation(member(api, "owner"), "later@corp.example")
        before = stored_rows(api.workspace.store)
        assert cli("backup", "copy.db", "--db", db).returncode == 0
        assert cli("restore", "copy.db", "--replace", "--db", db).returncode == 0
        after = stored_rows(api.workspace.store)
        assert all(after[table] == before[table] != [] for table in ("people", "members", "audit"))
        assert (guest.get("/runs").status_code, guest.get(link).status_code) == (303, 404)
        assert guest.sign_in(NEW).status_code == 303


def test_the_operator_manages_accounts_from_the_command_line(cli):
    for line in (f"create {OWNER}", f"create {NEW} --role editor", f"role {NEW} owner"):
        assert cli("users", *line.split()).returncode == 0
    assert json.loads(cli("users", "list", "--json").stdout) == [
        {"email": NEW, "owner": True, "roles": {"default": "editor"}},
        {"email": OWNER, "owner": True, "roles": {"default": "admin"}},
    ]
    for line, said in {
        f"create {NEW.upper()}": "has an account",
        "create nobody": people.NO_EMAIL,
        "reset nobody@corp.example": "no such account",
        f"remove {OWNER}": f"default: {people.LAST_ADMIN}",
        f"role {NEW} admin --project shop": "no project",
    }.items():
        done = cli("users", *line.split())
        assert done.returncode == 2 and said in done.stderr, line


def test_a_change_that_failed_half_way_keeps_its_entry(api, monkeypatch):
    admin = member(api, "admin")
    monkeypatch.setattr("pentad.server.web.pages.keys._page", lambda *_: 1 / 0)
    assert admin.post("/keys", {"name": "ci"}).status_code == 500
    assert 'POST /keys May not have finished name="ci"' in text_of(admin.get("/audit"))


def test_odd_text_in_any_field_is_refused_or_taken_and_never_an_error(any_api):
    fields = ("email", "password", "current", "again", "token", "next", "name", "project", "person")
    for odd in ("", "a\0@b", "\u212a@한.kr", "9" * 30, "<b>'%@x"):
        owner, guest = member(any_api, "owner"), Guest(any_api)
        form = dict.fromkeys((*fields, "by", "state", "code"), odd) | {"role": "viewer"}
        guest.get("/sign-in")
        for path, row in ROUTES.items():
            if re.match("/(sign-[io]n|join|account|projects|members|people|audit)", path):
                who = guest if OPEN in row.values() else owner
                for method in row:
                    reply = who.get(path, **form) if method == "GET" else who.post(path, form)
                    assert reply.status_code < 500 and "<b>" not in reply.text, (path, odd)
