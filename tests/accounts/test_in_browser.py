import dataclasses
import re
import socket
from contextlib import ExitStack
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from pentad.accounts import provider, sign_on
from pentad.model.errors import InputError
from pentad.model.settings import SignOnSettings
from pentad.server.app import create_app
from tests.accounts.test_review_together import upload
from tests.support import openid_provider as idp
from tests.support.accounts import OWNER, PASSWORD, Guest, member, shown_link, text_of
from tests.support.browser import NARROW, Tab, follow, listening, press
from tests.support.server import in_process, with_settings


def choose_password(tab, button="Continue"):
    tab.fill("[name=password]", PASSWORD)
    tab.fill("[name=again]", PASSWORD)
    press(tab, button)


def test_one_person_needs_only_the_printed_link_and_then_invites_another(serve, chromium):
    server = serve(key=None)
    assert re.match(r"Your key, shown only this once: pentad_\S+\n", server.log)
    owner = Tab(chromium, server)
    owner.goto(re.search(r"http\S+token=\S+", server.log)[0])
    owner.audit()
    owner.fill("[name=email]", OWNER)
    choose_password(owner)
    assert owner.url == f"{server.url}/start"
    owner.goto("/members")
    owner.fill("[name=email]", "colleague@corp.example")
    owner.select_option("#field-role", "reviewer")
    press(owner, "Make the link")
    owner.audit()

    colleague = Tab(chromium, server, locale="ko", viewport=NARROW)
    colleague.goto(owner.inner_text(".secret"))
    colleague.audit()
    choose_password(colleague, "계속")
    colleague.goto("/sign-in")
    colleague.audit()
    colleague.fill("[name=email]", "colleague@corp.example")
    colleague.fill("[name=password]", PASSWORD)
    press(colleague, "로그인")
    assert colleague.is_disabled("form[action='/start/demo'] button")
    assert colleague.locator("a[href='/members']").count() == 0

    owner.goto("/projects")
    owner.fill("[name=name]", "shop")
    press(owner, "Make a project")
    assert owner.inner_text(".menu summary") == "shop"
    owner.goto("/projects")
    press(owner, "Switch")
    owner.set_viewport_size(NARROW)
    owner.goto("/language?to=ko")
    for page in ("/members", "/projects", "/people", "/audit", "/people/audit", "/account"):
        owner.goto(page)
        owner.audit()
    assert owner.problems == colleague.problems == []


def test_a_reviewer_labels_and_sees_how_people_agree(workspace, chromium):
    with listening(with_settings(workspace, review={"overlap": 1})) as site:
        upload(site, 1)
        tab = Tab(chromium, site, viewport=NARROW)
        for name in "ab":
            cookies = member(site, "reviewer", name).cookies.items()
            tab.context.add_cookies([{"name": n, "value": v, "url": site.url} for n, v in cookies])
            tab.goto("/review")
            follow(tab, "Start labelling")
            press(tab, "Yes" if name == "a" else "No")
        tab.goto("/review")
        tab.get_by_text("Where people differ").click()
        tab.audit()
        tab.click("details a[href^='/runs/']")
        tab.get_by_text("People's labels").click()
        tab.audit()
        assert "b@corp.example" in tab.says() and tab.problems == []


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    with idp.openid_provider(tmp_path_factory.mktemp("provider")) as address:
        yield address


@pytest.fixture
def signing_on(issuer, workspace, chromium, monkeypatch):
    """`signing_on(domains=...)` starts pentad, and gives what takes a person through sign-on."""
    monkeypatch.setenv("PENTAD_SIGN_ON_SECRET", idp.CLIENT_SECRET)
    monkeypatch.setenv("NO_PROXY", "*")
    with ExitStack() as running:

        def start(**settings):
            own = {"issuer": issuer, "client_id": idp.CLIENT_ID, **settings}
            site = running.enter_context(listening(with_settings(workspace, sign_on=own)))
            tab = Tab(chromium, site)
            running.callback(tab.context.close)

            def sign_on_as(name, at="/projects", **changed):
                tab.context.clear_cookies()
                tab.goto(at)
                follow(tab, "Use single sign-on")
                if changed:  # as if the answer were to a request that another had made
                    asked = urlsplit(dict(parse_qsl(urlsplit(tab.url).query))["next"])
                    query = urlencode(dict(parse_qsl(asked.query)) | changed)
                    tab.goto(f"{issuer}/authorize/?{query}")
                tab.fill("[name=username]", name)
                tab.fill("[name=password]", idp.PASSWORD)
                press(tab, "Log in")
                assert tab.url.startswith(site.url)
                return tab.says()

            sign_on_as.site, sign_on_as.tab = site, tab
            return sign_on_as

        yield start


def test_only_verified_people_of_an_allowed_domain_and_group_get_in(signing_on):
    as_ = signing_on(domains=["corp.example"], groups=["evals"], role="reviewer")
    owner = member(as_.site, "owner")
    assert "default Reviewer You are here" in as_("staff")
    assert sign_on.NOT_ALLOWED in as_("sales") and sign_on.NOT_ALLOWED in as_("guest")
    assert sign_on.UNVERIFIED in as_("unverified")
    assert sign_on.ANOTHERS_ADDRESS in as_("namesake")
    assert "did not begin in this browser" in as_("staff", state="another")
    assert provider.UNTRUSTED in as_("staff", nonce="another")
    assert as_.tab.goto("/projects").url.startswith(f"{as_.site.url}/sign-in")
    assert re.findall(r"\S+@\S+", text_of(owner.get("/people"))) == [OWNER, "staff@corp.example"]

    owner.post("/members/remove", {"person": "person-2"})
    assert "You are in no project" in as_("staff")
    owner.post("/people/remove", {"person": "person-2"})
    assert sign_on.NOT_ALLOWED in as_("staff")


def test_by_default_only_the_invited_get_in(signing_on):
    as_ = signing_on()
    owner = member(as_.site, "owner")
    assert sign_on.NOT_ALLOWED in as_("staff")
    invited = {"email": "guest@notcorp.example", "role": "editor"}
    link = shown_link(owner.post("/members/invite", invited))
    assert sign_on.ANOTHERS_INVITATION in as_("staff", link)
    as_("guest", link)
    assert "default Editor" in as_("guest")

    # Whoever chose a password under someone's address loses it when that person signs on.
    squatter = Guest(as_.site)
    invited["email"] = "staff@corp.example"
    squatter.follow(shown_link(owner.post("/members/invite", invited)))
    assert "default Editor" in as_("staff")
    assert squatter.get("/runs").status_code == 303
    assert squatter.sign_in("staff@corp.example").status_code == 422


def test_a_rule_makes_no_owner_and_is_asked_again_at_each_sign_on(api):
    rule, claims = SignOnSettings(groups=("evals",)), idp.PEOPLE["staff"] | {"iss": "i", "sub": "1"}
    silent = {name: value for name, value in claims.items() if name != "email_verified"}

    def outcome(claims, **changed):
        try:
            with api.workspace.store.write() as tx:
                return sign_on.person_signed_on(
                    tx, dataclasses.replace(rule, **changed), claims
                ).email
        except InputError as error:
            return str(error)

    assert outcome(claims) == sign_on.NOT_ALLOWED
    member(api, "owner")
    assert outcome(silent) == sign_on.UNVERIFIED
    assert outcome(claims | {"email_verified": False}, trust_emails=True) == sign_on.UNVERIFIED
    assert outcome(claims) == outcome(silent, trust_emails=True) == "staff@corp.example"
    assert outcome(claims | {"groups": "evals-alumni"}) == sign_on.NOT_ALLOWED


def test_a_provider_that_is_down_or_half_set_up_is_explained(workspace, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        own = {"issuer": f"http://127.0.0.1:{closed.getsockname()[1]}", "client_id": "c"}
        tables = {"sign_on": own, "server": {"url": "https://evals.example"}}
        for changed, said in (
            ({"server": {}}, "the `url`"),
            ({"sign_on": own | {"issuer": "http://id.example"}}, "https://"),
            ({}, "PENTAD_SIGN_ON_SECRET"),
        ):
            with pytest.raises(InputError, match=said):
                create_app(with_settings(workspace, **tables | changed))
        monkeypatch.setenv("PENTAD_SIGN_ON_SECRET", "s")
        with in_process(workspace, **tables) as api:
            reply = Guest(api).get("/sign-on")
    assert reply.status_code == 503 and provider.UNREACHABLE in text_of(reply)
