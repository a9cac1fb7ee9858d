import pytest

from pentad.server.access import SESSION_COOKIE
from pentad.server.web.links import local
from pentad.store.projects.keys import key_by_secret, revoke_key
from tests.support.browser import Visitor
from tests.support.routes import API, route_table, stored_rows


def page_posts(api):
    routes = route_table(api.http.app)
    return [
        route.to("x") for route in routes if route.method != "GET" and not API.match(route.path)
    ]


def test_a_stranger_is_sent_to_sign_in_and_back(api):
    reply = api.http.get("/runs?q=a", headers={"Accept": "text/html"})
    assert (reply.status_code, reply.headers["location"]) == (303, "/sign-in?next=%2Fruns%3Fq%3Da")


def test_the_cookie_is_guarded_and_is_neither_the_key_nor_stored(visitor):
    form = {"key": visitor.api.key, "csrf": visitor._token(visitor.get("/sign-in"))}
    reply = visitor.request("POST", "/sign-in", {"X-Forwarded-Proto": "https"}, data=form)
    cookie = reply.headers["set-cookie"]
    assert all(word in cookie for word in ("HttpOnly", "SameSite=lax", "Secure"))
    assert visitor.api.key not in cookie
    assert visitor.cookies[SESSION_COOKIE] not in str(stored_rows(visitor.api.workspace.store))
    assert visitor.get("/v2/traces").status_code == 401
    assert "default-src 'none'" in visitor.get("/runs").headers["content-security-policy"]


def test_signing_out_or_revoking_the_key_ends_a_session(any_api):
    leaving, staying = Visitor(any_api), Visitor(any_api)
    copied = dict(leaving.cookies)
    assert leaving.post("/sign-out").status_code == 303
    leaving.cookies = copied
    assert (leaving.get("/runs").status_code, staying.get("/runs").status_code) == (303, 200)
    with any_api.workspace.store.write() as tx:
        revoke_key(tx, key_by_secret(tx, any_api.key).id)
    assert staying.get("/runs").status_code == 303


def test_no_form_is_taken_without_its_own_sessions_token(visitor):
    another = Visitor(visitor.api)
    for path in page_posts(visitor.api):
        for token in ("", "한", another.csrf):
            assert visitor.post(path, {"csrf": token}).status_code == 403, path


def test_a_read_only_key_can_only_sign_out(api):
    reader = Visitor(api.other(read_only=True))
    assert reader.get("/runs").status_code == 200
    for path in set(page_posts(api)) - {"/sign-out"}:
        assert reader.post(path).status_code == 403, path
    assert reader.post("/sign-out").status_code == 303


@pytest.mark.parametrize("address", ["//x.test", "/\\x.test", "https://x.test", "/\t/x.test", ""])
def test_no_redirect_leaves_the_server(address):
    assert local(address) == "/"


def test_the_way_back_is_kept_only_if_it_is_local(visitor):
    for asked, followed in (("/runs?q=%ED%95%9C", "/runs?q=%ED%95%9C"), ("//x.test", "/")):
        assert visitor.get("/language", to="ko", next=asked).headers["location"] == followed


def test_a_stranger_cannot_send_a_large_body(api):
    assert api.http.post("/sign-in", data={"key": "k" * 20_000}).status_code == 413
